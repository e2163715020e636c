"""The source model's outputs on a set, and how another graph's differ from them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeocr.bundle.manifest import Metric
from edgeocr.data.lines import Line
from edgeocr.gate.analysis import Confusion

_RESAMPLES = 2000

Output = TypeVar("Output")
Counts = NDArray[np.int64]


class Change(msgspec.Struct, frozen=True):
    """A line that the artefact reads differently, or a page whose mask differs."""

    line: str
    label: str | None
    source: str
    artefact: str
    lost: float
    """Words, or points of a page's mean IoU."""


class Group(msgspec.Struct, frozen=True):
    """The two scores on one kind of line, or one class of region."""

    name: str
    count: int
    source: float
    artefact: float


class Breakdown(msgspec.Struct, frozen=True):
    groups: tuple[Group, ...] = ()
    confusions: tuple[Confusion, ...] = ()
    """From the source's characters to the artefact's."""


@dataclass(frozen=True)
class Comparison:
    score: float
    drop: float
    interval: tuple[float, float]
    standard_error: float
    changes: list[Change]
    """Worst first."""


class Baseline(ABC, Generic[Output]):
    """Each line or page adds a row of counts, and a score is a function of their sums."""

    metric: Metric
    ignore_case = False
    words = 0

    def __init__(self, lines: Sequence[Line], outputs: Sequence[Output]) -> None:
        self.lines, self.outputs = lines, outputs
        self._counts = self._count(outputs)
        self.score = float(self._score(self._counts.sum(0)))

    @property
    def labelled(self) -> bool:
        return "agreement" not in self.metric

    def compare(self, outputs: Sequence[Output]) -> Comparison:
        counts = self._count(outputs)
        drops = self._resampled_drops(counts)
        low, high = np.percentile(drops, (2.5, 97.5)).tolist()
        changes = sorted(self._changes(outputs, counts), key=lambda change: -change.lost)
        score = float(self._score(counts.sum(0)))
        return Comparison(score, self.score - score, (low, high), float(drops.std()), changes)

    def _resampled_drops(self, counts: Counts) -> NDArray[np.float64]:
        # Lines with equal counts are interchangeable, so the cost does not grow with the set.
        pairs = np.stack([self._counts, counts], axis=1)
        kinds, frequencies = np.unique(pairs, axis=0, return_counts=True)
        rng = np.random.default_rng(0)
        draws = rng.multinomial(len(pairs), frequencies / len(pairs), _RESAMPLES)
        scores = self._score(np.tensordot(draws, kinds, 1))
        return scores[:, 0] - scores[:, 1]

    def other_failures(self, outputs: Sequence[Output]) -> list[str]:
        """Damage that the score would not show."""
        return []

    @abstractmethod
    def require_evidence(self) -> None:
        """Raise InputError if a gate against these outputs would prove nothing."""

    @abstractmethod
    def blanks(self) -> list[Output]:
        """The outputs of a graph that gives nothing."""

    @abstractmethod
    def break_down(self, outputs: Sequence[Output]) -> Breakdown: ...

    @abstractmethod
    def _count(self, outputs: Sequence[Output]) -> Counts: ...

    @abstractmethod
    def _score(self, totals: NDArray[Any]) -> NDArray[np.float64]: ...

    @abstractmethod
    def _changes(self, outputs: Sequence[Output], counts: Counts) -> list[Change]: ...
