"""Masks: a class for each cell of a page.

0 is the background, then come the core of each class, and then the rim of each. Regions that touch
have their rims between their cores, which keeps them apart.
"""

import zlib
from collections.abc import Sequence
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeocr.data.formats.entry import Region
from edgeocr.data.images import Pixels
from edgeocr.pages.boxes import RIM_SHARE, widest_rim
from edgeocr.pages.fields import class_of
from edgeocr.text.spec import Spec

ILLEGIBLE = 255
"""Cells that count neither way."""
_FRACTION_BITS = 4


class PackedMask:
    """A few kilobytes, so that a large set's masks can all be kept."""

    def __init__(self, cells: Pixels) -> None:
        self.shape, self._packed = cells.shape, zlib.compress(cells.tobytes(), 1)

    @property
    def cells(self) -> Pixels:
        return np.frombuffer(zlib.decompress(self._packed), np.uint8).reshape(self.shape)


def paint(regions: Sequence[Region], scale: float, size: tuple[int, int], spec: Spec) -> Pixels:
    """The true mask of this width and height. `scale` takes the regions' points to its pixels."""
    width, height = size
    mask = np.zeros((height, width), np.uint8)
    outlines = [(np.array(region.points) * scale - 0.5, region) for region in regions]
    # Large ones first, so that a region inside another still shows.
    for points, region in sorted(outlines, key=lambda pair: -np.ptp(pair[0], axis=0).prod()):
        left, top = np.clip(np.floor(points.min(0)) - 1, 0, size).astype(int)
        right, bottom = np.clip(np.ceil(points.max(0)) + 2, 0, size).astype(int)
        if not (window := mask[top:bottom, left:right]).size:
            continue
        inside = np.zeros_like(window)
        fixed = np.rint((points - (left, top)) * (1 << _FRACTION_BITS)).astype(np.int32)
        cv2.fillPoly(inside, [fixed], (1,), shift=_FRACTION_BITS)
        if not region.legible:
            window[(inside > 0) & (window == 0)] = ILLEGIBLE
            continue
        if (name := class_of(region.label, spec.charset)) is None:
            continue
        core = 1 + spec.charset.index(name)
        depth = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        rim = min(RIM_SHARE * 2 * float(depth.max()), widest_rim(spec) * width)
        is_other_core = (window > 0) & (window <= len(spec.charset))
        window[(inside > 0) & ~(is_other_core & spec.layout.holds_lines)] = core + len(spec.charset)
        window[depth > rim + 0.5] = core
    return mask


def classes_in(mask: Pixels, spec: Spec) -> Pixels:
    """With each rim joined to its core."""
    count = len(spec.charset)
    table = np.arange(256, dtype=np.uint8)
    table[count + 1 : 2 * count + 1] -= count
    return cast(Pixels, cv2.LUT(mask, table))


def count_cells(found: Pixels, true: Pixels, spec: Spec) -> NDArray[np.int64]:
    """For the background and each class: the cells that are in both, found, and true."""
    size = len(spec.charset) + 1
    counted = true != ILLEGIBLE
    pairs = (
        classes_in(true, spec)[counted].astype(np.intp) * size + classes_in(found, spec)[counted]
    )
    table = np.bincount(pairs, minlength=size * size).reshape(size, size)
    return np.stack([table.diagonal(), table.sum(0), table.sum(1)], axis=1)


def ious(totals: NDArray[Any]) -> NDArray[np.float64]:
    """Of summed `count_cells`, in percent. NaN for a class that the pages do not hold."""
    union = totals[..., 1] + totals[..., 2] - totals[..., 0]
    return np.where(totals[..., 2] > 0, 100 * totals[..., 0] / np.maximum(union, 1), np.nan)


def mean_iou(totals: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(np.nanmean(ious(totals), axis=-1))


def weighted_iou(totals: NDArray[Any]) -> float:
    """Each class counts by its true area."""
    return float(np.nansum(ious(totals) * totals[:, 2]) / max(totals[:, 2].sum(), 1))
