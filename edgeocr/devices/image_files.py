"""Any line as the content of one image file, which another process or machine can read."""

import io
import os
from pathlib import Path

from PIL import Image

from edgeocr.data.images import ImageSource, StoredImage, load_image
from edgeocr.errors import InputError


def file_content(image: ImageSource) -> bytes:
    """An encoded image stays as it is. Pixels, such as a box cut from a page, become a PNG."""
    if isinstance(image, StoredImage):
        image = image.fetch()
    if isinstance(image, bytes):
        return image
    if isinstance(image, str | os.PathLike):
        try:
            return Path(image).read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {os.fspath(image)}: {error.strerror}") from error
    pixels = load_image(image, "rgb")
    is_grey = (pixels == pixels[..., :1]).all()
    png = io.BytesIO()
    Image.fromarray(pixels[..., 0] if is_grey else pixels).save(png, "PNG", compress_level=1)
    return png.getvalue()
