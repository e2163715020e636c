"""Pictures of what was found on a page."""

import colorsys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edgeocr.data.images import ImageSource, Pixels, load_image
from edgeocr.pages.masks import classes_in
from edgeocr.text.spec import Spec

_LONGEST_SIDE = 2400


def _colour(number: int) -> tuple[int, ...]:
    # Steps of the golden ratio keep any number of hues apart.
    return tuple(
        round(255 * each) for each in colorsys.hsv_to_rgb((0.6 + 0.382 * number) % 1, 1, 0.8)
    )


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own has no accented letters."""
    for name in ("DejaVuSans.ttf", "Arial.ttf"):
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def draw_mask(image: ImageSource, mask: Pixels, spec: Spec) -> Image.Image:
    """The page at the network's scale, with each class tinted."""
    size = (mask.shape[1] * spec.layout.cell, len(mask) * spec.layout.cell)
    page = cv2.resize(load_image(image, "rgb"), size, interpolation=cv2.INTER_AREA)
    classes = cv2.resize(classes_in(mask, spec), size, interpolation=cv2.INTER_NEAREST)
    tints = np.array([(255, 255, 255), *map(_colour, range(len(spec.charset)))]) * 0.4 + 153
    return Image.fromarray((page * tints[classes] / 255).astype(np.uint8))


def draw_lines(
    image: ImageSource,
    lines: Iterable[tuple[Sequence[tuple[int, int]], str, str]],
    classes: Sequence[str],
) -> Image.Image:
    """The page with each line's box, and beside it the text in the same places.

    A line is its corners, class and text.
    """
    page = Image.fromarray(load_image(image, "rgb"))
    scale = min(1, _LONGEST_SIDE / max(page.size))
    page.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    sheet = Image.new("RGB", (2 * page.width, page.height), "white")
    sheet.paste(page)
    pen = ImageDraw.Draw(sheet)
    for box, label, text in lines:
        corners, colour = np.array(box) * scale, _colour(classes.index(label))
        pen.polygon(corners.ravel().tolist(), outline=colour, width=1 + page.width // 800)
        width, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
        size = min(0.8 * height, 20 * width / max(_font(20).getlength(text), 1))
        x, y = corners.mean(0)
        pen.text((page.width + x, y), text, colour, _font(max(round(size), 6)), "mm")
    return sheet


def save_drawing(picture: Image.Image, folder: Path, stem: str) -> Path:
    """Under a name that no file has yet."""
    folder.mkdir(parents=True, exist_ok=True)
    names = (f"{stem}.read{f'-{number}' * (number > 1)}.jpg" for number in count(1))
    path = next(path for name in names if not (path := folder / name).exists())
    picture.save(path, quality=90)
    return path
