import io
import string
from pathlib import Path
from random import Random

import numpy as np
import pytest
from fontTools.ttLib import TTFont
from PIL import Image, features

from edgeocr.errors import InputError
from edgeocr.training.synthetic.fonts import FontShelf, bundled_face, named_faces
from edgeocr.training.synthetic.phrases import ASCII
from edgeocr.training.synthetic.thai import Thai
from edgeocr.training.synthetic.typeset import typeset
from edgeocr.training.synthetic.wear import worn_jpeg


def save_font(path, change=lambda font: None):
    font = TTFont(io.BytesIO(bundled_face("").source))
    change(font)
    font.save(path)
    return path


def remapped(drawn_as):
    def change(font):
        for table in font["cmap"].tables:
            for character, other in drawn_as.items():
                glyph = table.cmap[ord(other)] if other else None
                table.cmap.pop(ord(character), None)
                table.cmap.update({ord(character): glyph} if glyph else {})

    return change


def named_symbols(font):
    for record in font["name"].names:
        record.string = "Useful Symbols"


def hairline(font):
    font["OS/2"].usWeightClass = 100


@pytest.mark.parametrize(
    "change, cause",
    [
        (remapped({letter: letter.upper() for letter in string.ascii_lowercase}), "lower-case"),
        (remapped({"~": None}), "lacks or misplaces '~'"),
        (named_symbols, "symbol font"),
        (hairline, "too thin"),
    ],
)
def test_an_unsuitable_font_is_refused_by_name_and_passed_over_in_a_folder(tmp_path, change, cause):
    bad, good = save_font(tmp_path / "bad.ttf", change), save_font(tmp_path / "good.TTF")
    with pytest.raises(InputError, match=cause):
        named_faces([bad], ASCII)
    assert [face.source.name for face in named_faces([tmp_path, good], ASCII)] == ["good.TTF"]


@pytest.mark.parametrize(
    "name, cause", [("cut.ttf", "damaged"), ("absent.ttf", "no such"), (".", "no .ttf")]
)
def test_refuses_what_is_not_a_font(tmp_path, name, cause):
    (tmp_path / "cut.ttf").write_bytes(bundled_face("").source[:500])
    with pytest.raises(InputError, match=cause):
        named_faces([tmp_path / name], ASCII)


@pytest.mark.parametrize("name", ["tlwg/TlwgMono.ttf", "freefont/FreeSerifItalic.ttf"])
def test_refuses_fonts_that_misplace_thai_marks(name):
    path = Path("/usr/share/fonts/truetype", name)
    if not path.exists() or not features.check("raqm"):
        pytest.skip(f"needs {path} and Pillow's raqm layout")
    assert named_faces([path], ASCII)
    with pytest.raises(InputError, match="misplaces"):
        named_faces([path], Thai.alphabet)


def test_a_line_gets_a_font_with_all_its_glyphs(tmp_path):
    save_font(tmp_path / "partial.ttf", remapped({"~": None}))
    save_font(tmp_path / "whole.ttf")
    shelf = FontShelf(named_faces([tmp_path], ""))

    def chosen(text):
        return {shelf.choose(text, Random(seed)).source.stem for seed in range(20)}

    assert chosen("a~") == {"whole"}
    assert chosen("a") == {"partial", "whole"}


def test_a_blank_glyph_is_never_labelled(tmp_path):
    [face] = named_faces([save_font(tmp_path / "blank.ttf", remapped({"~": " "}))], ASCII)
    assert typeset("a~", face, Random(0)) is None
    assert typeset("a", face, Random(0)).any()


@pytest.mark.parametrize("text", [".", "'", "_", "|"])
def test_the_smallest_marks_survive_wear(text):
    face = bundled_face(ASCII)
    for seed in range(100):
        rng = Random(seed)
        image = Image.open(io.BytesIO(worn_jpeg(typeset(text, face, rng), text, rng)))
        assert np.ptp(np.asarray(image)) > 25
