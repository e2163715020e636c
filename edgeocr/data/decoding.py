"""Image files and PIL images, turned into upright grey or RGB pixels."""

import io
import os
import struct
from typing import IO, Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, UnidentifiedImageError

from edgeocr.data.pixels import MAX_PIXELS, OVER_LIMIT, Pixels, check_size, plain_pixels
from edgeocr.errors import InputError

# Named, because Pillow would otherwise hand a PostScript file to an interpreter.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "PPM", "WEBP", "JPEG2000")
_READ_WHOLE_BYTES = 1 << 24
_ORIENTATION_TAG = 0x0112
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_JPEG_SEGMENT = struct.Struct(">HHBHHB")  # marker, length; in a frame: bits, height, width, planes
_JPEG_FRAMES = (0xFFC0, 0xFFC2)
_JPEG_TABLES = (0xFFE0, 0xFFDB, 0xFFC4, 0xFFDD, 0xFFFE)
_JPEG_SCAN = 0xFFDA


def decode_file(path: str | os.PathLike[str]) -> Pixels:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs microseconds)
            size = os.fstat(file.fileno()).st_size
            if size > _READ_WHOLE_BYTES:
                return _decode_stream(io.BufferedReader(file))
            return decode_bytes(file.read(size))
    except (OSError, ValueError) as error:
        raise InputError(getattr(error, "strerror", None) or str(error)) from error


def decode_bytes(content: bytes) -> Pixels:
    if not content:
        raise InputError("it is empty")
    if _is_plain_jpeg(content):
        # Both use libjpeg-turbo, but on a line's crop Pillow's overhead exceeds the decoding.
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is not None:
            rgb = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
            return cast(Pixels, rgb)
    return _decode_stream(io.BytesIO(content))


def _is_plain_jpeg(content: bytes) -> bool:
    """Whole, within the limit, 8-bit grey or colour, and with no metadata that could turn it."""
    if not (content.startswith(b"\xff\xd8") and content.endswith(b"\xff\xd9")):
        return False
    offset = 2
    while offset + _JPEG_SEGMENT.size <= len(content):
        marker, length, bits, height, width, planes = _JPEG_SEGMENT.unpack_from(content, offset)
        if marker in _JPEG_FRAMES:
            if bits != 8 or planes not in (1, 3) or not 0 < width * height <= MAX_PIXELS:
                return False
        elif marker not in _JPEG_TABLES:
            return bool(marker == _JPEG_SCAN)
        offset += 2 + length
    return False


def _decode_stream(stream: IO[bytes]) -> Pixels:
    try:
        image = Image.open(stream, formats=_FORMATS)
    except UnidentifiedImageError as error:
        raise InputError(f"it is damaged, or not one of {', '.join(_FORMATS)}") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"it is {OVER_LIMIT}") from error
    except Exception as error:  # Pillow's parsers raise many types on damaged files.
        raise _damaged(error) from error
    if image.format == "TIFF" and getattr(image, "is_animated", False):
        raise InputError("it has several pages. Save each page as a file of its own")
    return decode_pil(image)


def decode_pil(image: Image.Image) -> Pixels:
    check_size(*image.size)
    try:
        array = _upright_array(image)
    except Exception as error:
        raise _damaged(error) from error
    return plain_pixels(array)


def _upright_array(image: Image.Image) -> NDArray[Any]:
    _load(image)  # First, because this turns a TIFF upright and removes the tag.
    turn = _TO_UPRIGHT.get(image.getexif().get(_ORIENTATION_TAG, 1))
    if turn is not None:
        image = image.transpose(turn)
    if image.mode[0] in "IF":  # Pillow would clip deep grey to 255, not scale it.
        return np.asarray(image)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _load(image: Image.Image) -> None:
    if not isinstance(image, ImageFile.ImageFile) or image.format != "TIFF":
        image.load()
        return
    # Given a file name, Pillow maps the file, and scrambles a TIFF that is stored sideways.
    name, image.filename = image.filename, ""
    try:
        image.load()
    finally:
        image.filename = name


def _damaged(error: Exception) -> InputError:
    return InputError(f"it is damaged or cut short ({error})")
