"""Optimisation profiles: a few ranges of shapes that cover all the shapes in use."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from math import prod
from statistics import median_low
from typing import NamedTuple

from edgeocr.errors import InputError
from edgeocr.runtimes.session import Shape

_WIDTH_AXIS = 2
_MEMORY_SLACK = 2
"""A profile's largest shape is at most this many times the largest shape in use."""


class Profile(NamedTuple):
    smallest: Shape
    usual: Shape
    largest: Shape

    def covers(self, shape: Shape) -> bool:
        bounds = zip(self.smallest, shape, self.largest, strict=True)
        return all(low <= size <= high for low, size, high in bounds)


def plan_profiles(shapes: Iterable[Shape]) -> list[Profile]:
    """Bands of widths, widest first.

    TensorRT reserves memory for a profile's largest batch at its largest width, so narrow inputs,
    which come in larger batches, get profiles of their own. Each width lies in one profile, and so
    runs the same kernels whatever its batch size.
    """
    widest_first = sorted({*map(tuple, shapes)}, key=_width, reverse=True)
    if not widest_first:
        raise InputError("TensorRT needs the list of input shapes, and it is empty.")
    limit = _MEMORY_SLACK * max(map(prod, widest_first))
    bands: list[list[Shape]] = []
    for _, group in groupby(widest_first, _width):
        same_width = list(group)
        if bands and prod(_spanning(bands[-1] + same_width).largest) <= limit:
            bands[-1] += same_width
        else:
            bands.append(same_width)
    return [_spanning(band) for band in bands]


def _width(shape: Shape) -> int:
    return shape[_WIDTH_AXIS]


def _spanning(shapes: Sequence[Shape]) -> Profile:
    axes = list(zip(*shapes, strict=True))
    return Profile(tuple(map(min, axes)), tuple(map(median_low, axes)), tuple(map(max, axes)))
