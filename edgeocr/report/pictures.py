"""The images in a report, small enough to embed."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from edgeocr.data.images import ImageSource, load_image
from edgeocr.data.lines import Line
from edgeocr.errors import GateError
from edgeocr.gate.compare import Change
from edgeocr.gate.evaluate import Readable
from edgeocr.pages.drawing import draw_mask

_MOST_PICTURES = 3
_PICTURE_SIZE, _PICTURE_BYTES = (900, 1400), 250_000
_CROP_SIZE, _CROP_BYTES = (900, 48), 20_000


class Picture(NamedTuple):
    caption: str
    image: Image.Image


def worst_lines(changes: Sequence[Change], lines: Sequence[Line]) -> list[Line]:
    """A few to draw: those that changed most, and then the first."""
    by_name = {line.name: line for line in lines}
    names = [*(change.line for change in changes[:_MOST_PICTURES]), *[*by_name][:_MOST_PICTURES]]
    return [by_name[name] for name in dict.fromkeys(names)][:_MOST_PICTURES]


def overlays(segmenter: Readable, pages: Sequence[Line]) -> list[Picture]:
    try:
        masks = [segmenter.read_one(page.image).cells for page in pages]
    except GateError:
        return []  # The verdict says that the graph overflows.
    return [
        Picture(
            f"What the artefact finds on {page.name}", draw_mask(page.image, mask, segmenter.spec)
        )
        for page, mask in zip(pages, masks, strict=True)
    ]


def picture_url(image: Image.Image) -> str:
    return _data_url(image.copy(), _PICTURE_SIZE, _PICTURE_BYTES)


def crop_url(image: ImageSource) -> str:
    return _data_url(Image.fromarray(load_image(image, "rgb")), _CROP_SIZE, _CROP_BYTES)


def _data_url(image: Image.Image, size: tuple[int, int], most_bytes: int) -> str:
    image.thumbnail(size)
    for quality in (85, 60, 35, 10):
        image.save(file := io.BytesIO(), "JPEG", quality=quality)
        if file.tell() <= most_bytes:
            break
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
