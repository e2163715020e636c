"""Sets of line images, with or without labels."""

from dataclasses import dataclass
from pathlib import Path

from edgeocr.data.images import ImageSource


@dataclass(frozen=True, slots=True)
class Line:
    name: str
    """How messages and reports refer to the line: usually its image's path."""
    image: ImageSource
    text: str | None
    """The label in NFC, or None for an image without one."""
    page: str
    """Lines of one page or folder share this, and are never split between sets."""


def read_lines(path: Path) -> list[Line]:
    """The lines of a label file, a folder holding one, or a folder of images."""
    rows = [row.split("\t") for row in (path / "labels.txt").read_text().splitlines()]
    return [Line(str(path / a), path / a, b, str((path / a).parent)) for a, b in rows]
