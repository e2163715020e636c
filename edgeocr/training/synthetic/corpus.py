"""The user's own text, cut to the length of printed lines."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from random import Random

from edgeocr.data.textfile import read_text
from edgeocr.errors import InputError
from edgeocr.progress import say
from edgeocr.training.synthetic.fonts import Face

MAX_BYTES = 100 << 20
LONGEST_LINE = 48
# Soft hyphen, zero-width space, word joiner and byte-order mark: a label must not hold the unseen.
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
_THAI_LEADING_VOWELS = "เแโใไ"
_THAI_TRAILING_VOWELS = "ะาำ"


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"


def _has_stray_mark(text: str) -> bool:
    """A mark with no letter is drawn on a dotted circle, which is not in the label."""
    return any(_is_mark(word[0]) for word in text.split(" "))


def _can_cut(text: str, place: int) -> bool:
    joined = _is_mark(text[place]) or text[place] in _THAI_TRAILING_VOWELS
    return not joined and text[place - 1] not in _THAI_LEADING_VOWELS


def wrap(text: str) -> Iterator[str]:
    """Cut at spaces, or in text without any, between a letter with its marks and the next."""
    start = 0
    while len(text) - start > LONGEST_LINE:
        limit = start + LONGEST_LINE
        end = text.rfind(" ", start, limit + 1)
        if end < 0:
            end = next((place for place in range(limit, start, -1) if _can_cut(text, place)), limit)
        yield text[start:end]
        start = end + (text[end] == " ")
    if text:
        yield text[start:]


@lru_cache(maxsize=1 << 16)
def _fault(character: str) -> str | None:
    if unicodedata.category(character) == "Cc":
        return f"holds the control character {character!r}. Save the file as plain UTF-8 text."
    if unicodedata.bidirectional(character) in {"R", "AL"}:
        return "is written right to left, so its label would not be in the order of its image."
    return None


def _pieces(path: Path) -> Iterator[tuple[int, str]]:
    for number, row in enumerate(read_text(path, MAX_BYTES).splitlines(), 1):
        text = unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", row).split()))
        if fault := next(filter(None, map(_fault, text)), None):
            raise InputError(f"{path}, line {number}: {fault}")
        for piece in wrap(text):
            yield number, piece


class Corpus:
    """Gives every line once, in a seeded order, before it repeats any."""

    def __init__(self, path: Path, faces: Sequence[Face], seed: int) -> None:
        self._lines: list[str] = []
        undrawable = []
        # Joiners and direction marks are in many fonts, but leave no ink to read.
        drawable = frozenset[str]().union(*(face.characters for face in faces))
        drawable = frozenset(filter(str.isprintable, drawable))
        for number, piece in _pieces(path):
            needed = set(piece)
            covered = needed <= drawable and any(needed <= face.characters for face in faces)
            if covered and not _has_stray_mark(piece):
                self._lines.append(piece)
            else:
                undrawable.append((number, min(needed - drawable, default=piece)))
        self.skipped = len(undrawable)
        if undrawable:
            number, text = undrawable[0]
            cause = f"{path}, line {number}: no font draws {text!r}"
            if not self._lines:
                raise InputError(f"{cause}. Name one that does with --fonts.")
            say(f"{cause}. Lines left out: {self.skipped:,}.")
        if not self._lines:
            raise InputError(f"{path} holds no text")
        Random(seed).shuffle(self._lines)
        self.alphabet = "".join(sorted(set("".join(self._lines))))
        self.word_source = f"{len(self._lines):,} lines of {path}"

    def line(self, index: int, rng: Random) -> str:
        return self._lines[index % len(self._lines)]
