"""A second look at a page whose print is too small or too large at the model's own scale."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from edgeocr.data.images import Pixels
from edgeocr.pages.boxes import Box, find_boxes
from edgeocr.text.preprocess import resize
from edgeocr.text.spec import Spec

# Heights of a line's box, in the network's pixels.
_SMALLEST, _BEST, _LARGEST = 14, 20, 44
_TOO_SMALL_TO_SEE = 5
_OVERLAP = 64
_MOST_PIXELS = 8_000_000
_MOST_ENLARGED = 2.5


def boxes_on(page: Pixels, spec: Spec, segment: Callable[[Pixels], Pixels]) -> list[Box]:
    """The page's regions, in its own pixels. `segment` gives the mask of an image."""
    height, width = page.shape[:2]
    scale = spec.height / width
    boxes = [box.placed(spec.layout.cell / scale) for box in find_boxes(segment(page), spec)]
    if not spec.layout.holds_lines:  # A form's model knows its fields by their place and size.
        return boxes
    line = float(np.median([box.height for box in boxes] or [_TOO_SMALL_TO_SEE / scale]))
    if _SMALLEST <= line * scale <= _LARGEST:
        return boxes
    left, top, right, bottom = _around(boxes, 3 * line, width, height)
    area = page[top:bottom, left:right]
    most = math.sqrt(_MOST_PIXELS / (area.shape[0] * area.shape[1]))
    zoom = min(_BEST / line, max(_MOST_ENLARGED, scale), most)
    if 0.8 < zoom / scale < 1.2:
        return boxes
    mask, zoom = _mask_at(area, zoom, spec, segment)
    return [box.placed(spec.layout.cell / zoom, left, top) for box in find_boxes(mask, spec)]


def _around(boxes: Sequence[Box], margin: float, width: int, height: int) -> list[int]:
    corners = np.array(
        [corner for box in boxes for corner in box.corners()] or [(0, 0), (width, height)]
    )
    extent = np.concatenate([corners.min(0) - margin, corners.max(0) + margin])
    return [int(value) for value in extent.clip(0, (width, height) * 2)]


def _mask_at(
    area: Pixels, zoom: float, spec: Spec, segment: Callable[[Pixels], Pixels]
) -> tuple[Pixels, float]:
    """Made of overlapping strips as wide as the network's input. The zoom may give a little."""
    height, width = area.shape[:2]
    step = spec.height - _OVERLAP
    count = max(1, math.ceil((0.85 * zoom * width - _OVERLAP) / step))
    whole = count * step + _OVERLAP
    zoom = min(zoom, whole / width)
    scaled = resize(area, max(1, round(width * zoom)), spec, max(1, round(height * zoom)))
    paper = cv2.mean(scaled)
    scaled = cv2.copyMakeBorder(  # type: ignore[assignment]
        scaled, 0, 0, 0, whole - scaled.shape[1], cv2.BORDER_CONSTANT, None, paper
    )
    masks = [segment(scaled[:, left : left + spec.height]) for left in range(0, count * step, step)]
    seam = _OVERLAP // 2 // spec.layout.cell
    inner = [mask[:, seam:-seam] for mask in masks]
    return np.hstack([masks[0][:, :seam], *inner, masks[-1][:, -seam:]]), zoom
