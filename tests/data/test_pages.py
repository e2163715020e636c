import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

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


VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(["rectangle", "polygon", "", "a"]),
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
