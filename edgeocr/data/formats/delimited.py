"""One row an image, with tabs (PaddleOCR, VietOCR), commas (EasyOCR) or a space (MMOCR)."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from edgeocr.data.folders import is_image_name
from edgeocr.data.formats.cells import Row, split_plainly, split_rows
from edgeocr.data.formats.entry import (
    IMAGE_FIELDS,
    IMAGE_SUFFIX,
    TEXT_FIELDS,
    Entry,
    bad_entry,
    fields_among,
)
from edgeocr.data.textfile import read_text
from edgeocr.errors import InputError

_SEPARATORS = "\t,;| "
_EXPECTED = "expected an image's file name, a tab or comma, and its text"
_LIKE_A_FILE_NAME = re.compile(r"[^\s:]*(\d|\.\w{3})")


def read(path: Path) -> Iterator[Entry]:
    lines = read_text(path).split("\n")
    separator = _separator(lines)
    rows = split_rows(path, lines, separator)
    if not rows:
        return
    header, image, rows = _split_header(path, rows)
    text, text_runs_on = _text_column(path, header, rows, image, separator)
    width = max(len(header), image + 1, text + 1)
    padding = _padding(rows) if text_runs_on and len(rows) > 1 else 0
    for number, cells in rows:
        place = f"line {number}"
        if len(cells) <= max(image, text) or not cells[image].strip():
            raise bad_entry(path, place, _EXPECTED)
        label = cells[text]
        if text_runs_on:
            label = ",".join(cells[text : len(cells) - padding])
        elif len(cells) > width and "".join(cells[width:]).strip():
            raise bad_entry(path, place, "too many cells. Put quotes around the text.")
        if label.startswith('[{"transcription"'):
            raise bad_entry(path, place, "these are labels for detection, not the text of a line")
        yield Entry(place, label, cells[image].strip())


def _separator(lines: list[str]) -> str:
    """The one that most often sets an image's name apart, so that labels have no say."""
    sample = list(islice(filter(IMAGE_SUFFIX.search, lines), 20))

    def fits(line: str, separator: str) -> bool:
        cells = split_plainly(line, separator)
        return len(cells) > 1 and any(is_image_name(cell.strip(' "')) for cell in cells)

    return max(_SEPARATORS, key=lambda separator: sum(fits(line, separator) for line in sample))


def _split_header(path: Path, rows: list[Row]) -> tuple[list[str], int, list[Row]]:
    """The header (empty if none is known), the image's column, and the rows of data."""
    start = next((index for index, (_, cells) in enumerate(rows) if _images_in(cells)), None)
    if start is None:
        raise bad_entry(path, f"line {rows[0][0]}", f"no row names an image: {_EXPECTED}")
    cells = rows[start][1]
    images = _images_in(cells)
    for index, (_, header) in enumerate(rows[:start]):
        if len(header) > 1 and fields_among(header, TEXT_FIELDS):
            named = [column for column in fields_among(header, IMAGE_FIELDS) if column in images]
            if len(named) > 1:  # Such as a name and a path: the fuller one finds the file.
                named.sort(key=lambda column: -len(cells[column]))
            if named or not _is_like_data(header, images[0]):
                data = [row for row in rows[index + 1 :] if row[1] != header]
                return header, (named or images)[0], data
    for number, title in rows[:start]:
        if _is_like_data(title, images[0]):
            raise bad_entry(path, f"line {number}", _EXPECTED)
    return [], images[0], rows[start:]


def _images_in(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if is_image_name(cell.strip())]


def _is_like_data(cells: list[str], image: int) -> bool:
    """A first row with a mistyped name must not be passed over as a title."""
    has_two = sum(map(bool, cells)) > 1
    return has_two and image < len(cells) and bool(_LIKE_A_FILE_NAME.match(cells[image]))


def _text_column(
    path: Path, header: list[str], rows: list[Row], image: int, separator: str
) -> tuple[int, bool]:
    """The label's column, and whether the label runs on over commas that were not quoted."""
    unquoted = separator == "," and not any("," in cell for _, cells in rows for cell in cells)
    if header:
        columns = fields_among(header, TEXT_FIELDS)
        if len(columns) > 1:
            names = " and ".join(repr(header[column]) for column in columns)
            raise InputError(f"{path}: both {names} could be the label's column. Rename one.")
        return columns[0], unquoted and image < columns[0] == len(header) - 1
    if unquoted and image == 0 and len({len(cells) for _, cells in rows}) > 1:
        return 1, True
    used = {column for _, cells in rows for column, cell in enumerate(cells) if cell.strip()}
    others = sorted(used - {image})
    if len(others) > 1:
        number = next(number for number, cells in rows if "".join(cells[others[1] :]).strip())
        problem = "more than two columns. Add a header that calls the label's column 'text'."
        raise bad_entry(path, f"line {number}", problem)
    return (others[0] if others else image + 1), False


def _padding(rows: list[Row]) -> int:
    """How many empty cells end every row: a spreadsheet's padding, not commas in the text."""
    return min(
        next(count for count, cell in enumerate(reversed(cells)) if cell.strip())
        for _, cells in rows
    )
