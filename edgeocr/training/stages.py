"""Teaching a recogniser from labelled lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from edgeocr.data.lines import Line
from edgeocr.gate.evaluate import labels_of, read_texts
from edgeocr.models.attention import AttentionRecogniser
from edgeocr.models.recogniser import Recogniser
from edgeocr.models.session import torch_pipeline
from edgeocr.text.metrics import has_one_case, score
from edgeocr.training.batches import Batch, Pick, load_batch, plan_epoch
from edgeocr.training.hardware import Hardware
from edgeocr.training.losses import TextLoss
from edgeocr.training.settings import Settings
from edgeocr.training.store import LineStore

_CTC_WEIGHT = 0.3
_BACKBONE_SHARE = 0.08


@dataclass(frozen=True)
class Lessons:
    """The data of a run."""

    store: LineStore
    real_sets: int
    """The store's first sets are real, and the rest synthetic."""
    validation: Sequence[Line]


class CTCObjective(nn.Module):
    def __init__(self, model: Recogniser, settings: Settings) -> None:
        super().__init__()
        self.model = model
        self.loss = TextLoss(model.spec, settings)

    def forward(self, batch: Batch) -> Tensor:
        return self.loss.ctc(self.model(batch.pixels), batch)


class AttentionObjective(nn.Module):
    def __init__(self, model: AttentionRecogniser, settings: Settings, decodes: bool) -> None:
        super().__init__()
        self.model = model
        self.loss = TextLoss(model.spec, settings)
        self._decodes = decodes

    def forward(self, batch: Batch) -> Tensor:
        model = self.model
        features = model.features(model.normalise(batch.pixels))
        ctc = self.loss.ctc(model.ctc_logits(features), batch)
        if not self._decodes:
            return ctc
        encoded = model.encode(features, model.steps(batch.pixels.shape[2]))
        logits = model.guided_logits(encoded.memory, batch.targets)
        losses = self.loss.cross_entropy(logits, batch) + _CTC_WEIGHT * ctc
        if encoded.counted is not None:
            lengths = batch.lengths.float()
            losses = losses + smooth_l1_loss(encoded.counted, lengths, reduction="none", beta=0.2)
        return losses


@dataclass
class LineStage:
    name: str
    settings: Settings
    objective: nn.Module
    model: Recogniser
    lessons: Lessons
    hardware: Hardware
    readable: bool = True

    def plan(self, progress: float, rng: Generator) -> Sequence[Sequence[Pick]]:
        store, share = self.lessons.store, self.settings.synthetic_share
        is_real = store.set_numbers < self.lessons.real_sets
        lines, synthetic = np.flatnonzero(is_real), np.flatnonzero(~is_real)
        if len(synthetic):
            wanted = round(len(lines) * share / (1 - share))
            lines = np.concatenate([lines, np.resize(rng.permutation(synthetic), wanted)])
        return plan_epoch(store, lines, self.model.spec, self.settings, progress, rng)

    def load(self, pick: Pick, rng: Generator) -> Batch:
        damage = rng if self.settings.augment else None
        batch = load_batch(self.lessons.store, pick, self.model.spec, damage)
        return Batch(*(tensor.to(self.hardware.device) for tensor in batch))

    def validate(self) -> float | None:
        if not self.readable:
            return None
        lines = self.lessons.validation
        with torch_pipeline(self.model, self.hardware.autocast) as pipeline:
            texts = read_texts(pipeline, lines, "Validating")
        labels = labels_of(lines)
        return score(texts, labels, has_one_case(labels)).f1


def recipe(
    model: Recogniser, settings: Settings, lessons: Lessons, hardware: Hardware, fine_tunes: bool
) -> list[LineStage]:
    """The stages that train this model, which share the run's time and epochs."""
    stage = partial(LineStage, model=model, lessons=lessons, hardware=hardware)
    if not isinstance(model, AttentionRecogniser):
        return [stage("train", settings, CTCObjective(model, settings))]
    joint = AttentionObjective(model, settings, decodes=True)
    if fine_tunes:
        return [stage("joint", settings, joint)]
    # Attention has nothing to align until the backbone tells characters apart.
    backbone = AttentionObjective(model, settings, decodes=False)
    first = replace(settings.share(_BACKBONE_SHARE), schedule="constant")
    return [
        stage("backbone", first, backbone, readable=False),
        stage("joint", settings.share(1 - _BACKBONE_SHARE), joint),
    ]
