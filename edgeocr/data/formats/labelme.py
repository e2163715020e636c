"""LabelMe: one JSON file a page, with a labelled shape for each region."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from edgeocr.data.formats import json_labels
from edgeocr.data.formats.entry import Region, bad_entry, box_points
from edgeocr.data.textfile import read_text
from edgeocr.errors import InputError

_POLYGONS = ("polygon", "rotation", "oriented_rectangle", None)


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    description: str | None = None


class _Page(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_width: int | None = None
    image_height: int | None = None


def recognises(head: str) -> bool:
    return re.search(r'"shapes"\s*:\s*\[', head) is not None


def regions(path: Path) -> Iterator[Region]:
    """A shape's description is taken as its text."""
    try:
        page = msgspec.convert(json_labels.parse(path, read_text(path)), _Page, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not a LabelMe or FUNSD annotation: {error}") from error
    size = (page.image_width, page.image_height) if page.image_width and page.image_height else None
    for number, shape in enumerate(page.shapes, 1):
        place, points = f"shape {number}", tuple(shape.points)
        if shape.shape_type not in ("rectangle", *_POLYGONS):
            raise bad_entry(path, place, f"it is a {shape.shape_type}: draw a rectangle or polygon")
        if shape.shape_type == "rectangle" and len(points) == 2:
            points = box_points(*points[0], *points[1])
        if len(points) < 3 or not all(abs(value) < 1e6 for point in points for value in point):
            raise bad_entry(path, place, "its points do not outline an area in pixels")
        if not (label := shape.label.strip().lower()):
            raise bad_entry(path, place, "it has no label")
        yield Region(place, label, points, shape.description or None, page_size=size)
