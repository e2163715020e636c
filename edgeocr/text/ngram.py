"""A character n-gram language model, with interpolated Witten-Bell smoothing."""

import math
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from edgeocr.data.textfile import read_text
from edgeocr.errors import InputError
from edgeocr.formats import decode_versioned
from edgeocr.text.charset import describe_characters
from edgeocr.text.spec import Spec

FORMAT = 1
MAX_TEXT_BYTES = 16 << 20
MAX_NGRAMS = 500_000
MAX_ORDER = 8
BOUNDARY = "\n"
"""Stands before a line's first character and after its last."""

_UNKNOWN = "\0"
_MAX_STORED_BYTES = 64 * MAX_NGRAMS
_Count = Annotated[int, msgspec.Meta(ge=1, le=1 << 40)]


class _Stored(msgspec.Struct, frozen=True):
    format: int
    order: Annotated[int, msgspec.Meta(ge=1, le=MAX_ORDER)]
    symbols: _Count
    """How many characters there are, with the boundary."""
    counts: dict[Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ORDER)], _Count]


class NGram:
    """Never changes once built, so threads may share one."""

    def __init__(self, stored: _Stored) -> None:
        self.order = stored.order
        self._stored = stored
        followers: dict[str, tuple[int, int]] = {}
        for ngram, count in stored.counts.items():
            kinds, total = followers.get(ngram[:-1], (0, 0))
            followers[ngram[:-1]] = (kinds + 1, total + count)
        self._followers = followers
        characters = [count for ngram, count in stored.counts.items() if len(ngram) == 1]
        shares = np.array(characters) / sum(characters)
        self.entropy = float(-(shares * np.log(shares)).sum())
        """Of the text's characters taken one at a time, in nats."""

    @classmethod
    def from_text_file(
        cls, path: Path, spec: Spec, order: int = 5, without: Iterable[str] = ()
    ) -> "NGram":
        """Count a UTF-8 file with one line of text a line, less one copy of each in `without`."""
        if not 1 <= order <= MAX_ORDER:
            raise InputError(f"a language model's order must be from 1 to {MAX_ORDER}, not {order}")
        alphabet = set("".join(spec.charset)) - {_UNKNOWN} | {BOUNDARY}
        return cls(
            _Stored(FORMAT, order, len(alphabet), _count(_read(path, alphabet, without), order))
        )

    def to_bytes(self) -> bytes:
        return zlib.compress(msgspec.json.encode(self._stored))

    @classmethod
    def from_bytes(cls, data: bytes) -> "NGram":
        stream = zlib.decompressobj()
        try:
            json = stream.decompress(data, _MAX_STORED_BYTES)
        except zlib.error as error:
            raise InputError(f"the language model is damaged: {error}") from error
        if not stream.eof or stream.unused_data:
            raise InputError("the language model is damaged: it has the wrong length")
        return cls(decode_versioned(json, _Stored, FORMAT, Path("the language model")))

    def log_probability(self, before: str, character: str) -> float:
        """Of a character, or BOUNDARY, after a line's text so far, which starts with BOUNDARY."""
        counts = self._stored.counts
        probability = 1 / self._stored.symbols
        for length in range(min(self.order - 1, len(before)) + 1):
            context = before[len(before) - length :]
            if (followers := self._followers.get(context)) is None:
                break
            kinds, total = followers
            # What followed the context but was not kept also falls to the shorter context.
            lost = max(counts.get(context, 0) - total, 0)
            seen = counts.get(context + character, 0)
            probability = (seen + (kinds + lost) * probability) / (total + kinds + lost)
        return math.log(probability)


def _read(path: Path, alphabet: set[str], without: Iterable[str]) -> str:
    """The file as the recogniser would read it, with a boundary around every line."""
    # In stretches that end between words, because normalising is quadratic in a run of marks.
    stretches = re.findall(r"(?s).{1,200}(?:\s|\Z)|.{200}", read_text(path, MAX_TEXT_BYTES))
    text = "".join(unicodedata.normalize("NFC", stretch) for stretch in stretches)
    text = text.replace("\ufeff", "")  # Files that were joined keep their byte order marks.
    space = " " if " " in alphabet else ""
    held_out = Counter(" ".join(line.casefold().split()) for line in without)
    lines = []
    for words in filter(None, map(str.split, text.splitlines())):
        if held_out[key := " ".join(words).casefold()]:
            held_out[key] -= 1
        else:
            lines.append(space.join(words))
    text = BOUNDARY.join(lines)
    if not text:
        raise InputError(
            f"{path} is empty, or holds only the gate's labels: give other lines of text"
        )

    found = Counter(text)
    spellings = {character: _spelling(character, alphabet) for character in found}
    unknown = Counter({c: count for c, count in found.items() if spellings[c] == _UNKNOWN})
    if 2 * unknown.total() > len(text) - found[" "] - found[BOUNDARY]:
        raise InputError(
            f"{path}: most of the text is outside the model's charset: "
            + describe_characters(unknown)
        )
    return BOUNDARY + text.translate(str.maketrans(spellings)) + BOUNDARY


def _spelling(character: str, alphabet: set[str]) -> str:
    cases = (character, character.upper(), character.lower())
    # A model with combining marks as classes spells an accented letter in parts.
    spellings = (*cases, *(unicodedata.normalize("NFD", case) for case in cases))
    return next(filter(alphabet.issuperset, spellings), _UNKNOWN)


def _count(text: str, order: int) -> dict[str, int]:
    """The commonest n-grams that span neither two lines nor an unknown character."""
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
    ends = np.flatnonzero(codes != ord(_UNKNOWN))[1:].astype(np.int32)
    keys = codes[ends].astype(np.int64)
    levels = []
    for length in range(1, order + 1):
        keys, counts = np.unique(keys, return_inverse=True, return_counts=True)[1:]
        examples = np.empty(len(counts), np.int32)
        examples[keys] = ends
        levels.append((length, examples, counts.astype(np.int32)))
        grows = codes[ends - length] != ord(_UNKNOWN)
        if length > 1:
            grows &= codes[ends - length + 1] != ord(BOUNDARY)
        ends = ends[grows]
        keys = keys[grows] << 21 | codes[ends - length]

    ranked = np.sort(np.concatenate([counts for *_, counts in levels]))
    too_rare = ranked[-MAX_NGRAMS - 1] if len(ranked) > MAX_NGRAMS else 0
    return {
        text[end - length + 1 : end + 1]: count
        for length, examples, counts in levels
        for end, count in np.column_stack([examples, counts])[counts > too_rare].tolist()
    }
