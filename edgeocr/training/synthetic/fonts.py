"""Finding the fonts that draw what a label says, and choosing one for a line."""

import io
import logging
import os
import re
import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from random import Random

from fontTools.ttLib import TTFont, TTLibError
from PIL import ImageFont, features

from edgeocr.errors import InputError

SYSTEM_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "C:/Windows/Fonts",
)
_SUFFIXES = {".ttf", ".otf", ".ttc"}
_NOT_TEXT = re.compile(r"symbol|dings|dingbat|math|emoji|barcode|\bicons?\b|keyboard", re.I)
_LIGHTEST_WEIGHT = 300
_MONOSPACED_SHARE = 0.4
_PROBE_SIZE = 100
_THAI_STACKS = (("ที", "ที่"), ("นำ", "น้ำ"))
_THAI = frozenset(map(chr, range(0x0E00, 0x0E80)))


@dataclass(frozen=True, eq=False)
class Face:
    source: Path | bytes
    family: str
    characters: frozenset[str]
    cap_height: float
    """As a share of the font's size."""
    monospaced: bool
    slanted: bool

    def open(self, size: float, layout: ImageFont.Layout) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(_readable(self.source), size, layout_engine=layout)


class UnsuitableFontError(Exception):
    """Says why a font file cannot be used."""


def _readable(source: Path | bytes) -> Path | io.BytesIO:
    return io.BytesIO(source) if isinstance(source, bytes) else source


def _has_true_lower_case(font: ImageFont.FreeTypeFont) -> bool:
    """Capitals, small capitals and pictures lack the ascenders and descenders of real letters."""
    top = {letter: -font.getbbox(letter, anchor="ls")[1] for letter in "hdknx"}
    depth = font.getbbox("p", anchor="ls")[3]
    rises = min(top["h"], top["d"], top["k"]) > 1.1 * max(top["n"], top["x"]) > 0
    return rises and depth > 0.1 * top["x"]


def _places_thai_marks(font: ImageFont.FreeTypeFont) -> bool:
    """Some fonts put a vowel over the next letter, or a tone mark on top of the vowel."""
    over_its_letter = font.getbbox("วั")[2] < 1.5 * font.getbbox("ว")[2]
    rises = [font.getbbox(bare)[1] - font.getbbox(toned)[1] for bare, toned in _THAI_STACKS]
    return over_its_letter and min(rises) > 0.08 * font.size


def read_face(source: Path | bytes, alphabet: str) -> Face:
    # fontTools warns of harmless oddities in many fonts, such as their dates.
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    try:
        font = ImageFont.truetype(
            _readable(source), _PROBE_SIZE, layout_engine=ImageFont.Layout.BASIC
        )
        with TTFont(_readable(source), fontNumber=0, lazy=True) as tables:
            characters = frozenset(map(chr, tables.getBestCmap() or ()))
            weight = tables["OS/2"].usWeightClass if "OS/2" in tables else 400
            slanted = tables["post"].italicAngle != 0
        if characters & _THAI and features.check("raqm"):
            shaped = font.font_variant(layout_engine=ImageFont.Layout.RAQM)
            characters -= frozenset() if _places_thai_marks(shaped) else _THAI
        lower_case = _has_true_lower_case(font)
        cap_height = -font.getbbox("H", anchor="ls")[1] / _PROBE_SIZE
    except (OSError, TTLibError, KeyError, AssertionError, struct.error) as error:
        raise UnsuitableFontError(f"it is not a scalable font, or is damaged ({error})") from error
    family = font.getname()[0] or ""
    if _NOT_TEXT.search(family):
        raise UnsuitableFontError("it is a symbol font")
    if not (characters >= set("Hhdknxp") and lower_case and cap_height > 0):
        raise UnsuitableFontError("it has no true lower-case Latin letters")
    if weight < _LIGHTEST_WEIGHT:
        raise UnsuitableFontError("its strokes are too thin to stay legible")
    if missing := [character for character in alphabet + " " if character not in characters]:
        raise UnsuitableFontError(f"it lacks or misplaces {''.join(missing[:10])!r}")
    monospaced = font.getlength("i") == font.getlength("m")
    return Face(source, family, characters, cap_height, monospaced, slanted)


def _font_files(folder: Path) -> list[Path]:
    return [
        Path(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if Path(name).suffix.lower() in _SUFFIXES
    ]


def _suitable_faces(files: Iterable[Path], alphabet: str) -> list[Face]:
    faces = []
    # By name first, so that a seed gives the same lines wherever the fonts are kept.
    for file in sorted({file.resolve() for file in files}, key=lambda file: (file.name, file)):
        try:
            faces.append(read_face(file, alphabet))
        except UnsuitableFontError:
            continue
    return faces


def system_faces(alphabet: str) -> list[Face]:
    folders = (Path(folder).expanduser() for folder in SYSTEM_FOLDERS)
    return _suitable_faces((file for folder in folders for file in _font_files(folder)), alphabet)


def named_faces(paths: Sequence[Path], alphabet: str) -> list[Face]:
    """A folder may hold unsuitable fonts, but a file that the user names must be usable."""
    files = []
    for path in paths:
        if path.is_dir():
            files += _font_files(path)
            continue
        if not path.exists():
            raise InputError(f"{path}: no such font file or folder")
        try:
            read_face(path, alphabet)
        except UnsuitableFontError as error:
            raise InputError(f"{path} cannot be used: {error}") from error
        files.append(path)
    faces = _suitable_faces(files, alphabet)
    if not faces:
        raise InputError(
            f"{', '.join(map(str, paths))}: no .ttf, .otf or .ttc text font with "
            "every character of the language"
        )
    return faces


def bundled_face(alphabet: str) -> Face:
    font = ImageFont.load_default(_PROBE_SIZE)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return read_face(font.font_bytes, alphabet)


class FontShelf:
    """Chooses evenly among families, with as much monospaced print as tills and forms have."""

    def __init__(self, faces: Sequence[Face]) -> None:
        self.faces = faces
        styles = Counter(face.family for face in faces)
        families = Counter(mono for _, mono in {(face.family, face.monospaced) for face in faces})
        # A lone monospaced family would otherwise set much of the data.
        monospaced = min(_MONOSPACED_SHARE, 2 * families[True] / families.total())
        shares = {True: monospaced, False: 1 - monospaced}
        self._weights = {
            face: shares[face.monospaced]
            / families[face.monospaced]
            / styles[face.family]
            * (0.2 if face.slanted else 1)
            for face in faces
        }
        self._running_weights = list(accumulate(self._weights.values()))
        self._in_every_face = frozenset.intersection(*(face.characters for face in faces))

    def choose(self, text: str, rng: Random) -> Face:
        """A face with a glyph for every character of the text. There must be one."""
        if not (needed := set(text) - self._in_every_face):
            return rng.choices(self.faces, cum_weights=self._running_weights)[0]
        able = [face for face in self.faces if needed <= face.characters]
        return rng.choices(able, [self._weights[face] for face in able])[0]
