"""What printing, cropping and scanning do to clean ink."""

from functools import cache
from random import Random
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeocr.training.synthetic.typeset import BASELINE, CAP_HEIGHT, HEIGHT

Ink: TypeAlias = NDArray[Any]
"""Bytes from 0 (bare paper) to 255 (full ink). OpenCV's annotations do not keep the dtype."""

_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)
_GRAIN_SIDE = 512
_STRETCHES = ((1, 1), (0.75, 1.1), (0.55, 0.85), (0.6, 0.95), (0.8, 1.4))


def _resized(ink: Ink, width: float, height: float) -> Ink:
    size = (max(1, round(width)), max(1, round(height)))
    # Blurring and interpolating is faster than INTER_AREA at fractional scales.
    box = (max(1, round(ink.shape[1] / size[0])), max(1, round(ink.shape[0] / size[1])))
    return cv2.resize(cv2.blur(ink, box) if box != (1, 1) else ink, size)


@cache
def _grain_tile() -> Ink:
    return np.random.default_rng(0).standard_normal((_GRAIN_SIDE, _GRAIN_SIDE), np.float32)


def _grain(shape: tuple[int, ...], rng: Random) -> Ink:
    """Gaussian noise, cut from one tile because drawing it afresh is slow."""
    height, width = shape
    top, left = rng.randrange(_GRAIN_SIDE - height), rng.randrange(_GRAIN_SIDE)
    return _grain_tile()[top : top + height].take(np.arange(left, left + width), 1, mode="wrap")


def _patches(ink: Ink, across: int, rng: Random) -> Ink:
    """A smooth field between 0 and 1 over the ink, changing every `across` pixels."""
    height, width = ink.shape
    return cv2.resize(
        np.clip(0.5 + 0.3 * _grain((2, 2 + width // across), rng), 0, 1), (width, height)
    )


def _binarised(ink: Ink, level: float) -> Ink:
    """The threshold follows the darkest ink nearby, so that no full stop or thin stroke is lost."""
    threshold = cv2.convertScaleAbs(cv2.dilate(ink, _NEIGHBOURHOOD), alpha=level)
    return cv2.compare(ink, np.maximum(threshold, min(40, int(ink.max()) // 2)), cv2.CMP_GT)


def _stroke_width(ink: Ink) -> float:
    outline = cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, _NEIGHBOURHOOD)
    return 4 * cv2.sumElems(ink)[0] / max(cv2.sumElems(outline)[0], 1)


def _laser(ink: Ink, detail: float, rng: Random) -> Ink:
    if rng.random() < 0.25 and _stroke_width(ink) < 3.5:
        return cv2.dilate(ink, np.ones((rng.randint(1, 2), rng.randint(2, 3)), np.uint8))
    return ink


def _thermal(ink: Ink, detail: float, rng: Random) -> Ink:
    """A coarse grid of heated dots, of which some columns are weak."""
    height, width = ink.shape
    scale = rng.uniform(0.5, 0.8) * detail
    dots = _resized(ink, width * scale * rng.uniform(0.7, 1), height * scale)
    dots = _binarised(dots, rng.uniform(0.4, 0.75))
    weak_columns = rng.uniform(0, 0.25) * np.abs(_grain((1, dots.shape[1]), rng))
    heat = 1 - weak_columns - rng.uniform(0, 0.25) * np.abs(_grain(dots.shape, rng))
    dots = (dots * np.clip(heat, 0.35, 1)).astype(np.uint8)
    return cv2.resize(dots, (width, height))


def _dot_matrix(ink: Ink, detail: float, rng: Random) -> Ink:
    height, width = ink.shape
    scale = rng.uniform(0.34, 0.45) * detail
    pins = _binarised(_resized(ink, width * scale, height * scale), rng.uniform(0.55, 0.75))
    gap = rng.uniform(0, 0.4)
    dot = np.outer((1, 1, gap), (1, 1, rng.choice((gap, 1))))
    return _resized(np.kron(pins, dot.astype(np.float32)).astype(np.uint8), width, height)


_PRINTERS = {_laser: 0.6, _thermal: 0.32, _dot_matrix: 0.08}


def _add_neighbours(page: Ink, ink: Ink, top: int, bottom: int, rng: Random) -> None:
    """The line's own ink, mirrored, stands in for the slivers of the lines above and below."""
    other = np.roll(ink[:, ::-1], rng.randrange(ink.shape[1]), 1)
    sliver = CAP_HEIGHT // 3
    if rng.random() < 0.6:
        end = max(top - rng.randint(3, 9), 0)
        rows = min(end, sliver)
        page[end - rows : end] = other[BASELINE - rows : BASELINE]
    if rng.random() < 0.6:
        start = min(bottom + rng.randint(3, 9), HEIGHT)
        rows = min(HEIGHT - start, sliver)
        page[start : start + rows] = other[BASELINE - CAP_HEIGHT :][:rows]


def _add_rule(page: Ink, row: int, rng: Random) -> None:
    rule = page[max(row, 0) : max(row, 0) + rng.randint(1, 3)]
    period = rng.choice((1, 1, 1, rng.randint(5, 14)))
    rule[:, np.arange(page.shape[1]) % period <= period // 2] = 255


def _cropped(ink: Ink, text: str, rng: Random) -> Ink:
    """Cut round the text, slightly askew, taking in some of what surrounds it on a page."""
    left, top, width, height = cv2.boundingRect(ink)
    bottom = top + height
    # Without the height of capitals for scale, "o" is "O" and "." is a blot.
    if len(text) < 4 or height < CAP_HEIGHT // 2 or rng.random() < 0.7:
        top, bottom = min(top, BASELINE - CAP_HEIGHT), max(bottom, BASELINE)
    most = rng.choice((3, 6, 6, 9, 13))
    # A box drawn by hand can shave a word's edges, but must not lose a mark or a full stop.
    least = -3 if len(text) > 2 and text.isascii() and text.isalnum() else 0
    above, below = rng.uniform(least, most), rng.uniform(least, most)
    before, after = rng.uniform(least, 1.5 * most), rng.uniform(least, 1.5 * most)
    page = ink.copy()
    if rng.random() < 0.2:
        _add_neighbours(page, ink, top, bottom, rng)
    if rng.random() < 0.09 and "_" not in text:
        # An underline may cross descenders, but must not hide the marks under letters.
        _add_rule(page, (BASELINE if text.isascii() else bottom) + rng.randint(2, 8), rng)
    if rng.random() < 0.03:
        _add_rule(page, top - rng.randint(5, 9), rng)
    if rng.random() < 0.03 and min(above, below) > 3:
        # A box's side runs the whole height of the crop, which tells it from "|" and "l".
        column = max(left - rng.randint(6, 12), 0)
        page[:, column : column + 2] = 255
        before = left - column + rng.uniform(0, 3)
    slope = rng.gauss(0, 0.012) if rng.random() < 0.5 else 0
    slope = max(-8 / width, min(slope, 8 / width))
    shear = rng.gauss(0, 0.06) if rng.random() < 0.2 else 0
    rise, lean = abs(slope) * width, abs(shear) * (bottom - top)
    size = (round(width + before + after + lean), round(bottom - top + above + below + rise))
    x = left - before - lean / 2 - shear * size[1] / 2
    y = top - above - rise / 2 - slope * size[0] / 2
    to_page = np.array([[1, shear, x], [slope, 1, y]])
    return cv2.warpAffine(page, to_page, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _faxed(ink: Ink, stretch: float, detail: float, rng: Random) -> Ink:
    """Black or white at a low resolution, with ragged edges and specks, then often rescaled."""
    height, width = ink.shape
    scale = rng.uniform(0.42, 0.8) * detail
    ink = _resized(ink, width * scale * max(stretch, 0.85), height * scale)
    ragged = ink * (1 + rng.uniform(0.03, 0.22) * _grain(ink.shape, rng))
    ink = _binarised(np.clip(ragged, 0, 255).astype(np.uint8), rng.uniform(0.3, 0.65))
    if rng.random() < 0.3:
        ink[_grain(ink.shape, rng) > 3] = 130
    if rng.random() < 0.85:
        shrink = min(1, rng.uniform(0.25, 0.5) * detail / scale)
        ink = _resized(ink, ink.shape[1] * shrink, ink.shape[0] * shrink)
    return 255 - ink


def _scanned(ink: Ink, stretch: float, detail: float, rng: Random) -> Ink:
    height, width = ink.shape
    # Narrow print needs more pixels to keep its strokes apart.
    smallest = min(0.3 * detail / min(stretch, 1), 0.8)
    scale = rng.triangular(smallest, 1.05, 0.7 if smallest < 0.7 else 0.9)
    ink = _resized(ink, width * scale * stretch, height * scale)
    if rng.random() < 0.5:
        ink = cv2.GaussianBlur(ink, (5, 5), rng.uniform(0.4, 1.25 / detail) * scale)
    cover = ink.astype(np.float32) / max(int(ink.max()), 1)
    if rng.random() < 0.3:
        cover = np.minimum(cover * rng.uniform(1, 1.6), 1)
    if rng.random() < 0.3:
        cover *= 1 - rng.uniform(0.2, 0.6) * _patches(ink, rng.randint(8, 60), rng)
    paper = rng.choice((255, rng.uniform(235, 255), rng.uniform(170, 255)))
    contrast = rng.triangular(80, paper, paper)
    image = paper - contrast * cover
    if rng.random() < 0.25:
        image -= rng.uniform(0, 0.2) * contrast * _patches(ink, 100, rng)
    if rng.random() < 0.5:
        image += rng.uniform(0, 0.06) * contrast * _grain(ink.shape, rng)
    if rng.random() < 0.015:
        image = 255 - image
    return np.asarray(np.clip(image, 0, 255), np.uint8)


def worn_jpeg(ink: Ink, text: str, rng: Random) -> bytes:
    """The line as it might be cut from a scan or a photograph."""
    # Accents and tone marks are small, so text beyond ASCII is kept at a higher resolution.
    detail = 1.0 if text.isascii() else 1.45
    stretch = rng.uniform(*rng.choice(_STRETCHES))
    if rng.random() < (0.35 if text.isascii() else 0.1):
        image = _faxed(_cropped(_laser(ink, detail, rng), text, rng), stretch, detail, rng)
        quality = 92
    else:
        printer = rng.choices(list(_PRINTERS), list(_PRINTERS.values()))[0]
        image = _scanned(_cropped(printer(ink, detail, rng), text, rng), stretch, detail, rng)
        quality = rng.randint(35 if len(image) > 20 else 65, 95)
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()
