import csv
import io
import json
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.data.lines import MAX_LABEL_LENGTH, read_lines
from edgeocr.errors import InputError

LABELS = [
    "007",
    "NA",
    "1,50",
    '"OPEN',
    '3" NAIL 7"',
    '"quoted"',
    "a;b,",
    "Hoá đơn",
    "",
    "see x.jpg",
]
ROWS = [(f"p/{number}.jpg", label) for number, label in enumerate(LABELS)]
NAMES = [name for name, _ in ROWS]


def plain(separator, rows=ROWS):
    return "".join(separator.join(row) + "\n" for row in rows)


def table(rows, **options):
    file = io.StringIO()
    csv.writer(file, **options).writerows(rows)
    return file.getvalue()


def texts(path):
    return [line.text for line in read_lines(path)]


HEADED = [("File Name", "Text"), *ROWS]
FILES = {
    "tabs.txt": plain("\t"),
    "spaces.txt": plain(" "),
    "windows.txt": "\ufeff" + plain("\t").replace("\n", "\r\n\r\n").replace("p/", ".\\p\\"),
    "macos.txt": unicodedata.normalize("NFD", plain("\t")),
    "other-case.TXT": plain("\t").replace("p/", "P/").replace(".jpg\t", ".JPG\t"),
    "excel.txt": table(HEADED, delimiter="\t"),
    "all-quoted.tsv": table(HEADED, delimiter="\t", quoting=csv.QUOTE_ALL),
    "header.csv": table(HEADED),
    "no-header.csv": table(ROWS),
    "unknown-header.csv": table([("Ảnh", "Nhãn"), *ROWS]),
    "semicolons.csv": "sep=;\n" + table(HEADED, delimiter=";"),
    "title.csv": table([("Batch 7, May", ""), ("", ""), *HEADED, ("", "")]),
    "padded.csv": table([("", *row, "") for row in HEADED]),
    "swapped.csv": table([row[::-1] for row in ROWS]),
    "more-columns.csv": table([("id", *row[::-1], "note") for row in HEADED]),
    "unquoted.csv": "filename,words\n" + plain(","),
    "unquoted-no-header.csv": plain(","),
    "doctr.json": json.dumps(dict(ROWS)),
    "records.json": json.dumps([{"Image": name, "Label": text} for name, text in ROWS], indent=1),
    "mmocr.json": json.dumps(
        {"data_list": [{"img_path": name, "instances": [{"text": text}]} for name, text in ROWS]}
    ),
    "metadata.jsonl": "\n".join(json.dumps({"file_name": n, "text": t}) for n, t in ROWS),
    "json-lines.txt": "\r\n\r\n".join(json.dumps({"filename": n, "text": t}) for n, t in ROWS),
}


@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_same_lines(write, name):
    folder = write(*NAMES, files={name: FILES[name]})
    expected = [(str(folder / image), text, str(folder / "p")) for image, text in ROWS]
    for path in (folder, folder / name):
        assert [(line.name, line.text, line.page) for line in read_lines(path)] == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('a.jpg\t"YES"\nb.jpg\t"NO"', ['"YES"', '"NO"']),
        ('a.jpg\t"Hi, you"\nb.jpg\t1,50', ['"Hi, you"', "1,50"]),
        ('a.jpg\t"1,50"\nb.jpg\tNO', ["1,50", "NO"]),
        ('a.jpg,"OPEN\nb.jpg,7"', ['"OPEN', '7"']),
        ('a.jpg,"two\nlines"\nb.jpg,NO', ["two lines", "NO"]),
        ("a.jpg\t NO\u00a0BREAK ", ["NO BREAK"]),
        ("a.jpg\tm² น\u0e33", ["m² น\u0e33"]),
        ("filename,words\na.jpg,ROAD,", ["ROAD,"]),
        ("file,text\na.jpg,A\nfile,text\nb.jpg,B", ["A", "B"]),
        ('{"a.jpg": 1.50, "b.jpg": 7}', ["1.50", "7"]),
    ],
)
def test_close_calls(write, content, expected):
    assert texts(write("a.jpg", "b.jpg", files={"labels.txt": content})) == expected


LABEL = st.text('ab1 ,;"\\é', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(LABEL, min_size=1, max_size=4), st.sampled_from(",;\t"), st.sampled_from([0, 1]))
def test_what_a_csv_writer_wrote_comes_back(write, labels, separator, quoting):
    rows = [("file", "text"), *(("a.jpg", label) for label in labels)]
    content = table(rows, delimiter=separator, quoting=quoting)
    assert texts(write("a.jpg", files={"labels.csv": content})) == labels


PIECES = [
    "a.jpg",
    "text",
    "file",
    '"text":',
    '"a.jpg"',
    '"instances":',
    "null",
    *'\t,; "\n{}[]:1\0',
]


@given(st.lists(st.sampled_from(PIECES)), st.sampled_from(["labels.csv", "labels.json", "a.txt"]))
def test_any_content_gives_lines_or_an_input_error(write, pieces, name):
    path = write("a.jpg", files={name: "".join(pieces)}) / name
    try:
        lines = read_lines(path)
    except InputError as error:
        assert name in str(error)
    else:
        assert {Path(line.name).name for line in lines} == {"a.jpg"}


KEYS = st.sampled_from(["a.jpg", "file", "text", "instances", "data_list", "bbox"])
DOCUMENTS = st.recursive(
    st.sampled_from(["a.jpg", "", "A", "\0/a.jpg", "\ud800/a.jpg", "a" * 300, None, 1.5, True]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)
RECORDS = st.fixed_dictionaries({"file": DOCUMENTS, "text": st.just("A") | DOCUMENTS})


@given(st.lists(RECORDS | DOCUMENTS, min_size=1, max_size=2))
def test_any_json_gives_lines_or_an_input_error(write, documents):
    folder = write("a.jpg", files={"labels.json": "\n".join(map(json.dumps, documents))})
    try:
        lines = read_lines(folder)
    except InputError as error:
        assert "labels.json" in str(error)
    else:
        assert all(Path(line.name).name == "a.jpg" and line.text is not None for line in lines)


FAULTS = [
    ("x.jpg\tA\na.jpg\tA\ny.jpg\tB\nz.jpg\tC", r"line 1: .*x\.jpg.*2 more missing"),
    ("a.jpg\tA\n\na.jpg\n", "line 3: expected"),
    ("a.jpq\tA\na.jpg\tA\n", "line 1: expected"),
    ("a.jpg\na.jpg\n", "line 1: expected"),
    ("a.jpg\tA\na.jpg\tB\tC", "line 2: more than two columns"),
    ("a.jpg,A,0.9\na.jpg,B,0.8", "line 1: more than two columns"),
    ("file;text\na.jpg;A;B", "line 2: too many cells"),
    ("file,text,label\na.jpg,A,B", "both 'text' and 'label'"),
    ('a.jpg,"1,50"\na.jpg,"OPEN', "line 2: a quote"),
    ("file,text\n", "no row names an image"),
    ("\n", "holds no labels"),
    ("a.jpg\t" + "x" * (MAX_LABEL_LENGTH + 1), "line 1: .*limit of 2,000"),
    ("a.jpg\tA\na.jpg\tcafé".encode("cp1252"), "line 2: not UTF-8"),
    ("a.jpg\tA".encode("utf-16"), "not UTF-8"),
    ('a.jpg\t[{"transcription": "A", "points": []}]', "detection"),
    ('{"file": "a.jpg", "text": "A"}\n{"file": ', "line 2: not valid JSON"),
    ('{"a.jpg": "A", "a.jpg": "B"}', "given twice"),
    ('{"a.jpg": null}', "entry 1: .*strings"),
    ('{"a.jpg": "\\ud800"}', "surrogate"),
    ('[{"file": "a.jpg"}]', "entry 1: expected one key"),
    ('{"a.jpg":' + "[" * 100_000, "nested too deeply"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_faults_name_the_file_and_line(write, content, message):
    with pytest.raises(InputError, match=rf"labels\.txt.*{message}"):
        read_lines(write("a.jpg", files={"labels.txt": content}))


@pytest.mark.parametrize(
    ("label_file", "listed", "image"),
    [
        ("labels.txt", "a.jpg", "images/a.jpg"),
        ("train.txt", "a.jpg", "train/a.jpg"),
        ("data/rec/gt.txt", "data/rec/a.jpg", "data/rec/a.jpg"),
        ("labels.txt", "é b,c.jpg", "e\u0301 b,c.jpg"),
    ],
)
def test_where_images_are_found(write, label_file, listed, image):
    folder = write(image, files={label_file: f"{listed}\tA"})
    assert Path(read_lines(folder / label_file)[0].name).samefile(folder / image)


def test_an_empty_column_is_refused(write):
    with pytest.raises(InputError, match="every label is empty"):
        read_lines(write("a.jpg", files={"labels.csv": "file,text\na.jpg,"}))


def test_relative_and_absolute_paths(write, monkeypatch):
    folder = write("a.jpg")
    monkeypatch.chdir(write(files={"labels.txt": f"a.jpg\tA\n{folder}/a.jpg\tB"}))
    assert [line.name for line in read_lines(Path())] == ["a.jpg", str(folder / "a.jpg")]
