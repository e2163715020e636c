"""One text file beside each line's image, as Tesseract and Calamari have it."""

import re
from collections.abc import Iterator
from pathlib import Path

from edgeocr.data.formats.entry import IMAGE_SUFFIX, Entry, bad_entry
from edgeocr.data.textfile import read_text


def recognises(head: str) -> bool:
    """Anything but a list of images that happens to be named like a transcript."""
    return re.search(rf"{IMAGE_SUFFIX.pattern}\t", head, re.IGNORECASE) is None


def read(path: Path) -> Iterator[Entry]:
    lines = enumerate(read_text(path).split("\n"), 1)
    entries = [Entry(f"line {number}", line) for number, line in lines if line.strip()]
    if len(entries) > 1:
        raise bad_entry(path, entries[1].place, "a line's transcript must be one line of text")
    yield entries[0] if entries else Entry("line 1", "")
