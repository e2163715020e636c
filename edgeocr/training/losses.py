"""How wrong a recogniser is on each line."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeocr.text.spec import Spec
from edgeocr.training.batches import Batch
from edgeocr.training.settings import Settings

TEMPERATURE = 2.0
"""Softens a teacher's probabilities, so that its second choices count."""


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
        used, targets, blank = self._classes_in_use(batch.targets)
        chosen = self._of_classes(log_probabilities, used, batch)
        steps = torch.full(batch.lengths.shape, logits.shape[1])
        losses = functional.ctc_loss(
            chosen.transpose(0, 1), targets, steps, batch.lengths, blank, "none", True
        )
        # torch's gradient has a term that cancels only if these classes sum to 1. Take it out.
        surplus = chosen.exp().sum((1, 2)) * (losses != 0)
        return self._shape(
            losses - surplus + surplus.detach(), -log_probabilities.mean((1, 2)) * batch.lengths
        )

    def cross_entropy(self, logits: Tensor, batch: Batch) -> Tensor:
        """For a decoder with a step for each character, and then one for the end token."""
        log_probabilities = logits.float().log_softmax(-1)
        steps, longest = logits.shape[1], batch.targets.shape[1]
        targets = functional.pad(batch.targets, (0, steps - longest), value=self._blank)
        counted = torch.arange(steps, device=logits.device) <= batch.lengths[:, None]
        right = self._of_classes(log_probabilities, targets[..., None], batch)[..., 0]
        return self._shape(-(right * counted).sum(1), -(log_probabilities.mean(2) * counted).sum(1))

    def imitation(self, logits: Tensor, batch: Batch) -> Tensor | float:
        """How far each step is from the teacher's."""
        if batch.taught is None:
            return 0.0
        ours = (logits.float() / TEMPERATURE).log_softmax(-1)
        return functional.kl_div(ours, batch.taught[:, : ours.shape[1]], reduction="none").sum(
            (1, 2)
        )

    def _classes_in_use(self, targets: Tensor) -> tuple[Tensor, Tensor, int]:
        """The classes that CTC spends time on, and the places of targets and blank among them."""
        if targets.is_cuda:  # Waiting for the GPU to say which are used costs more than it saves.
            return torch.arange(len(self.twins), device=targets.device), targets, self._blank
        blank = targets.new_tensor([self._blank])
        used, places = torch.unique(torch.cat([blank, targets.flatten()]), True, True)
        return used, places[1:].view_as(targets), int(places[0])

    def _of_classes(self, log_probabilities: Tensor, classes: Tensor, batch: Batch) -> Tensor:
        """The log probabilities of some classes, each with its twin's where case is unknown."""
        shape, twins = (*log_probabilities.shape[:2], -1), self.twins[classes]
        own = log_probabilities.gather(2, classes.expand(shape))
        summed = batch.caseless[:, None, None] & (twins != classes)
        if not summed.is_cuda and not summed.any():
            return own
        either = torch.logaddexp(own, log_probabilities.gather(2, twins.expand(shape)))
        return torch.where(summed, either, own)

    def _shape(self, losses: Tensor, against_uniform: Tensor) -> Tensor:
        weights = 1 + self._settings.hard_lines * (1 - torch.exp(-losses.detach()))
        return weights * torch.lerp(losses, against_uniform, self._settings.label_smoothing)
