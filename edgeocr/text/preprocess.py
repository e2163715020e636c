"""From a line's pixels to the network's input. Training, calibration and Reader share it."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import cast

import cv2
import numpy as np
from PIL import Image

from edgeocr.data.images import ImageSource, Pixels, load_image, name_of
from edgeocr.errors import InputError
from edgeocr.text.spec import Spec

MAX_ASPECT = 2000
MAX_PAGE_ASPECT = 40
FILLS = {"grey": 128, "black": 0}
_PIL_FILTERS = {"pil-bilinear": Image.Resampling.BILINEAR, "pil-bicubic": Image.Resampling.BICUBIC}
_ROUNDINGS: dict[str, Callable[[float], int]] = {"up": math.ceil, "down": int}


def resize(pixels: Pixels, width: int, spec: Spec, height: int | None = None) -> Pixels:
    size = (width, height or spec.height)
    if spec.resampler in _PIL_FILTERS:
        return np.asarray(Image.fromarray(pixels).resize(size, _PIL_FILTERS[spec.resampler]))
    # Bilinear is several times faster, and skips no pixel until the line shrinks by half.
    averaged = spec.resampler == "area" and pixels.shape[0] > 2 * size[1]
    method = cv2.INTER_AREA if averaged else cv2.INTER_LINEAR
    return cast(Pixels, cv2.resize(pixels, size, interpolation=method))


def load_line(image: ImageSource, spec: Spec) -> Pixels:
    """The line at the network's height, with its aspect kept as far as the Spec allows."""
    pixels = load_image(image, spec.colour)
    height, width = pixels.shape[:2]
    if spec.task == "page":
        check_page_shape(image, pixels)
        length = max(1, round(height * spec.height / width))
        return cast(Pixels, cv2.transpose(resize(pixels, spec.height, spec, length)))
    if width > MAX_ASPECT * height:
        raise InputError(
            f"cannot read {name_of(image)}: a line of {width}x{height} pixels is over "
            f"{MAX_ASPECT} times as wide as it is high"
        )
    scaled, widest = _rounded(width * spec.height / height, spec), spec.widths[-1]
    if scaled <= widest or spec.too_wide == "pieces":
        return resize(pixels, scaled, spec)
    if spec.too_wide == "squeeze":
        return resize(pixels, widest, spec)
    line = np.zeros((spec.height, widest, *pixels.shape[2:]), np.uint8)
    rows = min(max(1, widest * height // width), spec.height)
    line[:rows] = resize(pixels, widest, spec, rows)
    return line


def check_page_shape(image: ImageSource, pixels: Pixels) -> None:
    height, width = pixels.shape[:2]
    if height > MAX_PAGE_ASPECT * width:
        raise InputError(
            f"cannot read {name_of(image)}: a page of {width}x{height} pixels is over "
            f"{MAX_PAGE_ASPECT} times as high as it is wide"
        )


def _rounded(exact: float, spec: Spec) -> int:
    width = max(1, _ROUNDINGS.get(spec.rounding, round)(exact))
    if width > spec.widths[-1]:
        return width
    if spec.padding == "stretch":  # At once, since resizing twice blurs.
        return spec.bucket(width)
    if width <= spec.widths[0] or not spec.rounding.endswith("bucket"):
        return width
    above = bisect_left(spec.widths, width)
    narrower, wider = spec.widths[above - 1 : above + 1]
    is_nearer = width - narrower < wider - width
    return narrower if is_nearer and spec.rounding == "nearest-bucket" else wider


def stack(lines: Sequence[Pixels], width: int, spec: Spec) -> Pixels:
    """Lines of one bucket as the graph's input: batch x height x width x channels."""
    batch = np.empty((len(lines), spec.height, width, spec.channels), np.uint8)
    # Grey slots lose their last axis, and are filled with one integer: NumPy is fastest so.
    is_grey, padding = spec.channels == 1, spec.padding
    for slot, line in zip(batch[..., 0] if is_grey else batch, lines, strict=True):
        if padding == "stretch":
            line = resize(line, width, spec)
        used = line.shape[1]
        slot[:, :used] = line
        if used == width:
            continue
        if padding == "mean":
            means = cv2.mean(line)
            slot[:, used:] = int(means[0]) if is_grey else means[:3]
        elif padding == "edge":
            slot[:, used:] = slot[:, used - 1 : used]
        else:
            slot[:, used:] = FILLS[padding]
    return batch
