"""The source model's readings of a set of lines, and how another graph's differ from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeocr.data.lines import Line
from edgeocr.text.metrics import Scores, count_lines, has_one_case, summarise, word_f1

_RESAMPLES = 2000


class Change(msgspec.Struct, frozen=True):
    """A line that the artefact reads differently."""

    line: str
    label: str | None
    source: str
    artefact: str
    words_lost: int


@dataclass(frozen=True)
class Comparison:
    source: Scores
    artefact: Scores
    interval: tuple[float, float]
    standard_error: float
    changes: list[Change]
    """Worst first."""

    @property
    def drop(self) -> float:
        return self.source.f1 - self.artefact.f1


class Baseline:
    def __init__(self, lines: Sequence[Line], readings: Sequence[str], ignore_case: bool | None):
        self.lines = lines
        self.readings = readings
        labels = [line.text for line in lines if line.text is not None]
        self.labelled = len(labels) == len(lines)
        if ignore_case is None:
            ignore_case = bool(labels) and has_one_case(labels)
        self.ignore_case = ignore_case
        self._references = [
            reading if line.text is None else line.text
            for line, reading in zip(lines, readings, strict=True)
        ]
        self._counts = count_lines(readings, self._references, ignore_case)
        self.scores = summarise(self._counts, ignore_case)

    def compare(self, readings: Sequence[str]) -> Comparison:
        counts = count_lines(readings, self._references, self.ignore_case)
        drops = _resampled_drops(self._counts, counts)
        low, high = np.percentile(drops, (2.5, 97.5)).tolist()
        lost = (self._counts[:, 0] - counts[:, 0]).tolist()
        changes = [
            Change(line.name, line.text, before, after, words)
            for line, before, after, words in zip(
                self.lines, self.readings, readings, lost, strict=True
            )
            if before != after
        ]
        changes.sort(key=lambda change: -change.words_lost)
        artefact = summarise(counts, self.ignore_case)
        return Comparison(self.scores, artefact, (low, high), float(drops.std()), changes)


def _resampled_drops(source: NDArray[np.int64], artefact: NDArray[np.int64]) -> NDArray[np.float64]:
    # Lines with equal counts are interchangeable, so the cost does not grow with the set.
    pairs = np.hstack([source[:, :3], artefact[:, :3]])
    kinds, frequencies = np.unique(pairs, axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(pairs), frequencies / len(pairs), _RESAMPLES)
    totals = draws @ kinds
    return word_f1(totals[:, :3]) - word_f1(totals[:, 3:])
