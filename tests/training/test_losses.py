import pytest
import torch

from edgeocr.text.spec import Spec
from edgeocr.training.batches import Batch
from edgeocr.training.losses import TextLoss
from edgeocr.training.optimiser import rate_at
from edgeocr.training.settings import Settings

SPEC = Spec(charset=tuple("Aa1"))


def losses(kind, logits, caseless, **settings):
    batch = Batch(None, torch.tensor([[1, 3]]), torch.tensor([2]), torch.tensor([caseless]))
    return getattr(TextLoss(SPEC, Settings(**settings)), kind)(logits, batch)


@pytest.mark.parametrize("kind", ["ctc", "cross_entropy"])
def test_either_case_is_right_only_where_the_labels_have_one_case(kind):
    reads_lower_case = 20 * torch.eye(4)[None, [2, 3, 0]]
    assert losses(kind, reads_lower_case, caseless=True) < 1e-3
    assert losses(kind, reads_lower_case, caseless=False) > 10


def test_the_gradient_through_folded_case_is_the_true_one():
    torch.manual_seed(0)
    logits = torch.randn(1, 5, 4, requires_grad=True)
    losses("ctc", logits, caseless=True).backward()
    nudge = 1e-2 * torch.randn(1, 5, 4)
    change = losses("ctc", logits + nudge, True) - losses("ctc", logits - nudge, True)
    assert change.item() / 2 == pytest.approx((logits.grad * nudge).sum().item(), rel=0.01)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_losses_and_gradients_of_the_cpu():
    torch.manual_seed(0)
    logits = torch.randn(64, 20, 4)
    labels = (torch.randint(1, 3, (64, 5)), torch.randint(0, 6, (64,)), torch.rand(64) < 0.5)
    found = []
    for device in ("cpu", "cuda"):
        there = logits.to(device, copy=True).requires_grad_()
        batch = Batch(None, *(each.to(device) for each in labels))
        each_line = TextLoss(SPEC, Settings()).to(device).ctc(there, batch)
        each_line.sum().backward()
        found.append((each_line.cpu(), there.grad.cpu()))
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


def test_hard_lines_weigh_more_and_smoothing_punishes_certainty():
    right, wrong = 20 * torch.eye(4)[None, [1, 3, 0]], torch.zeros(1, 3, 4)
    assert losses("ctc", wrong, False, hard_lines=1) > 1.8 * losses("ctc", wrong, False)
    assert losses("ctc", right, False, label_smoothing=0.1) > 1 > losses("ctc", right, False)


@pytest.mark.parametrize("schedule", ["cosine", "step"])
def test_the_rate_warms_up_and_decays(schedule):
    start, peak, end = (rate_at(at, Settings(rate=1, schedule=schedule)) for at in (0, 0.04, 1))
    assert start < 0.1 and peak == pytest.approx(1) and end < 0.02
