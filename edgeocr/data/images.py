"""Any way of giving an image, turned into one array of pixels."""

import hashlib
import os
from typing import Literal, Protocol, TypeAlias, runtime_checkable

import cv2
import numpy as np
from PIL import Image

from edgeocr.data.decoding import decode_bytes, decode_file, decode_pil
from edgeocr.data.folders import find_images
from edgeocr.data.pixels import MAX_PIXELS, Pixels, plain_pixels
from edgeocr.errors import InputError

__all__ = [
    "MAX_PIXELS",
    "Colour",
    "ImageSource",
    "Pixels",
    "StoredImage",
    "find_images",
    "fingerprint",
    "load_image",
    "name_of",
]

Colour: TypeAlias = Literal["grey", "rgb", "bgr"]


@runtime_checkable
class StoredImage(Protocol):
    """An image inside something else, such as a database or a page. `str` of it names it."""

    def fetch(self) -> "bytes | Pixels": ...


ImageSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Pixels | StoredImage

# By the colour wanted and the array's dimensions. Every source takes this one step to grey.
_CONVERSIONS = {
    ("grey", 2): None,
    ("grey", 3): cv2.COLOR_RGB2GRAY,
    ("rgb", 2): cv2.COLOR_GRAY2RGB,
    ("rgb", 3): None,
    ("bgr", 2): cv2.COLOR_GRAY2BGR,
    ("bgr", 3): cv2.COLOR_RGB2BGR,
}


def load_image(source: ImageSource, colour: Colour) -> Pixels:
    """Pixels as height x width for grey, height x width x 3 otherwise.

    An array's channels are taken as RGB. The result may share the source's memory: do not
    write to it.
    """
    try:
        pixels = _decode(source)
    except InputError as error:
        raise InputError(f"cannot read {name_of(source)}: {error}") from error
    conversion = _CONVERSIONS[colour, pixels.ndim]
    if conversion is None:
        return np.ascontiguousarray(pixels)
    return cv2.cvtColor(pixels, conversion)  # type: ignore[return-value]


def fingerprint(image: ImageSource) -> str:
    """16 hex digits that are the same for the same grey pixels, however they are stored."""
    pixels = load_image(image, "grey")
    digest = hashlib.sha256(b"%dx%d:" % pixels.shape)
    digest.update(pixels.data)
    return digest.hexdigest()[:16]


def _decode(source: ImageSource) -> Pixels:
    if isinstance(source, np.ndarray):
        return plain_pixels(source)
    if isinstance(source, Image.Image):
        return decode_pil(source)
    if isinstance(source, (bytes, bytearray, memoryview)):
        return decode_bytes(bytes(source))
    if isinstance(source, (str, os.PathLike)):
        return decode_file(source)
    if hasattr(source, "fetch"):  # isinstance() on a protocol takes several microseconds.
        return _decode(source.fetch())
    raise InputError("give a path, the bytes of an image file, a PIL image or a NumPy array")


def name_of(source: ImageSource) -> str:
    if isinstance(source, (str, os.PathLike)):
        return os.fspath(source)
    if isinstance(source, Image.Image):
        return str(getattr(source, "filename", "") or "the PIL image")
    if isinstance(source, np.ndarray):
        return "the array"
    return str(source) if hasattr(source, "fetch") else f"the {type(source).__name__} object"
