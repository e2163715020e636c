import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.data.formats.entry import Region, box_points
from edgeocr.pages.boxes import Box, find_boxes
from edgeocr.pages.fields import fields_of
from edgeocr.pages.masks import count_cells, mean_iou, paint, weighted_iou
from edgeocr.pages.order import rows_of
from edgeocr.text.spec import PageLayout, Spec


def spec_of(*classes, holds_lines=True):
    layout = PageLayout(holds_lines=holds_lines)
    return Spec(task="page", charset=classes, height=512, widths=(512, 1024), layout=layout)


def mask_of(boxes, spec):
    regions = [Region("", box.label, tuple(box.corners())) for box in boxes]
    return paint(regions, 4, (1024, 1024), spec)[2::4, 2::4].copy()


@given(st.floats(70, 200), st.floats(8, 16), st.floats(-0.3, 0.3), st.booleans())
def test_a_painted_region_is_found_again(width, height, angle, holds_lines):
    spec, box = spec_of("a", "b", holds_lines=holds_lines), Box(128, 120, width, height, angle, "b")
    (found,) = find_boxes(mask_of([box], spec), spec)
    assert found.label == "b"
    assert np.abs(np.subtract(found.corners(), box.corners())).max() < 2.5


@pytest.mark.parametrize("holds_lines", [True, False])
def test_regions_that_touch_stay_apart_and_specks_are_dropped(holds_lines):
    spec = spec_of("text", holds_lines=holds_lines)
    boxes = [Box(x, y, 80, 12, 0, "text") for y in (50, 62, 74) for x in (60, 140)]
    mask = mask_of(boxes, spec)
    mask[200:202, 200:202] = 1
    found = find_boxes(mask, spec)
    assert np.allclose(sorted(box[:2] for box in found), sorted(box[:2] for box in boxes), atol=1)


def test_iou_counts_rims_with_their_class_and_skips_the_illegible():
    spec = spec_of("a", "b")
    true = np.array([[0, 0, 0, 0, 1, 3, 255, 255]], np.uint8)
    found = np.array([[0, 0, 0, 1, 3, 0, 2, 1]], np.uint8)
    totals = count_cells(found, true, spec)
    assert mean_iou(totals) == pytest.approx((60 + 100 / 3) / 2)
    assert weighted_iou(totals) == pytest.approx((4 * 60 + 2 * 100 / 3) / 6)


def test_illegible_regions_do_not_hide_legible_ones():
    regions = [
        Region("", "text", box_points(10, 10, 60, 30)),
        Region("", "text", box_points(40, 15, 80, 25), legible=False),
    ]
    assert paint(regions, 1, (100, 40), spec_of("text"))[20, [5, 45, 70]].tolist() == [0, 1, 255]


@given(st.floats(-0.25, 0.25), st.permutations(range(12)))
def test_reading_order_survives_skew(skew, shuffled):
    page = Box(0, 0, 0, 0, skew, "text")
    places = [(200 * (number % 3), 22 * (number // 3) + number % 2) for number in shuffled]
    boxes = [Box(*page.point(*place), 150, 20, skew, "text") for place in places]
    rows = [[shuffled[index] for index in row] for row in rows_of(boxes)]
    assert rows == [[0, 1, 2], [3, 4, 5], [6, 7, 8], [9, 10, 11]]


def test_fields_come_from_full_labels_and_from_reduced_ones():
    def regions(value_label):
        return [
            (Box(50, 10, 80, 20, 0, "name_key"), "Name:"),
            (Box(200, 12, 150, 20, 0, value_label("name")), "An"),
            (Box(400, 10, 80, 20, 0, "key:city"), "City:"),
            (Box(420, 36, 120, 20, 0, value_label("city")), "Hue"),
        ]

    keys, wanted = ("name_key", "key:city", "date_key"), {"name": "An", "city": "Hue", "date": ""}
    assert fields_of(regions("{}_value".format), (*keys, "name_value", "city_value")) == wanted
    assert fields_of(regions(lambda _: "value"), (*keys, "value")) == wanted
    assert fields_of([(Box(0, 0, 9, 9, math.pi, "text"), "a")], ("text",)) == {}


def test_a_tall_value_finds_its_key_and_one_with_no_key_takes_no_others():
    regions = [
        (Box(50, 10, 80, 20, 0, "name_key"), ""),
        (Box(50, 90, 80, 20, 0, "address_key"), ""),
        (Box(200, 90, 150, 90, 0, "value"), "1 Street"),
        (Box(200, 200, 150, 20, 0, "value"), "555"),
    ]
    fields = fields_of(regions, ("name_key", "address_key", "value"))
    assert fields == {"name": "", "address": "1 Street", "value": "555"}


def test_print_of_two_sizes_on_one_baseline_is_one_row():
    assert rows_of([Box(50, 30, 80, 20, 0, "text"), Box(200, 22, 90, 36, 0, "text")]) == [[0, 1]]
