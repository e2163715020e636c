"""Where a model's errors lie: by line length, and by character."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

import msgspec
import numpy as np
from rapidfuzz.distance import Levenshtein

from edgeocr.text.metrics import Scores, count_lines, summarise, words_of

_LONGEST = (5, 10, 20, 40)
_BANDS = ("up to 5", "6 to 10", "11 to 20", "21 to 40", "over 40")
_CONFUSIONS_KEPT = 10


class Band(msgspec.Struct, frozen=True):
    characters: str
    lines: int
    f1: float


class Confusion(msgspec.Struct, frozen=True):
    label: str
    """Empty for a character that was added."""
    read: str
    """Empty for one that was dropped."""
    count: int


class Analysis(msgspec.Struct, frozen=True):
    scores: Scores
    by_length: list[Band]
    confusions: list[Confusion]


def analyse(readings: Sequence[str], labels: Sequence[str], ignore_case: bool) -> Analysis:
    counts = count_lines(readings, labels, ignore_case)
    bands = np.array([bisect_left(_LONGEST, len(label)) for label in labels])
    by_length = [
        Band(name, len(rows), summarise(rows, ignore_case).f1)
        for number, name in enumerate(_BANDS)
        if len(rows := counts[bands == number])
    ]
    commonest = confusions(readings, labels, ignore_case)
    return Analysis(summarise(counts, ignore_case), by_length, commonest)


def confusions(
    readings: Sequence[str], labels: Sequence[str], ignore_case: bool
) -> list[Confusion]:
    confused: Counter[tuple[str, str]] = Counter()
    for pair in zip(labels, readings, strict=True):
        label, reading = (" ".join(words_of(text, ignore_case)) for text in pair)
        for edit in Levenshtein.editops(label, reading):
            wanted = "" if edit.tag == "insert" else label[edit.src_pos]
            confused[wanted, "" if edit.tag == "delete" else reading[edit.dest_pos]] += 1
    return [Confusion(*pair, count) for pair, count in confused.most_common(_CONFUSIONS_KEPT)]
