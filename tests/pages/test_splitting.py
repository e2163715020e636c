import math

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from edgeocr import Reader
from edgeocr.pages.boxes import Box
from edgeocr.pages.splitting import split_lines

TEXTS = ("gypsy quay", "Thank the baker", "paying by cheque")


def block(texts, pitch, degrees=0):
    page = Image.new("L", (420, 240), 235)
    for number, text in enumerate(texts):
        ImageDraw.Draw(page).text((60, 60 + number * pitch), text, 20, ImageFont.load_default(30))
    turned = page.rotate(-degrees, Image.Resampling.BICUBIC, fillcolor=235)
    return np.array(turned)


def dark(image):
    return int((image < 128).sum())


@pytest.mark.parametrize(("degrees", "known"), [(0, 0), (8, 8), (2, 0)])
def test_tightly_set_lines_come_apart_straight_and_readable(degrees, known):
    region = Box(210, 120, 320, 130, math.radians(known), "value")
    lines = split_lines(block(TEXTS, 30, degrees), region)
    assert [math.degrees(box.angle) for box, _ in lines] == pytest.approx([degrees] * 3, abs=0.8)
    with Reader("builtin") as reader:
        texts = [each.text for each in reader.read([image for _, image in lines])]
    assert [text.replace(" ", "") for text in texts] == [text.replace(" ", "") for text in TEXTS]


def test_descenders_and_stacked_tone_marks_stay_with_their_own_line():
    upper, lower = block(["g    y    p    j"], 0), block(["", "   E    E    E"], 35)
    for left in (80, 120, 160):  # A circumflex and a tone, level with the descenders above.
        lower[97:100, left : left + 9] = lower[91:94, left + 4 : left + 9] = 20
    assert ((upper < 128).any(1) & (lower < 128).any(1)).any()
    lines = split_lines(np.minimum(upper, lower), Box(160, 100, 220, 80, 0, "value"))
    assert [dark(image) for _, image in lines] == [dark(upper), dark(lower)]


def test_a_rule_and_a_neighbours_edge_are_not_lines():
    page = block(["Thank the baker", "Thank the baker"], 38)
    page[93:95] = 20
    assert len(split_lines(page, Box(170, 80, 240, 36, 0, "value"))) == 1


def test_bare_paper_has_no_lines():
    noise = np.random.default_rng(0).integers(225, 240, (100, 200), dtype=np.uint8)
    assert split_lines(noise, Box(100, 50, 150, 40, 0, "value")) == []


@pytest.mark.parametrize("short", ["12", "4B", "USA"])
def test_a_short_line_is_not_lost_in_a_long_one(short):
    lines = split_lines(block(["Thank the baker again", short], 33), Box(210, 96, 320, 76, 0, "v"))
    assert [dark(image) for _, image in lines][1:] == [dark(block([short], 0))]


def test_a_region_drawn_round_its_printed_frame_is_split_all_the_same():
    page = Image.fromarray(block(TEXTS[:2], 38))
    ImageDraw.Draw(page).rectangle((48, 50, 300, 146), outline=20, width=2)
    lines = split_lines(np.array(page), Box(174, 98, 262, 106, 0, "value"))
    assert [dark(image) for _, image in lines] == [dark(block([text], 0)) for text in TEXTS[:2]]
