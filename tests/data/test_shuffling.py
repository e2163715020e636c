from itertools import groupby

import numpy as np
import pytest
from PIL import Image

from edgeocr.data import crops
from edgeocr.data.lines import Line
from edgeocr.data.shuffling import drawn_at_random, shuffled_by_file


@pytest.fixture
def lines(tmp_path):
    pages = [str(tmp_path / f"{number}.png") for number in range(10)]
    for number, page in enumerate(pages):
        Image.fromarray(np.full((20, 20), number, np.uint8)).save(page)
    return [
        Line(f"{number} {row}", crops.Crop(page, crops.rectangle(0, row, 20, row + 1)), "a", page)
        for number, page in enumerate(pages)
        for row in range(20)
    ]


def test_crops_drawn_at_random_decode_each_page_once(lines):
    before = crops._page.cache_info().misses
    drawn = list(drawn_at_random(lines, 0, len(lines)))
    assert crops._page.cache_info().misses - before == 10
    assert len({line.page for line in drawn[:20]}) > 5
    assert sorted(line.name for line in drawn) == sorted(line.name for line in lines)
    assert all((line.image == int(line.name[0])).all() for line in drawn)


def test_a_shuffle_keeps_the_crops_of_a_page_together_and_mixes_other_lines(lines):
    shuffled = shuffled_by_file(lines, 0)
    assert shuffled != lines and set(shuffled) == set(lines)
    assert len([*groupby(line.page for line in shuffled)]) == 10
    files = [Line(line.name, line.name, "a", line.page) for line in lines]
    assert len([*groupby(line.page for line in shuffled_by_file(files, 0))]) > 100
