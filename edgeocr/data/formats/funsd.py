"""FUNSD's forms: one JSON file a page, whose fields hold word boxes."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from edgeocr.data.crops import rectangle
from edgeocr.data.formats import json_labels
from edgeocr.data.formats.entry import OTHER_TEXT, Entry, Region, bad_entry, box_points
from edgeocr.data.textfile import read_text
from edgeocr.errors import InputError


class _Word(msgspec.Struct):
    box: tuple[float, float, float, float]
    text: str


class _Field(msgspec.Struct):
    words: list[_Word]
    box: tuple[float, float, float, float] | None = None
    label: str = "other"


class _Page(msgspec.Struct):
    form: list[_Field]


def recognises(head: str) -> bool:
    return re.search(r'"form"\s*:\s*\[', head) is not None


def _fields(path: Path) -> list[_Field]:
    try:
        return msgspec.convert(json_labels.parse(path, read_text(path)), _Page, strict=False).form
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not a FUNSD annotation: {error}") from error


def regions(path: Path) -> Iterator[Region]:
    for number, field in enumerate(_fields(path), 1):
        if not field.box or not all(abs(value) < 1e6 for value in field.box):
            raise bad_entry(path, f"field {number}", "it has no box in pixels")
        label = OTHER_TEXT if field.label.lower() == "other" else field.label.lower()
        text = " ".join(word.text for word in field.words)
        yield Region(f"field {number}", label, box_points(*field.box), text)


def read(path: Path) -> Iterator[Entry]:
    words = (word for field in _fields(path) for word in field.words)
    for number, word in enumerate(words, 1):
        if not all(abs(value) < 1e6 for value in word.box):
            raise InputError(f"{path}, word {number}: the box is not in pixels")
        if word.text.strip():
            yield Entry(f"word {number}", word.text, corners=rectangle(*map(round, word.box)))
