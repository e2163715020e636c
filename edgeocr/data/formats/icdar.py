"""One text file a page, with rows of eight coordinates and then the text."""

import re
from collections.abc import Iterator
from pathlib import Path

from edgeocr.data.formats.cells import quoted_by_spreadsheet, unquote
from edgeocr.data.formats.entry import TEXT_CLASS, Entry, Region, bad_entry
from edgeocr.data.textfile import read_text

_NUMBER = r' *("?)(-?\d{1,6}(?:\.\d+)?)"? *'
_ROW = re.compile(rf"{_NUMBER}([,;\t])" + rf"{_NUMBER}\3" * 7 + "(.*)")
_EXPECTED = "expected x1,y1,x2,y2,x3,y3,x4,y4,text"
_UNREADABLE = ("***", "###")
# The multilingual sets (MLT) put the script before the text.
_SCRIPT = re.compile("(Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols),")


def recognises(head: str) -> bool:
    return any(map(_ROW.match, head.splitlines()[:10]))


def read(path: Path) -> Iterator[Entry]:
    return (entry for entry in _boxes(path) if entry.text.strip() not in _UNREADABLE)


def regions(path: Path) -> Iterator[Region]:
    if not (boxes := list(_boxes(path))) and read_text(path).strip(' \t\n,;"'):
        raise bad_entry(path, "line 1", _EXPECTED)
    for place, text, _, corners in boxes:
        yield Region(place, TEXT_CLASS, corners or (), text, True, text.strip() not in _UNREADABLE)


def _boxes(path: Path) -> Iterator[Entry]:
    entries = []
    all_quoted = True
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if match := _ROW.match(line):
            quote, first, _, *rest, text = match.groups()
            all_quoted &= bool(quote) and len(text) > 1 and text[0] == text[-1] == '"'
            values = [round(float(value)) for value in (first, *rest[1::2])]
            corners = tuple(zip(values[::2], values[1::2], strict=True))
            entries.append(Entry(f"line {number}", text, corners=corners))
        elif line.strip(' \t,;"') and (entries or re.match(r'[\s"-]*\d', line)):
            raise bad_entry(path, f"line {number}", _EXPECTED)
    texts = [entry.text for entry in entries]
    if all_quoted or quoted_by_spreadsheet(texts):
        texts = list(map(unquote, texts))
    if all(map(_SCRIPT.match, texts)):
        texts = [text.partition(",")[2] for text in texts]
    for entry, text in zip(entries, texts, strict=True):
        yield entry._replace(text=text)
