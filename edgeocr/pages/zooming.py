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
_FEW_LINES = 8
_OVERLAP = 64
_MOST_PIXELS = 8_000_000
_MOST_ENLARGED = 2.5


def boxes_on(page: Pixels, spec: Spec, segment: Callable[[Pixels], Pixels]) -> list[Box]:
    """The page's regions, in its own pixels. `segment` gives the mask of an image."""
    scale = spec.height / page.shape[1]
    boxes = [box.placed(spec.layout.cell / scale) for box in find_boxes(segment(page), spec)]
    # A form's model knows its fields by their place and size.
    if not spec.layout.holds_lines or not (zoom := _better_scale(boxes, scale, page)):
        return boxes
    mask, zoom = _mask_at(page, zoom, spec, segment)
    headings = [box for box in boxes if zoom > scale and box.height * zoom > _LARGEST]
    again = (box.placed(spec.layout.cell / zoom) for box in find_boxes(mask, spec))
    return headings + [box for box in again if not any(each.holds(box) for each in headings)]


def _better_scale(boxes: Sequence[Box], scale: float, page: Pixels) -> float | None:
    line = float(np.median([box.height for box in boxes] or [_BEST / scale]))
    if not _SMALLEST <= line * scale <= _LARGEST:
        zoom = min(_BEST / line, max(_MOST_ENLARGED, scale))
    elif len(boxes) < _FEW_LINES:  # They may be the headings of print too small to see.
        zoom = max(scale, min(1, scale * _BEST / _TOO_SMALL_TO_SEE))
    else:
        return None
    zoom = min(zoom, math.sqrt(_MOST_PIXELS / (page.shape[0] * page.shape[1])))
    return None if 0.8 < zoom / scale < 1.25 else zoom


def _mask_at(
    page: Pixels, zoom: float, spec: Spec, segment: Callable[[Pixels], Pixels]
) -> tuple[Pixels, float]:
    """Made of overlapping strips as wide as the network's input. The zoom may give a little."""
    height, width = page.shape[:2]
    step = spec.height - _OVERLAP
    count = max(1, math.ceil((0.85 * zoom * width - _OVERLAP) / step))
    whole = count * step + _OVERLAP
    zoom = min(zoom, whole / width)
    scaled = resize(page, max(1, round(width * zoom)), spec, max(1, round(height * zoom)))
    paper = cv2.mean(scaled)
    scaled = cv2.copyMakeBorder(  # type: ignore[assignment]
        scaled, 0, 0, 0, whole - scaled.shape[1], cv2.BORDER_CONSTANT, None, paper
    )
    masks = [segment(scaled[:, left : left + spec.height]) for left in range(0, count * step, step)]
    seam = _OVERLAP // 2 // spec.layout.cell
    inner = [mask[:, seam:-seam] for mask in masks]
    return np.hstack([masks[0][:, :seam], *inner, masks[-1][:, -seam:]]), zoom
