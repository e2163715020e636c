import itertools

import pytest
import torch

from edgeocr.models.decoders import AdditiveStep, AlignedStep
from edgeocr.models.spelling import BeamLoop, GreedyLoop

STEPS, CLASSES, END = 4, 3, 0


def decoder_and_memory(kind, seed):
    torch.manual_seed(seed)
    step = kind(8, 8, CLASSES).requires_grad_(False)
    step.speller.classifier.weight *= 6
    return step, torch.randn(3, STEPS, 16 if kind is AdditiveStep else 8)


def until_end(ids):
    return tuple(itertools.takewhile(lambda index: index != END, map(int, ids)))


def log_probability(step, memory, text):
    state, total = torch.zeros(1, 1, 8), 0.0
    for number, (previous, wanted) in enumerate(itertools.pairwise((END, *text, END)[: STEPS + 1])):
        logits, state, _ = step(memory[None], number, torch.tensor([[previous]]), state)
        total += logits.log_softmax(2)[0, 0, wanted].item()
    return total


@pytest.mark.parametrize("kind", [AlignedStep, AdditiveStep])
@pytest.mark.parametrize("penalty", [0.0, 1.0])
@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_finds_what_brute_force_finds(kind, penalty, seed):
    step, memories = decoder_and_memory(kind, seed)
    texts = {until_end(ids) for ids in itertools.product(range(CLASSES), repeat=STEPS)}
    found, _ = BeamLoop(step, END, len(texts), penalty)(memories, torch.arange(STEPS))
    for memory, ids in zip(memories, found[:, :, 0], strict=True):
        scores = {t: log_probability(step, memory, t) / max(len(t), 1) ** penalty for t in texts}
        assert until_end(ids) == max(scores, key=scores.get)


@pytest.mark.parametrize("kind", [AlignedStep, AdditiveStep])
def test_a_beam_of_one_is_greedy(kind):
    step, memories = decoder_and_memory(kind, 1)
    logits, _ = GreedyLoop(step, END)(memories, torch.arange(STEPS))
    found, _ = BeamLoop(step, END, 1, 0.0)(memories, torch.arange(STEPS))
    assert [*map(until_end, found[:, :, 0])] == [*map(until_end, logits.argmax(2))]
