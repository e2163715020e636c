import json
import pickle
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from edgeocr.builtin import bundle_path
from edgeocr.data.images import load_image
from edgeocr.data.lines import read_lines
from edgeocr.errors import InputError, UnavailableError

PAGE = np.random.default_rng(0).integers(0, 256, (40, 60), np.uint8)
PNG = cv2.imencode(".png", PAGE)[1].tobytes()
BOX = "5,10,45,10,45,20,5,20"


def summary(folder):
    return [(line.name.removeprefix(f"{folder}/"), line.text) for line in read_lines(folder)]


def test_images_alone_have_no_labels(write):
    notes = {"README.txt": "See 2.png", "dict.txt": "2\n10\n", "settings.json": '{"dpi": 300}'}
    assert summary(write("10.png", "2.png", files=notes)) == [("2.png", None), ("10.png", None)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.txt", ""),
        ("Annotations.json", "{"),
        ("export.json", ""),
        ("sheet.csv", "nonsense"),
        ("sheet.xlsx", "PK"),
        ("data.txt", "a\tHELLO"),
        ("data.txt", "a.png\tHELLO".encode("utf-16")),
        ("a.xml", "<page/>"),
        ("a.json", '{"shapes": []}'),
        ("other.gt.txt", "HELLO"),
        ("other.txt", f"{BOX},HELLO"),
    ],
)
def test_a_doubtful_file_never_passes_as_no_labels(write, name, content):
    with pytest.raises(InputError, match=name):
        read_lines(write("a.png", files={name: content}))


def test_several_label_files_are_named(write):
    folder = write("a.png", files={"train.txt": "a.png\tA", "val/labels.csv": "a.png,A"})
    with pytest.raises(InputError, match=r"several .*train\.txt, val/labels\.csv"):
        read_lines(folder)


def test_empty_and_missing_folders(tmp_path):
    with pytest.raises(InputError, match="holds no lines"):
        read_lines(tmp_path)
    with pytest.raises(InputError, match="gone: No such"):
        read_lines(tmp_path / "gone")


@pytest.mark.parametrize("suffix", [".gt.txt", ".txt", ".GT.TXT"])
def test_transcripts(write, suffix):
    labels = {"a": "\ufeffe\u0301\r\n", "b": '"B"', "c.1": "", "d.png": "D"}
    images = ["a.tif", "b.bin.png", "c.1.bin.png", "c.1.nrm.png", "d.png"]
    folder = write(*images, files={name + suffix: text for name, text in labels.items()})
    expected = [("a.tif", "é"), ("b.bin.png", '"B"'), ("c.1.nrm.png", ""), ("d.png", "D")]
    assert summary(folder) == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"b.png": "", "c.png": ""}, r"b\.png has no label .*1 more"),
        ({"b.gt.txt": "B", "c.gt.txt": "C"}, r"b\.gt\.txt: there is no image .*1 more"),
        ({"other/a.gt.txt": "B"}, "both .* are named after"),
        ({"a.jpg": ""}, "could belong"),
        ({"a.gt.txt": "A\nB"}, "line 2: .*one line"),
        ({"labels.txt": "a.png\tB"}, "several"),
    ],
)
def test_transcript_faults(write, files, message):
    with pytest.raises(InputError, match=message):
        read_lines(write("a.png", files={"a.gt.txt": "A", **files}))


@pytest.mark.parametrize(
    ("image", "labels", "content"),
    [
        ("p.png", "p.txt", f"{BOX},1,50\n{BOX},***\n"),
        ("p.png", "gt_p.txt", f"\ufeff{BOX},###\r\n\r\n{BOX},1,50\r\n"),
        ("img/p.png", "gt/p.csv", f'x1,y1\n{BOX},"1,50"'),
        ("p.png", "gt/p.txt", f"{BOX},Latin,1,50\n{BOX},None,###"),
        (
            "images/p.png",
            "annotations/p.json",
            json.dumps(
                {"form": [{"words": [{"box": [5, 10, 45, 20], "text": t} for t in ("", "1,50")]}]}
            ),
        ),
    ],
)
def test_boxes_are_cropped_from_their_page(write, image, labels, content):
    folder = write(files={image: PNG, labels: content})
    [line] = pickle.loads(pickle.dumps(read_lines(folder)))
    assert (line.text, line.page) == ("1,50", str(folder / image))
    assert_array_equal(load_image(line.image, "grey"), PAGE[10:20, 5:45])


def test_turned_overhanging_and_outlying_boxes(write):
    rows = ["20,5,20,35,10,35,10,5,A", "-3,30,70,30,70,45,-3,45,B", "70,0,80,0,80,9,70,9,C"]
    folder = write(files={"p.png": PNG, "p.txt": "\n".join(rows)})
    turned, overhanging, outlying = (line.image for line in read_lines(folder / "p.txt"))
    assert_array_equal(load_image(turned, "grey"), np.rot90(PAGE[5:35, 10:20]))
    assert_array_equal(load_image(overhanging, "grey"), PAGE[30:])
    with pytest.raises(InputError, match=r"p\.png: it lies outside"):
        load_image(outlying, "grey")


@pytest.mark.parametrize("row", ["1,2,3,4,A", "5,5,5,5,5,5,5,5,A", "words"])
def test_bad_boxes(write, row):
    with pytest.raises(InputError, match=r"p\.txt, line 2"):
        read_lines(write("p.png", files={"p.txt": f"{BOX},A\n{row}"}))


def database(folder, changes=()):
    lmdb = pytest.importorskip("lmdb")
    records = {"num-samples": b"1", "image-000000001": PNG, "label-000000001": "é".encode()}
    with lmdb.open(str(folder)) as environment, environment.begin(write=True) as transaction:
        for key, value in {**records, **dict(changes)}.items():
            if value is not None:
                transaction.put(key.encode(), value)
    return folder


def test_lmdb_can_be_read_twice_and_sent_to_workers(tmp_path):
    [first] = read_lines(database(tmp_path))
    [second] = pickle.loads(pickle.dumps(read_lines(tmp_path / "data.mdb")))
    assert first == second
    assert first.text == "é"
    assert_array_equal(load_image(second.image, "grey"), PAGE)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"num-samples": None}, "num-samples"),
        ({"num-samples": b"2"}, "label-000000002"),
        ({"image-000000001": None}, "no image-000000001"),
        ({"label-000000001": b"\xe9"}, "not UTF-8"),
    ],
)
def test_lmdb_faults(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_lines(database(tmp_path, changes))


@pytest.mark.parametrize("keep", [0, 100, 8192, -4096])
def test_truncated_lmdb(tmp_path, keep):
    file = database(tmp_path) / "data.mdb"
    file.write_bytes(file.read_bytes()[:keep])
    with pytest.raises(InputError, match=r"data\.mdb"):
        read_lines(tmp_path)


def test_lmdb_names_its_extra(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "lmdb", None)
    with pytest.raises(UnavailableError, match=r"\[lmdb\]"):
        read_lines(write("data.mdb"))


@pytest.mark.parametrize(
    ("path", "count", "first"),
    [
        ("formats/easyocr/en_val", 11, "Fukushima"),
        ("formats/icdar2015", 6, "Genaxis Theatre"),
        *(
            (f"formats/mmocr/{name}", 10, "GRAND")
            for name in (
                "imgs.lmdb",
                "label.lmdb",
                "labels.json",
                "old_label.jsonl",
                "old_label.txt",
            )
        ),
        ("funsd/testing_data", 4171, "TO:"),
        ("sroie-pages/test", 2943, "FIVE STAR CASH & CARRY"),
        ("sroie-lines/val", 3343, "TAN CHAY YEE"),
    ],
)
def test_files_written_by_other_tools(real_data, path, count, first):
    if path.endswith(".lmdb"):
        pytest.importorskip("lmdb")
    lines = read_lines(real_data / path)
    assert (len(lines), lines[0].text) == (count, first)
    assert load_image(lines[-1].image, "grey").std() > 5


def test_a_bundle_and_its_report_inside_the_data_are_not_data(tmp_path):
    Image.new("L", (40, 10)).save(tmp_path / "line.png")
    shutil.copytree(bundle_path("builtin"), tmp_path / "build/model")
    (tmp_path / "build/model.report.json").write_text('{"changes": [{"line": "line.png"}]}')
    assert [(Path(line.name).name, line.text) for line in read_lines(tmp_path)] == [
        ("line.png", None)
    ]
