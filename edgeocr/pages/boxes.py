"""Regions as turned rectangles: found in a mask, and cut straight out of the page."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeocr.data.images import Pixels
from edgeocr.text.spec import Spec

RIM_SHARE = 0.25
"""A rim's thickness, as a share of its region's shorter side."""
LEAST_CORE_CELLS = 6
_WIDEST_BLOCK_RIM = 0.01
# A shorter region's own slope is mostly noise, so it takes the page's.
_ASPECT_THAT_SHOWS_SLOPE = 8


def widest_rim(spec: Spec) -> float:
    """As a share of the page's width."""
    return math.inf if spec.layout.holds_lines else _WIDEST_BLOCK_RIM


class Box(NamedTuple):
    x: float
    y: float
    """The centre."""
    width: float
    height: float
    angle: float
    """Radians, clockwise."""
    label: str

    def placed(self, scale: float, left: float = 0, top: float = 0) -> "Box":
        x, y, width, height = (value * scale for value in self[:4])
        return Box(left + x, top + y, width, height, self.angle, self.label)

    def point(self, along: float, across: float) -> tuple[float, float]:
        """The place on the page that lies this far from the centre, along the text and across."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return self.x + along * cos - across * sin, self.y + along * sin + across * cos

    def corners(self) -> list[tuple[float, float]]:
        """Clockwise from the top left of the text."""
        signs = ((-1, -1), (1, -1), (1, 1), (-1, 1))
        return [self.point(x * self.width / 2, y * self.height / 2) for x, y in signs]

    def part(self, left: float, top: float, right: float, bottom: float) -> "Box":
        """Measured from this box's top left corner."""
        x, y = self.point((left + right - self.width) / 2, (top + bottom - self.height) / 2)
        return Box(x, y, right - left, bottom - top, self.angle, self.label)

    def extent(self, skew: float) -> tuple[float, float, float, float]:
        """Left, top, right and bottom on a page that is turned back by its skew."""
        cos, sin = math.cos(skew), math.sin(skew)
        x, y = self.x * cos + self.y * sin, self.y * cos - self.x * sin
        return x - self.width / 2, y - self.height / 2, x + self.width / 2, y + self.height / 2

    def holds(self, other: "Box") -> bool:
        """Whether the other's centre is inside it."""
        left, top, right, bottom = self.extent(self.angle)
        x, y, _, _ = other._replace(width=0, height=0).extent(self.angle)
        return left <= x <= right and top <= y <= bottom

    def cut_from(self, page: Pixels) -> Pixels:
        size = (max(1, round(self.width)), max(1, round(self.height)))
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        # OpenCV measures from the centres of pixels.
        x, y = self.point((1 - size[0]) / 2, (1 - size[1]) / 2)
        to_page = np.array([[cos, -sin, round(x - 0.5)], [sin, cos, round(y - 0.5)]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        straight = cv2.warpAffine(page, to_page, size, None, flags, cv2.BORDER_REPLICATE)
        return cast(Pixels, straight)


def skew_of(boxes: Sequence[Box]) -> float:
    """The median slope, with long regions counting for more."""
    if not boxes:
        return 0.0
    ordered = sorted(boxes, key=lambda box: box.angle)
    widths = np.cumsum([box.width for box in ordered])
    return ordered[int(np.searchsorted(widths, widths[-1] / 2))].angle


def find_boxes(mask: Pixels, spec: Spec) -> list[Box]:
    """A box in cells for each connected core, grown back over its rim."""
    count, holds_lines = len(spec.charset), spec.layout.holds_lines
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(
        cv2.inRange(mask, np.array(1), np.array(count)), connectivity=4
    )
    cores = []
    for number, (left, top, width, height, area) in enumerate(stats.tolist()):
        if number and area >= LEAST_CORE_CELLS:
            window = np.s_[top : top + height, left : left + width]
            rows, columns = np.nonzero(numbers[window] == number)
            label = spec.charset[np.bincount(mask[window][rows, columns]).argmax() - 1]
            cores.append((np.stack([columns + (left + 0.5), rows + (top + 0.5)]), label))
    boxes = [_fitted(cells, _slope(cells, holds_lines), label, spec) for cells, label in cores]
    shows_slope = [box.width >= _ASPECT_THAT_SHOWS_SLOPE * box.height for box in boxes]
    skew = skew_of([box for box, shows in zip(boxes, shows_slope, strict=True) if shows] or boxes)
    rim_limit = widest_rim(spec) * spec.height / spec.layout.cell
    return [
        _grown(box if shows else _fitted(cells, skew, label, spec), rim_limit)
        for box, shows, (cells, label) in zip(boxes, shows_slope, cores, strict=True)
    ]


def _slope(cells: NDArray[Any], holds_lines: bool) -> float:
    if holds_lines:
        x, y = cells - cells.mean(1, keepdims=True)
        slope = math.atan2(2 * x @ y, x @ x - y @ y) / 2
    else:
        slope = math.radians(cv2.minAreaRect(cells.T.astype(np.float32))[2])
    return (slope + math.pi / 4) % (math.pi / 2) - math.pi / 4


def _fitted(cells: NDArray[Any], angle: float, label: str, spec: Spec) -> Box:
    cos, sin = math.cos(angle), math.sin(angle)
    along, across = np.array([[cos, sin], [-sin, cos]]) @ cells
    left, right, top, bottom = along.min(), along.max(), across.min(), across.max()
    middle, height = (top + bottom) / 2, bottom - top + 1
    if spec.layout.holds_lines:  # The spread of all cells is finer than the outermost two.
        middle, height = across.mean(), math.sqrt(12 * across.var() + 1)
    x, y = Box(0, 0, 0, 0, angle, label).point(float(left + right) / 2, float(middle))
    return Box(x, y, float(right - left + 1), float(height), angle, label)


def _grown(core: Box, rim_limit: float) -> Box:
    rim = min(min(core.width, core.height) * RIM_SHARE / (1 - 2 * RIM_SHARE), rim_limit)
    return core._replace(width=core.width + 2 * rim, height=core.height + 2 * rim)
