"""How the names of classes say which regions are a form's keys, and which their values."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from edgeocr.data.formats.entry import TEXT_CLASS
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


def class_of(label: str, classes: Collection[str]) -> str:
    """The model's class for a region with this label."""
    for name in (label, reduced(label), *[TEXT_CLASS] * (len(classes) == 1)):
        if name in classes:
            return name
    raise InputError(f"the model has no class {label!r}; it knows {', '.join(classes)}")


def fields_of(regions: Sequence[tuple[Box, str]], classes: Sequence[str]) -> dict[str, str]:
    """Each field's text, from the regions' texts in reading order. A missing field is empty."""
    if tuple(classes) == (TEXT_CLASS,):
        return {}
    keys = [(box, name) for box, _ in regions if (name := _field(box.label, "key"))]
    texts: defaultdict[str, list[str]] = defaultdict(list)
    for label in classes:
        if label != ANY_VALUE:
            texts[_field(label, "key") or _field(label, "value") or label] = []
    for box, text in regions:
        if box.label == ANY_VALUE and keys:
            texts[min(keys, key=lambda key: _distance(key[0], box))[1]].append(text)
        elif not _field(box.label, "key"):
            texts[_field(box.label, "value") or box.label].append(text)
    return {name: "\n".join(filter(None, parts)) for name, parts in texts.items()}


def _distance(key: Box, value: Box) -> float:
    """A value starts to the right of its key, or under it."""
    left, top, right, bottom = key.extent(value.angle)
    x, y, _, _ = value.extent(value.angle)
    slack = bottom - top
    if x < left - 2 * slack or y < top - slack:
        return math.inf
    beside = math.hypot((x - right) / 4, 2 * (y - top))
    return min(beside, math.hypot(x - left, y - bottom))
