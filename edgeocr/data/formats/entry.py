"""What every label format yields, and the column names they share."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from edgeocr.data.crops import Corners
from edgeocr.data.folders import IMAGE_SUFFIXES
from edgeocr.data.images import StoredImage
from edgeocr.errors import InputError

IMAGE_FIELDS = (
    *("filename", "file", "filepath", "path", "image", "imagepath", "imagename", "imagefile"),
    *("img", "imgpath", "imgname"),
)
TEXT_FIELDS = (
    *("text", "words", "word", "label", "labels", "transcription", "transcript"),
    *("groundtruth", "gt"),
)
IMAGE_SUFFIX = re.compile(rf"(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})\b", re.IGNORECASE)


class Entry(NamedTuple):
    place: str
    """Where in its file, such as `line 3`."""
    text: str
    image: str | StoredImage | None = None
    """A path as the file spells it, or None for the image that the file is named after."""
    corners: Corners | None = None


TEXT_CLASS = "text"
OTHER_TEXT = ""
"""The label of text that is background to a model with classes of its own."""
Points = tuple[tuple[float, float], ...]


class Region(NamedTuple):
    place: str
    label: str
    points: Points
    """Its outline, as x and y."""
    text: str | None = None
    is_line: bool = False
    """Whether the format says that it holds one line."""
    legible: bool = True
    page_size: tuple[int, int] | None = None
    """The width and height of the image that it was drawn on, where the format says."""


def box_points(left: float, top: float, right: float, bottom: float) -> Points:
    return ((left, top), (right, top), (right, bottom), (left, bottom))


def bad_entry(path: Path, place: str, problem: str) -> InputError:
    return InputError(f"{path}, {place}: {problem}")


def fields_among(names: Iterable[str], known: tuple[str, ...]) -> list[int]:
    """The positions of the names that are known, whatever their case and punctuation."""
    return [index for index, name in enumerate(names) if _bare(name) in known]


@lru_cache(maxsize=256)
def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
