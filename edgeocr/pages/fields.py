"""How the names of classes say which regions are a form's keys, and which their values."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from edgeocr.data.formats.entry import OTHER_TEXT, TEXT_CLASS
from edgeocr.errors import InputError
from edgeocr.pages.boxes import Box

ANY_VALUE = "value"
_SEPARATOR = "[ _:./-]"


def _field(label: str, part: str) -> str | None:
    """`name` from `name_key` or `key:name`."""
    found = re.fullmatch(f"(.+){_SEPARATOR}{part}|{part}{_SEPARATOR}(.+)", label)
    return found and (found[1] or found[2])


def reduced(label: str) -> str:
    """With reduced labels, all values share one class."""
    return ANY_VALUE if _field(label, "value") else label


def class_of(label: str, classes: Collection[str]) -> str | None:
    """The model's class for a region with this label, or None for background."""
    for name in (label, reduced(label), *[TEXT_CLASS] * (len(classes) == 1)):
        if name in classes:
            return name
    if label == OTHER_TEXT:
        return None
    raise InputError(f"the model has no class {label!r}; it knows {', '.join(classes)}")


def fields_of(regions: Sequence[tuple[Box, str]], classes: Sequence[str]) -> dict[str, str]:
    """Each field's text, from the regions' texts in reading order. A missing field is empty."""
    if len(classes) == 1 and not _field(classes[0], "value"):
        return {}
    keys = [(box, name) for box, _ in regions if (name := _field(box.label, "key"))]
    texts: defaultdict[str, list[str]] = defaultdict(list)
    for label in classes:
        if label != ANY_VALUE:
            texts[_field(label, "key") or _field(label, "value") or label] = []
    for box, text in regions:
        if box.label == ANY_VALUE:
            distances = [(_distance(key, box), name) for key, name in keys]
            distance, name = min(distances, default=(math.inf, ""))
            texts[name if distance < math.inf else ANY_VALUE].append(text)
        elif not _field(box.label, "key"):
            texts[_field(box.label, "value") or box.label].append(text)
    return {name: "\n".join(filter(None, parts)) for name, parts in texts.items()}


def _distance(key: Box, value: Box) -> float:
    """A value lies level with its key and to the right, or starts just under it."""
    left, top, right, bottom = key.extent(value.angle)
    x, y, _, end = value.extent(value.angle)
    size = bottom - top
    if x < left - 2 * size:
        return math.inf
    if min(end, bottom) - max(y, top) > 0.25 * min(size, end - y):
        return abs(x - right) / 100
    is_under = -size < y - bottom < 1.5 * size and x < right
    return size + math.hypot(x - left, y - bottom) if is_under else math.inf
