"""Splitting rows into cells, where a quote may be a spreadsheet's or the label's own."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from edgeocr.data.formats.entry import IMAGE_SUFFIX, bad_entry

Row: TypeAlias = tuple[int, list[str]]
"""A line number and its cells."""

_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
_SPACED_ROW = re.compile(rf'"?(.*?{IMAGE_SUFFIX.pattern})"? (.*)', re.IGNORECASE)
_MAX_LINES_IN_A_CELL = 10


def split_rows(path: Path, lines: list[str], separator: str) -> list[Row]:
    """The rows that hold anything."""
    if separator in ",;":
        rows = _csv_rows(path, lines, separator)
    else:
        rows = [(number, split_plainly(line, separator)) for number, line in enumerate(lines, 1)]
        if quoted_by_spreadsheet(cell for _, cells in rows for cell in cells):
            rows = [(number, list(map(unquote, cells))) for number, cells in rows]
    return [row for row in rows if "".join(row[1]).strip()]


def split_plainly(line: str, separator: str) -> list[str]:
    if separator != " ":
        return line.split(separator)
    match = _SPACED_ROW.match(line)
    return list(match.groups()) if match else [line]


def quoted_by_spreadsheet(cells: Iterable[str]) -> bool:
    """For formats with no quoting of their own: whether the quotes are just a spreadsheet's.

    One stray quote, or one pair that a spreadsheet had no reason to add, makes them all text.
    """
    filled = [cell for cell in cells if cell]
    marked = [cell for cell in filled if '"' in cell]
    if not marked or not all(map(_QUOTED.fullmatch, marked)):
        return False
    if any(re.search(rf'{IMAGE_SUFFIX.pattern}"$', cell, re.IGNORECASE) for cell in marked):
        return len(marked) > len(filled) / 3
    if not all(re.search('[",;]', cell[1:-1]) for cell in marked):
        return False
    bare_commas = any("," in cell and '"' not in cell for cell in filled)
    return not bare_commas or any('"' in cell[1:-1] for cell in marked)


def unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell


def _csv_rows(path: Path, lines: list[str], separator: str) -> list[Row]:
    """CSV, or the same with no quoting at all, as EasyOCR's trainer has it."""
    rows: list[Row] = []
    stray_quote = needed_quotes = index = 0
    while index < len(lines):
        line, number = lines[index], index + 1
        cells, used = line.split(separator), 1
        if '"' in line:
            if record := _quoted_record(lines[index : index + _MAX_LINES_IN_A_CELL], separator):
                cells, used = record
                if line.startswith('"') or '""' in line or separator in "".join(cells):
                    needed_quotes = number
            else:
                stray_quote = stray_quote or number
        rows.append((number, cells))
        index += used
    if stray_quote and needed_quotes:
        raise bad_entry(
            path,
            f"line {stray_quote}",
            f"a quote does not enclose its cell, though line {needed_quotes} is quoted as CSV. "
            "Put the cell in quotes and double the quotes inside it.",
        )
    if stray_quote:
        return [(number, line.split(separator)) for number, line in enumerate(lines, 1)]
    return rows


def _quoted_record(lines: list[str], separator: str) -> tuple[list[str], int] | None:
    """The first record and how many lines it takes, unless it would swallow another image's."""
    ended = (line + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    if any(map(IMAGE_SUFFIX.search, lines[1 : reader.line_num])):
        return None
    return cells, reader.line_num
