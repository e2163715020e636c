"""A line of text as clean ink (255) on nothing (0), always at one size and baseline."""

import unicodedata
from functools import lru_cache
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edgeocr.data.images import Pixels
from edgeocr.training.synthetic.fonts import Face

CAP_HEIGHT = 28
BASELINE = 56
HEIGHT = 80
_SIDE = 24
_UNJOINED_SCRIPTS = ("LATIN", "GREEK", "CYRILLIC", "CJK", "HIRAGANA", "KATAKANA", "HANGUL SYL")


@lru_cache(maxsize=1 << 16)
def _is_shaped(character: str) -> bool:
    kind = unicodedata.category(character)[0]
    name = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "")
    return kind == "M" or (kind == "L" and not name.startswith(_UNJOINED_SCRIPTS))


def needs_shaping(text: str) -> bool:
    """Whether a glyph's form or place depends on its neighbours."""
    return any(map(_is_shaped, text))


@lru_cache(maxsize=512)
def _font(face: Face, layout: ImageFont.Layout) -> ImageFont.FreeTypeFont:
    return face.open(round(CAP_HEIGHT / face.cap_height), layout)


def _draw(text: str, font: ImageFont.FreeTypeFont) -> tuple[Pixels, float]:
    advance = font.getlength(text)
    canvas = Image.new("L", (round(advance) + 2 * _SIDE, HEIGHT))
    ImageDraw.Draw(canvas).text((_SIDE, BASELINE), text, 255, font, anchor="ls")
    return np.array(canvas), advance


@lru_cache(maxsize=30_000)
def _glyph(face: Face, character: str) -> tuple[Pixels, float]:
    return _draw(character, _font(face, ImageFont.Layout.BASIC))


def _pasted(text: str, face: Face, rng: Random) -> Pixels:
    """Pasting cached glyphs is faster than drawing the line, and lets the spacing vary."""
    tracking = rng.choice((0, 0, rng.uniform(-1.2, 0), rng.uniform(0, 3)))
    space = _glyph(face, " ")[1] if face.monospaced else max(_glyph(face, " ")[1], 11)
    space += 2 * max(tracking, 0)
    wobble = rng.random() < 0.1
    placed, pen = [], 0.0
    for character in text:
        if character == " ":
            pen += space * (rng.uniform(1, 2.5) if rng.random() < 0.15 else 1)
            continue
        glyph, advance = _glyph(face, character)
        placed.append((round(pen), np.roll(glyph, rng.randint(-1, 1), 0) if wobble else glyph))
        pen += max(advance + tracking, 0)
    ink = np.zeros((HEIGHT, max(left + glyph.shape[1] for left, glyph in placed)), np.uint8)
    for left, glyph in placed:
        slot = ink[:, left : left + glyph.shape[1]]
        np.maximum(slot, glyph, out=slot)
    return ink


@lru_cache(maxsize=1 << 17)
def _is_blank(face: Face, character: str) -> bool:
    return not _glyph(face, character)[0].any()


def typeset(text: str, face: Face, rng: Random) -> Pixels | None:
    """None if the face leaves a character blank, or draws one too tall to show whole."""
    if any(_is_blank(face, character) for character in text if character != " "):
        return None
    if needs_shaping(text):
        ink = _draw(text, _font(face, ImageFont.Layout.RAQM))[0]
    else:
        ink = _pasted(text, face, rng)
    return None if ink[0].any() or ink[-1].any() else ink
