"""Word F1 and its companions. Scores are percentages."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

# A few slips of the labellers must not make case count in a set of capitals.
_STRAY_LABELS = 0.005


class Counts(NamedTuple):
    """What one line adds to the scores."""

    matched_words: int
    read_words: int
    label_words: int
    edits: int
    label_characters: int


class Scores(msgspec.Struct, frozen=True):
    precision: float
    recall: float
    f1: float
    cer: float
    line_accuracy: float
    lines: int
    words: int
    ignore_case: bool


def has_one_case(labels: Iterable[str]) -> bool:
    """Whether the labels are all capitals or all lower case, and so say nothing about case."""
    texts = list(labels)
    # Signs such as º and µ are lower case by Unicode, yet stand in text that is all capitals.
    letters = {
        c for c in set[str]().union(*texts) if c != c.swapcase() and c == c.swapcase().swapcase()
    }
    cases = ({*filter(str.isupper, letters)}, {*filter(str.islower, letters)})
    rarer = min(sum(not case.isdisjoint(label) for label in texts) for case in cases)
    return rarer <= _STRAY_LABELS * len(texts)


def case_rule(ignore_case: bool) -> str:
    return "ignoring case" if ignore_case else "case counts"


def words_of(text: str, ignore_case: bool) -> list[str]:
    return unicodedata.normalize("NFC", text.casefold() if ignore_case else text).split()


def count_line(reading: str, label: str, ignore_case: bool) -> Counts:
    read, wanted = words_of(reading, ignore_case), words_of(label, ignore_case)
    matched = len(read) if read == wanted else (Counter(read) & Counter(wanted)).total()
    wanted_text = " ".join(wanted)
    edits = Levenshtein.distance(" ".join(read), wanted_text)
    return Counts(matched, len(read), len(wanted), edits, len(wanted_text))


def count_lines(
    readings: Iterable[str], labels: Iterable[str], ignore_case: bool
) -> NDArray[np.int64]:
    """One row of `Counts` for each line."""
    rows = (count_line(*pair, ignore_case) for pair in zip(readings, labels, strict=True))
    return np.fromiter(rows, np.dtype((np.int64, len(Counts._fields))))


def word_f1(totals: NDArray[Any]) -> NDArray[np.float64]:
    """F1 of summed `Counts`, which lie along the last axis."""
    return np.asarray(200 * totals[..., 0] / np.maximum(totals[..., 1] + totals[..., 2], 1))


def summarise(counts: NDArray[np.int64], ignore_case: bool) -> Scores:
    summed = counts.sum(axis=0)
    total = Counts(*summed.tolist())
    return Scores(
        precision=100 * total.matched_words / max(total.read_words, 1),
        recall=100 * total.matched_words / max(total.label_words, 1),
        f1=float(word_f1(summed)),
        cer=100 * total.edits / max(total.label_characters, 1),
        line_accuracy=100 * int((counts[:, 3] == 0).sum()) / max(len(counts), 1),
        lines=len(counts),
        words=total.label_words,
        ignore_case=ignore_case,
    )


def score(readings: Iterable[str], labels: Iterable[str], ignore_case: bool) -> Scores:
    return summarise(count_lines(readings, labels, ignore_case), ignore_case)
