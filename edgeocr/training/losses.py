"""How wrong a recogniser is on each line."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeocr.text.spec import Spec
from edgeocr.training.batches import Batch
from edgeocr.training.settings import Settings

_IMPOSSIBLE = -1e4


class TextLoss(nn.Module):
    """Losses in float32 log space, one for each line.

    Labels in one case only do not say how a letter was printed. For those lines both cases of a
    letter count as right, so they can train a model that keeps case.
    """

    twins: Tensor

    def __init__(self, spec: Spec, settings: Settings) -> None:
        super().__init__()
        self._blank = spec.blank
        self._settings = settings
        classes = {text: index for index, text in enumerate(spec.classes)}
        twins = [classes.get(text.swapcase(), index) for index, text in enumerate(spec.classes)]
        self.register_buffer("twins", torch.tensor(twins), persistent=False)

    def ctc(self, logits: Tensor, batch: Batch) -> Tensor:
        log_probabilities = logits.float().log_softmax(-1)
        folded, targets = self._fold_case(log_probabilities, batch)
        steps = torch.full_like(batch.lengths, logits.shape[1])
        losses = functional.ctc_loss(
            folded.transpose(0, 1), targets, steps, batch.lengths, self._blank, "none", True
        )
        return self._shape(losses, -log_probabilities.mean((1, 2)) * batch.lengths)

    def cross_entropy(self, logits: Tensor, batch: Batch) -> Tensor:
        """For a decoder with a step for each character, and then one for the end token."""
        log_probabilities = logits.float().log_softmax(-1)
        folded, targets = self._fold_case(log_probabilities, batch)
        steps = logits.shape[1]
        targets = functional.pad(targets, (0, steps - targets.shape[1]), value=self._blank)
        counted = torch.arange(steps, device=logits.device) <= batch.lengths[:, None]
        losses = -(folded.gather(2, targets[..., None])[..., 0] * counted).sum(1)
        return self._shape(losses, -(log_probabilities.mean(2) * counted).sum(1))

    def _fold_case(self, log_probabilities: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Move each pair's probability to its first class. torch's CTC needs them to sum to 1."""
        classes = torch.arange(len(self.twins), device=self.twins.device)
        if not batch.caseless.any() or torch.equal(classes, self.twins):
            return log_probabilities, batch.targets
        summed = torch.logaddexp(log_probabilities, log_probabilities[..., self.twins])
        folded = torch.where(classes < self.twins, summed, log_probabilities)
        folded = folded.masked_fill(classes > self.twins, _IMPOSSIBLE)
        firsts = torch.minimum(classes, self.twins)[batch.targets]
        return (
            torch.where(batch.caseless[:, None, None], folded, log_probabilities),
            torch.where(batch.caseless[:, None], firsts, batch.targets),
        )

    def _shape(self, losses: Tensor, against_uniform: Tensor) -> Tensor:
        weights = 1 + self._settings.hard_lines * (1 - torch.exp(-losses.detach()))
        return weights * torch.lerp(losses, against_uniform, self._settings.label_smoothing)
