"""What a teacher thought of each step of each line, kept small."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from edgeocr.data.lines import Line
from edgeocr.runtimes.session import Array
from edgeocr.training.losses import TEMPERATURE

Choices = NDArray[np.float32]
"""Steps x 2 x a few: the likeliest classes of each step, and their logits."""

_CLASSES_KEPT = 6


def likeliest(logits: Array) -> Choices:
    """For each line of a batch."""
    count = min(_CLASSES_KEPT, logits.shape[2])
    classes = np.argpartition(logits, -count, axis=2)[..., -count:]
    return np.stack([classes.astype(np.float32), np.take_along_axis(logits, classes, 2)], axis=2)


class TaughtLogits:
    def __init__(self, by_name: dict[str, Choices], classes: int) -> None:
        self._by_name, self._classes = by_name, classes

    def probabilities(self, lines: Sequence[Line], steps: int) -> Tensor:
        taught = torch.zeros(len(lines), steps, self._classes)
        for row, line in zip(taught, lines, strict=True):
            if (choices := self._by_name.get(line.name)) is not None:
                classes, logits = torch.tensor(choices[:steps]).unbind(1)
                row.scatter_(1, classes.long(), (logits / TEMPERATURE).softmax(1))
        return taught
