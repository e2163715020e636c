import csv
import unicodedata
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.errors import InputError
from edgeocr.text.charset import (
    describe_characters,
    named_charset,
    read_charset,
    unknown_characters,
)

CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0\r\n\ufeff")


@given(
    st.lists(CHARACTERS | st.sampled_from(" \u2028\x85\u3000\x0c"), min_size=1),
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(0, 2),
)
def test_entries_keep_order_and_count(tmp_path, entries, bom, newline, final):
    path = tmp_path / "dict.txt"
    path.write_bytes((bom + newline.join(entries) + newline * final).encode())
    assert read_charset(path) == tuple(entries)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (" ab \n", (" ", "a", "b", " ")),
        ("a \nb\t\n  \n", ("a", "b", " ")),
        ("a\n \n   \n", ("a", " ")),
        ("<unk>\ne\u0301\n", ("<unk>", "é")),
        ("ee\u0301e\u0300", ("e", "é", "è")),
        ("ae\u0301", ("a", "e", "\u0301")),
    ],
)
def test_one_line_files_and_accents(tmp_path, content, expected):
    (tmp_path / "d.txt").write_bytes(content.encode())
    assert named_charset(str(tmp_path / "d.txt")) == expected


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_spreadsheets_quotes_are_not_part_of_an_entry(tmp_path, separator, quoting):
    entries = tuple('a", ;é')
    with (tmp_path / "d.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(entries)
    assert read_charset(tmp_path / "d.csv") == entries


@given(st.lists(st.sampled_from([b"\xff", *(each.encode() for each in 'aé\u0301", \t\r\n\0')])))
def test_any_content_gives_entries_or_an_input_error(tmp_path, pieces):
    (tmp_path / "d.txt").write_bytes(b"".join(pieces))
    try:
        entries = read_charset(tmp_path / "d.txt")
    except InputError as error:
        assert "d.txt" in str(error)
    else:
        assert entries and all(entry and "\n" not in entry for entry in entries)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\n", "is empty"), (b"a\n\nb", "line 2 is empty"), (b"a\n\xe9", "line 2: not UTF-8")],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "d.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_charset(tmp_path / "d.txt")


def test_named_charsets():
    ascii_, vietnamese = named_charset("ASCII"), named_charset("vietnamese")
    assert len(ascii_) == 95
    assert vietnamese[:95] == ascii_
    assert len(set(vietnamese)) == len(vietnamese) == 95 + 134
    assert set("ĐđỮựẴỹ") < set(vietnamese)


@pytest.mark.parametrize(
    "value", ["0123456789./-", "ABCDEF", "/\\.", "".join(map(chr, range(32, 700)))]
)
def test_characters_stand_for_themselves(value):
    assert named_charset(value) == tuple(value)


@pytest.mark.parametrize(
    "value", ["", "keys.txt", "dicts/en", "./x", "C:\\x", "vietnamse", "asciii"]
)
def test_mistyped_names_are_refused(value):
    with pytest.raises(InputError, match="neither a file"):
        named_charset(value)


def test_unknown_characters():
    labels = ["aB°", unicodedata.normalize("NFD", "é°"), "a\u00a0a "]
    assert unknown_characters(labels, "ab ", False) == {"°": 2, "B": 1, "é": 1}
    assert unknown_characters(labels, "AbÉ", True) == {"°": 2, " ": 1}
    assert not unknown_characters(["é"], "e\u0301", False)


def test_description_shows_invisible_characters_and_is_bounded():
    assert describe_characters(Counter("°°\u200b")) == "'°' (2), U+200B ZERO WIDTH SPACE (1)"
    many = describe_characters(Counter(map(chr, range(0x4E00, 0x5E00))))
    assert many.endswith("and 4,076 more")
    assert len(many) < 300
