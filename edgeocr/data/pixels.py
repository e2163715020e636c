"""Arrays of any depth and transparency, brought to opaque 8-bit grey or RGB."""

from typing import Any, TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeocr.errors import InputError

Pixels: TypeAlias = NDArray[np.uint8]

# Above a 64-megapixel photo, and below the size at which Pillow starts to warn.
MAX_PIXELS = 80_000_000
OVER_LIMIT = f"over the limit of {MAX_PIXELS // 10**6} megapixels"


def check_size(width: int, height: int) -> None:
    if not width or not height:
        raise InputError(f"it is empty ({width}x{height} pixels)")
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}x{height} pixels is {OVER_LIMIT}")


def plain_pixels(array: NDArray[Any]) -> Pixels:
    """Height x width, or height x width x 3."""
    shape = array.shape
    if len(shape) != 2 and not (len(shape) == 3 and 1 <= shape[2] <= 4):
        raise InputError(
            f"its shape is {shape}, not height x width or height x width x 1 to 4 channels"
        )
    check_size(shape[1], shape[0])
    if array.dtype != np.uint8:
        array = _eight_bit(array)
    if len(shape) == 2 or shape[2] == 3:
        return array
    if shape[2] == 1:
        return array[..., 0]
    colours = array[..., 0] if shape[2] == 2 else array[..., :3]
    return _opaque(np.ascontiguousarray(colours), array[..., -1])


def _eight_bit(array: NDArray[Any]) -> Pixels:
    kind = array.dtype.kind
    if kind not in "buif":
        raise InputError(f"its values are {array.dtype}, not numbers")
    if kind == "b":
        return np.where(array, np.uint8(255), np.uint8(0))
    low, high = array.min(), array.max()
    if not 0 <= low <= high <= (255 if kind == "f" else 65535):
        raise InputError(
            f"its values run from {low} to {high}. Give pixels that are not normalised: "
            "integers from 0 to 65535, or floats from 0 to 1 or to 255"
        )
    if kind == "f":
        return cast(Pixels, np.rint(array * 255 if high <= 1 else array).astype(np.uint8))
    # Cameras and converters keep 8 or 12 bits in a 16-bit image without scaling them up.
    spare_bits = 0 if high < 1 << 8 else 4 if high < 1 << 12 else 8
    return cast(Pixels, (array >> spare_bits).astype(np.uint8))


def _opaque(colours: Pixels, alpha: Pixels) -> Pixels:
    """Lay the picture on a ground that its text stands out from."""
    if alpha.min() == 255:
        return colours
    grey = colours if colours.ndim == 2 else cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    solid = np.sort(grey[alpha >= alpha.max() / 2], kind="stable")
    dark, median, light = (int(solid[solid.size * part // 100]) for part in (1, 50, 99))
    ground = 255
    if solid.size > 0.8 * alpha.size and light - dark > 16:
        ground = median  # Paper with transparent margins: continue the paper.
    elif dark > 85 and median > 170:
        colours = 255 - colours  # Light ink alone: models read dark on light best.
    elif light > 192 and not _has_fringe(solid, alpha):
        ground = 128  # Both dark and light ink.
    weight = alpha.astype(np.uint16).reshape(alpha.shape + (1,) * (colours.ndim - 2))
    return np.asarray((colours * weight + ground * (255 - weight) + 127) // 255, np.uint8)


def _has_fringe(solid: NDArray[Any], alpha: Pixels) -> bool:
    """Whether light pixels are only the soft edges of letters whose paper was keyed out."""
    all_or_nothing = not np.any((alpha > 0) & (alpha < 255))
    return all_or_nothing and bool(np.mean((solid > 64) & (solid < 192)) > 0.1)
