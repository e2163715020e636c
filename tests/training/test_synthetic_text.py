import re
import unicodedata
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.training.synthetic.corpus import LONGEST_LINE, wrap
from edgeocr.training.synthetic.materials import LANGUAGES
from edgeocr.training.synthetic.typeset import needs_shaping


def lines_of(book):
    return [book.line(index, Random(index)) for index in range(1600)]


@pytest.mark.parametrize("language", LANGUAGES)
def test_labels_are_clean_and_use_exactly_the_alphabet(language):
    book = LANGUAGES[language]()
    lines = lines_of(book)
    assert set("".join(lines)) == {*book.alphabet, " "}
    for line in lines:
        assert line
        assert line == unicodedata.normalize("NFC", " ".join(line.split()))


def test_vietnamese_has_its_134_letters_beyond_ascii():
    assert sum(not letter.isascii() for letter in LANGUAGES["vietnamese"]().alphabet) == 134


def test_thai_marks_follow_a_consonant_with_the_tone_last():
    text = "\n".join(lines_of(LANGUAGES["thai"]()))
    vowel, tone = "[\u0e31\u0e34-\u0e39\u0e47]", "[\u0e48-\u0e4c]"
    assert not re.search(f"{vowel}|{tone}", re.sub(f"[ก-ฮ]{vowel}?{tone}?", "", text))


def test_only_marks_and_joined_scripts_need_shaping():
    assert not any(map(needs_shaping, ["Việt Nam", "5 µg", "Nº 1", "Чай"]))
    assert all(map(needs_shaping, ["น้ำ", "x\u0301", "कम"]))


@given(st.lists(st.text("abc", min_size=1, max_size=LONGEST_LINE), max_size=20))
def test_wrapping_keeps_words_whole(words):
    pieces = list(wrap(" ".join(words)))
    assert [word for piece in pieces for word in piece.split(" ")] == words
    assert all(len(piece) <= LONGEST_LINE for piece in pieces)


@given(st.lists(st.sampled_from(["น้ำ", "ที่", "ไก่", "ก", "เรา"]), min_size=30, max_size=90))
def test_wrapping_keeps_thai_letters_with_their_marks(syllables):
    pieces = list(wrap("".join(syllables)))
    assert "".join(pieces) == "".join(syllables)
    assert all(re.fullmatch("(น้ำ|ที่|ไก่|ก|เรา)+", piece) for piece in pieces)
    assert all(len(piece) <= LONGEST_LINE for piece in pieces)
