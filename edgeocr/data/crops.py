"""Lines cut from their pages when they are needed."""

from dataclasses import dataclass
from functools import lru_cache
from math import dist
from pathlib import Path
from typing import TypeAlias, cast

import cv2
import numpy as np

from edgeocr.data.images import Pixels, load_image
from edgeocr.data.pixels import check_size
from edgeocr.errors import InputError

Corners: TypeAlias = tuple[tuple[int, int], ...]
"""Four points as x and y, clockwise from the top left of the text."""

CACHED_PAGES = 4


def rectangle(left: int, top: int, right: int, bottom: int) -> Corners:
    return ((left, top), (right, top), (right, bottom), (left, bottom))


def size_of(corners: Corners) -> tuple[int, int]:
    """The width and height of the box once it is straightened."""
    a, b, c, d = corners
    return round(max(dist(a, b), dist(d, c))), round(max(dist(a, d), dist(b, c)))


@dataclass(frozen=True, slots=True)
class Crop:
    page: str
    corners: Corners

    def __str__(self) -> str:
        x, y = self.corners[0]
        return f"the box at {x},{y} of {self.page}"

    def fetch(self) -> Pixels:
        try:
            page = _page(self.page, Path(self.page).stat().st_mtime_ns)
        except OSError as error:
            raise InputError(str(error.strerror)) from error
        xs, ys = zip(*self.corners, strict=True)
        left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
        inside = page[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
        if not inside.size:
            raise InputError(f"it lies outside the page of {page.shape[1]}x{page.shape[0]} pixels")
        if self.corners == rectangle(left, top, right, bottom):
            return inside.copy()  # A view would keep the whole page in memory.
        width, height = size_of(self.corners)
        check_size(width, height)
        # Corners lie between pixels, while OpenCV measures from their centres.
        source, target = np.array([self.corners, rectangle(0, 0, width, height)], np.float32) - 0.5
        matrix = cv2.getPerspectiveTransform(source, target)
        straight = cv2.warpPerspective(
            page, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE
        )
        return cast(Pixels, straight)


@lru_cache(maxsize=CACHED_PAGES)
def _page(path: str, modified: int) -> Pixels:
    return load_image(path, "rgb")
