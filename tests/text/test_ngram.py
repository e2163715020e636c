import json
import math
import unicodedata
import zlib
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.errors import InputError
from edgeocr.text import ngram
from edgeocr.text.ngram import NGram
from edgeocr.text.spec import Spec

corpora = st.lists(st.text("abc", min_size=1, max_size=8), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    path = tmp_path_factory.mktemp("ngram") / "text.txt"

    def build(text, charset="abc", order=3):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return NGram.from_text_file(path, Spec(charset=tuple(charset)), order)

    return build


def stored(model):
    return json.loads(zlib.decompress(model.to_bytes()))


def total_probability(model, before):
    return sum(math.exp(model.log_probability("\n" + before, each)) for each in "abc\n")


@given(corpora, st.integers(1, 5), st.text("abc", max_size=5), st.sampled_from("abc\n"))
def test_equals_witten_bell_by_definition(build, lines, order, before, character):
    before = "\n" + before
    lines = [f"\n{line}\n" for line in lines]
    expected = 1 / 4
    for length in range(min(order, len(before) + 1)):
        context = before[len(before) - length :]
        after = Counter(
            line[i] for line in lines for i in range(1, len(line)) if line[:i].endswith(context)
        )
        if after:
            expected = (after[character] + len(after) * expected) / (after.total() + len(after))
    model = build("".join(lines), order=order)
    assert model.log_probability(before, character) == pytest.approx(math.log(expected))


@given(corpora, st.text("abc", max_size=5), st.integers(1, 40))
def test_probabilities_sum_to_one_with_rare_and_unknown_text_left_out(build, lines, before, limit):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ngram, "MAX_NGRAMS", limit)
        model = build("\n".join(lines) + "?ab")
    assert len(stored(model)["counts"]) <= limit
    assert total_probability(model, before) == pytest.approx(1)


def test_no_ngram_spans_an_unknown_character_or_two_lines(build):
    longer = {each for each in stored(build("a?b\nc"))["counts"] if len(each) > 1}
    assert longer == {"\na", "b\n", "\nc", "c\n", "\nc\n"}


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffCAFÉ AU\r\nLAIT\r\n",
        "CAFÉ AU\rLAIT",
        "\n\n  CAFÉ \t AU \n \nLAIT\n\n",
        "CAFÉ\xa0AU\n\ufeffLAIT",
        "Café au\nlait",
        unicodedata.normalize("NFD", "CAFÉ AU\nLAIT"),
    ],
)
def test_the_way_a_file_was_saved_does_not_matter(build, saved):
    assert stored(build(saved, "ACFÉILTU ")) == stored(build("CAFÉ AU\nLAIT", "ACFÉILTU "))


def test_long_lines_are_normalised_throughout(build):
    text = "éé é" * 300
    assert stored(build(unicodedata.normalize("NFD", text), "é ")) == stored(build(text, "é "))


def test_text_is_spelled_as_the_charset_would(build):
    assert stored(build("Aab", "abA"))["counts"]["Aab"] == 1
    assert stored(build("AB", "ab"))["counts"]["ab"] == 1
    assert stored(build("a b", "ab"))["counts"]["ab"] == 1
    assert stored(build("é", "e\u0301"))["counts"]["e\u0301"] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n\n", "is empty"),
        ("жук a", "outside the model's charset: 'ж'"),
        (b"abc\n\xe9", "line 2: not UTF-8"),
    ],
)
def test_useless_files_are_refused(build, content, message):
    with pytest.raises(InputError, match=message):
        build(content)


def test_limits(build):
    with pytest.raises(InputError, match="over the limit of 16 MB"):
        build(b"a" * (ngram.MAX_TEXT_BYTES + 1))
    with pytest.raises(InputError, match="order"):
        build("abc", order=0)


def test_survives_storage(build):
    model = build("abc\ncab")
    loaded = NGram.from_bytes(model.to_bytes())
    assert (loaded.order, loaded.entropy) == (model.order, model.entropy)
    assert loaded.log_probability("\nca", "b") == model.log_probability("\nca", "b")


def test_damaged_bytes_are_refused(build):
    data = build("abc\ncab").to_bytes()
    cut = [data[:end] for end in range(len(data))]
    flipped = [data[:i] + bytes([data[i] ^ 255]) + data[i + 1 :] for i in range(len(data))]
    for damaged in [*cut, *flipped, data + b"\0", zlib.compress(b"[]")]:
        with pytest.raises(InputError, match="damaged"):
            NGram.from_bytes(damaged)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "upgrade edgeocr"),
        ({"order": 0}, "damaged"),
        ({"symbols": 0}, "damaged"),
        ({"counts": {"a": -1}}, "damaged"),
        ({"counts": {"": 1}}, "damaged"),
    ],
)
def test_impossible_contents_are_refused(build, change, message):
    with pytest.raises(InputError, match=message):
        NGram.from_bytes(zlib.compress(json.dumps(stored(build("abc")) | change).encode()))
