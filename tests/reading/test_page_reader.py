from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw

from edgeocr import PageReader, Reader
from edgeocr.data.samples import sample_pages
from edgeocr.errors import InputError
from edgeocr.text.metrics import score

PAGE, OTHER = sample_pages(2, seed=5)


@pytest.fixture(scope="module")
def reader():
    with PageReader() as opened:
        yield opened


def f1(reading, *pages):
    return score([reading.text], [" ".join(page.text for page in pages)], False).f1


def test_it_gives_the_lines_in_order_with_their_boxes(reader):
    reading = reader.read_one(PAGE.image)
    assert f1(reading, PAGE) > 95 and reading.fields == {}
    assert reading.text == "\n".join(line.text for line in reading.lines)
    for line, region in zip(reading.lines, PAGE.regions, strict=True):
        assert line.label == "text" and np.abs(np.subtract(line.box, region.points)).max() < 9


def test_skewed_small_and_long_pages_are_read(reader):
    page = Image.fromarray(PAGE.image)
    skewed = page.rotate(9, Image.Resampling.BICUBIC, expand=True, fillcolor=245)
    assert f1(reader.read_one(skewed), PAGE) > 90

    desk = Image.new("L", (2400, 2000), 245)
    desk.paste(page, (200, 900))
    desk.paste(Image.fromarray(OTHER.image), (1500, 100))
    assert f1(reader.read_one(desk), PAGE, OTHER) > 90

    roll = np.vstack([PAGE.image, OTHER.image] * 4)
    assert f1(reader.read_one(roll), *[PAGE, OTHER] * 4) > 95


def test_a_heading_does_not_hide_small_print(reader):
    desk = Image.new("L", (3500, 1200), 245)
    desk.paste(Image.fromarray(PAGE.image), (2500, 400))
    ImageDraw.Draw(desk).text((200, 100), "Market Street", 30, font_size=130)
    reading = reader.read_one(desk)
    assert reading.lines[0].text == "Market Street" and f1(reading, PAGE) > 85


def test_boxes_are_in_the_pixels_of_a_large_photo(reader):
    large = Image.fromarray(PAGE.image).resize([8 * side for side in PAGE.image.shape[::-1]])
    reading = reader.read_one(large)
    assert f1(reading, PAGE) > 90
    assert np.abs(np.divide(reading.lines[-1].box, 8) - PAGE.regions[-1].points).max() < 9


def test_blank_tiny_and_bad_pages_do_not_stop_the_rest(reader):
    odd = [np.full(shape, 255, np.uint8) for shape in ((900, 700), (1, 1), (2, 3000), (4000, 9))]
    readings = list(reader.read([*odd, b"junk", PAGE.image]))
    assert [each.text for each in readings[:5]] == [""] * 5
    assert [bool(each.error) for each in readings] == [False] * 3 + [True] * 2 + [False]
    assert "over 40 times as high" in readings[3].error and readings[5].lines


def test_threads_get_the_serial_results(reader):
    images = [PAGE.image, OTHER.image] * 4
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(reader.read_one, images)) == list(reader.read(images))


def test_the_two_kinds_of_bundle_cannot_be_mixed_up():
    with pytest.raises(InputError, match="finds the text on pages"):
        Reader("builtin-pages")
    with pytest.raises(InputError, match="reads lines"):
        PageReader("builtin", "builtin")
