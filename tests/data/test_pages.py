import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from edgeocr.data.lines import read_lines
from edgeocr.data.pages import load_annotated, read_pages
from edgeocr.errors import InputError

CORNERS = ((1, 2), (30, 2), (30, 12), (1, 12))
RECTANGLE = {"label": "Name_Value", "points": [[1, 2], [30, 12]], "shape_type": "rectangle"}
FIELD = {"box": [1, 2, 30, 12], "label": "answer", "words": [{"box": [1, 2, 9, 9], "text": "An"}]}


def folder_with(folder, name, content):
    Image.new("L", (40, 20)).save(folder / "page.png")
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    (folder / name).write_text(text.replace("\n", "\r\n"), "utf-8-sig", newline="")
    return folder


@pytest.mark.parametrize(
    ("name", "content", "label", "is_line"),
    [
        ("page.json", {"shapes": [RECTANGLE | {"description": "An"}]}, "name_value", False),
        ("PAGE.JSON", {"form": [FIELD]}, "answer", False),
        ("gt_page.txt", "\n1,2,30,2,30,12,1,12,An\n\n", "text", True),
    ],
)
def test_each_format_gives_the_same_region(tmp_path, name, content, label, is_line):
    (page,) = read_pages(folder_with(tmp_path, name, content))
    (region,) = page.regions
    assert (page.text, region.label, region.points, region.is_line) == (
        "An",
        label,
        CORNERS,
        is_line,
    )


def test_illegible_boxes_are_kept_but_say_nothing(tmp_path):
    (page,) = read_pages(
        folder_with(tmp_path, "page.txt", "1,2,3,2,3,4,1,4,***\n1,2,3,2,3,4,1,4,a,b")
    )
    assert page.text == "a,b" and [region.legible for region in page.regions] == [False, True]


def test_a_page_without_text_or_without_regions_says_so(tmp_path):
    (page,) = read_pages(folder_with(tmp_path, "notes.json", {"about": "these pages"}))
    assert (page.text, page.regions) == (None, None)
    (page,) = read_pages(folder_with(tmp_path, "page.json", {"shapes": [RECTANGLE]}))
    assert page.text is None and page.regions
    Image.new("L", (40, 20)).save(tmp_path / "other.png")
    with pytest.raises(InputError, match=r"other\.png has no annotation file like page\.json"):
        read_pages(tmp_path)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ({"shapes": [RECTANGLE | {"shape_type": "circle"}]}, "shape 1: it is a circle"),
        ({"shapes": [RECTANGLE, RECTANGLE | {"points": [[1, 2]]}]}, "shape 2: its points"),
        ({"shapes": [RECTANGLE | {"label": " "}]}, "no label"),
        ({"boxes": []}, "not a LabelMe or FUNSD annotation"),
        ('{"shapes": [', "page.json"),
    ],
)
def test_a_bad_annotation_is_refused_by_name(tmp_path, content, reason):
    with pytest.raises(InputError, match=reason):
        read_pages(folder_with(tmp_path, "page.json", content))


def test_a_transcript_or_a_resized_image_is_not_taken_for_an_annotated_page(tmp_path):
    with pytest.raises(InputError, match="expected x1,y1"):
        read_pages(folder_with(tmp_path, "page.txt", "ACME LTD\nTotal 5.00"))
    (tmp_path / "page.txt").unlink()
    content = {"shapes": [RECTANGLE], "imageWidth": 80, "imageHeight": 40}
    (page,) = read_pages(folder_with(tmp_path, "page.json", content))
    with pytest.raises(InputError, match="annotated at another size"):
        load_annotated(page, "grey")


ROWS = ["1,2,1300,2,1300,12,1,12,NO 5, JALAN", "1,2,3,2,3,4,1,4,007", "1,2,3,2,3,4,1,4,1,50"]


@pytest.mark.parametrize(
    "content",
    [
        "Batch 7, May 2024\nx1,y1,x2,y2,x3,y3,x4,y4,text\n" + "\n".join(ROWS),
        "".join(f"{row},\n" for row in ROWS),
        f"{ROWS[0]}\n{ROWS[1]},\n{ROWS[2]}\n,,,,,,,,,",
        "\n".join(ROWS).replace("1300", "1.300000e+03"),
        "\n".join(ROWS).replace("1300", '"1300.25"'),
        "\n".join(row.replace(",", ";", 8) + ";" for row in ROWS),
    ],
)
def test_boxes_as_spreadsheets_and_scripts_save_them(tmp_path, content):
    (page,) = read_pages(folder_with(tmp_path, "page.csv", content))
    assert [region.text for region in page.regions] == ["NO 5, JALAN", "007", "1,50"]
    assert page.regions[0].points == ((1, 2), (1300, 2), (1300, 12), (1, 12))


def test_a_comma_that_ends_one_text_is_kept(tmp_path):
    (page,) = read_pages(folder_with(tmp_path, "page.txt", "\n".join(ROWS) + ","))
    assert page.regions[-1].text == "1,50,"


@pytest.mark.parametrize(
    "row",
    [
        *(f"{cell},2,3,2,3,4,1,4,A" for cell in ("", "NaN", "#REF!", "ca. 1", "999999e5")),
        "a;b,a;b,3,2,3,4,1,4,A",
        '1,2,"1,300",2,"1,300",4,1,4,A',
        "1;2;1.300;2;1.300;4;1;4;A",
    ],
)
def test_a_doubtful_first_box_is_neither_dropped_nor_misread(tmp_path, row):
    with pytest.raises(InputError, match=r"page\.csv, line 1"):
        read_pages(folder_with(tmp_path, "page.csv", f"{row}\n{ROWS[1]}"))


@pytest.mark.parametrize(
    ("name", "content"),
    [("page.txt", "1,2,3,2,3,4,1,4,é"), ("page.json", '{"shapes": [{"label": "é"}]}')],
)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_annotation_that_is_not_utf_8_says_so(tmp_path, name, content, encoding):
    (folder_with(tmp_path, name, "") / name).write_text(content, encoding)
    with pytest.raises(InputError, match=rf"{name}.*not UTF-8"):
        read_pages(tmp_path)


def test_a_class_has_one_name_however_it_was_typed(tmp_path):
    shapes = [RECTANGLE | {"label": label} for label in ("họ tên", " Ho\u0323\u00a0te\u0302n")]
    (page,) = read_pages(folder_with(tmp_path, "page.json", {"shapes": shapes}))
    assert [region.label for region in page.regions] == ["họ tên"] * 2


VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(["rectangle", "", "a", "\ud800"]),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from([*RECTANGLE, "description"]), VALUES))
def test_any_shape_is_read_or_refused(tmp_path_factory, changes):
    folder = folder_with(
        tmp_path_factory.mktemp("p"), "page.json", {"shapes": [RECTANGLE | changes]}
    )
    try:
        (page,) = read_pages(folder)
    except InputError as error:
        assert "page.json" in str(error)
    else:
        assert len(page.regions[0].points) >= 3


def read_or_refused(folder, name):
    """What the annotation gives as regions of a page, and as lines."""
    found = []
    for read in (lambda: read_pages(folder)[0].regions, lambda: read_lines(folder / name)):
        try:
            found.append(read())
        except InputError as error:
            assert name in str(error)
            found.append(None)
    return found


BOXES = st.lists(st.integers(-5, 50) | VALUES, min_size=4, max_size=4)
WORDS = st.fixed_dictionaries({"box": BOXES | VALUES, "text": st.text(max_size=3) | VALUES})


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from([*FIELD]), BOXES | VALUES | st.lists(WORDS, max_size=2)))
def test_any_form_is_read_or_refused(tmp_path, changes):
    folder = folder_with(tmp_path, "page.json", {"form": [FIELD | changes]})
    regions, lines = read_or_refused(folder, "page.json")
    assert all(abs(x) + abs(y) < 2e6 for region in regions or () for x, y in region.points)
    assert all(line.text and len(line.image.corners) == 4 for line in lines or ())


CELLS = st.sampled_from(
    ["", " 7", '"7"', '"7', "-1", "7.5", "1e9", "nan", "\u0667", "###", "a;b", "\t"]
)


@settings(max_examples=60)
@given(st.lists(st.dictionaries(st.integers(0, 8), CELLS, max_size=2), min_size=1, max_size=4))
def test_any_rows_of_boxes_are_all_read_or_refused(tmp_path, damage):
    cells = dict(enumerate(ROWS[1].split(",")))
    content = "\n".join(",".join((cells | changes).values()) for changes in damage)
    regions, _ = read_or_refused(folder_with(tmp_path, "page.txt", content), "page.txt")
    assert regions is None or len(regions) == len(damage)
