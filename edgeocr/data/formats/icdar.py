"""One text file a page, with rows of eight coordinates and then the text."""

import re
from collections.abc import Iterator
from pathlib import Path

from edgeocr.data.crops import Corners
from edgeocr.data.formats.cells import quoted_by_spreadsheet, unquote
from edgeocr.data.formats.entry import TEXT_CLASS, Entry, Region, bad_entry
from edgeocr.data.textfile import read_text

_NUMBER = r"-?\d{1,6}(?:\.\d+)?(?:[eE][-+]?0?[0-5])?"
_CELL = rf' *({_NUMBER}|"{_NUMBER}") *'
_ROW = re.compile(rf"{_CELL}([,;\t])" + rf"{_CELL}\2" * 7 + "(.*)")
_THOUSANDS = re.compile(r'"?-?[1-9]\d{0,2}\.\d{3}"?')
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
    separator, all_quoted = ",", True
    for number, line in enumerate(read_text(path).split("\n"), 1):
        place = f"line {number}"
        if match := _ROW.match(line):
            first, separator, *rest, text = match.groups()
            all_quoted &= first[0] == '"' and len(text) > 1 and text[0] == text[-1] == '"'
            corners = _corners(path, place, [first, *rest], separator)
            entries.append(Entry(place, text, corners=corners))
        elif line.strip(' \t,;"') and (entries or _is_like_a_box(line)):
            raise bad_entry(path, place, _EXPECTED)
    texts = _without_padding([entry.text for entry in entries], separator)
    if all_quoted or quoted_by_spreadsheet(texts):
        texts = list(map(unquote, texts))
    if all(map(_SCRIPT.match, texts)):
        texts = [text.partition(",")[2] for text in texts]
    for entry, text in zip(entries, texts, strict=True):
        yield entry._replace(text=text)


def _corners(path: Path, place: str, cells: list[str], separator: str) -> Corners:
    # Where cells end in semicolons, a point usually groups thousands.
    if separator == ";" and (cell := next(filter(_THOUSANDS.fullmatch, cells), None)):
        raise bad_entry(path, place, f"{cell} may mean thousands. Write whole pixels, ungrouped.")
    values = [round(float(cell.strip('"'))) for cell in cells]
    if max(map(abs, values)) > 1e6:
        raise bad_entry(path, place, "the box is not in pixels")
    return tuple(zip(values[::2], values[1::2], strict=True))


def _is_like_a_box(line: str) -> bool:
    """A first row with a bad coordinate must not be passed over as a title."""
    cells = re.split("[,;\t]", line[:200])
    numbers = [re.match(r'[\s"-]*\d', cell) is not None for cell in cells]
    return numbers[0] or sum(numbers) >= 6


def _without_padding(texts: list[str], separator: str) -> list[str]:
    """A spreadsheet fills every row with empty cells, up to the widest or beyond."""
    equally_wide = len({text.count(separator) for text in texts}) == 1
    if len(texts) > 2 and (equally_wide or all(text.endswith(separator) for text in texts)):
        return [text.rstrip(separator) for text in texts]
    return texts
