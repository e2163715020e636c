"""Sample lines and pages for demos and self-checks, in the one font that Pillow carries."""

import random
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edgeocr.data.formats.entry import TEXT_CLASS, Region, box_points
from edgeocr.data.lines import Line
from edgeocr.data.pages import Page, page_of
from edgeocr.data.pixels import Pixels

_WORDS = (
    "amount apple bakery balance bread card cash change coffee counter customer date delivery "
    "discount extra fresh grocery invoice item juice large market member milk number order paid "
    "payment price quantity receipt return rice sale service shop small street subtotal table "
    "tax thank total value water weight welcome"
)
_LINES_PER_PAGE = 25


def sample_lines(count: int, seed: int = 0) -> list[Line]:
    chance = random.Random(seed)
    texts = [_text(chance) for _ in range(count)]
    return [
        Line(f"sample {index}", draw_line(text, chance), text, str(index // _LINES_PER_PAGE))
        for index, text in enumerate(texts)
    ]


def sample_pages(count: int, seed: int = 0) -> list[Page]:
    """Like small receipts, with clean paper."""
    chance = random.Random(seed)
    pages = []
    for index in range(count):
        image, top = Image.new("L", (520, chance.randint(480, 720)), 245), 20
        regions: list[Region] = []
        while top < image.height - 50:
            text, size = _text(chance), chance.randint(17, 22)
            width, height = _font(size).getlength(text) + 6, 1.25 * size
            left = chance.uniform(10, max(10, image.width - 10 - width))
            if left + width < image.width:
                ImageDraw.Draw(image).text((left + 3, top), text, 40, _font(size))
                outline = box_points(left, top, left + width, top + height)
                regions.append(Region(f"line {len(regions) + 1}", TEXT_CLASS, outline, text, True))
            top += round(height) + chance.choice((3, 6, 24))
        pages.append(page_of(f"sample page {index}", np.asarray(image), tuple(regions)))
    return pages


def draw_line(text: str, chance: random.Random) -> Pixels:
    size = chance.randint(20, 30)
    font, margin = _font(size), chance.randint(2, 6)
    paper, ink = chance.randint(190, 255), chance.randint(0, 90)
    width, height = int(font.getlength(text)) + 2 * margin, round(size * 1.25)
    image = Image.new("L", (width, height), paper)
    ImageDraw.Draw(image).text((margin, 0), text, ink, font)
    stretch = chance.uniform(0.95, 1.25)
    pixels = cv2.resize(np.asarray(image), (max(1, round(width * stretch)), height))
    blurred = cv2.GaussianBlur(pixels, (3, 3), chance.uniform(0.3, 0.8))
    grain = np.random.default_rng(chance.getrandbits(32)).normal(0, 4, blurred.shape)
    return np.asarray((blurred + grain).clip(0, 255), np.uint8)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _text(chance: random.Random) -> str:
    case = chance.choice((str.upper, str.upper, str.title, str.lower))
    parts = [case(word) for word in chance.sample(_WORDS.split(), chance.randint(1, 3))]
    number = chance.randint
    figures = (
        f"{number(0, 299)}.{number(0, 99):02}",
        f"{number(1, 28):02}/{number(1, 12):02}/20{number(10, 29)}",
        f"{number(0, 23):02}:{number(0, 59):02}",
        str(number(100, 999999)),
    )
    return " ".join(parts + chance.sample(figures, number(0, 2)))
