import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.text.metrics import count_line, count_lines, has_one_case, score, word_f1

texts = st.text("aAbé. \t", max_size=12)
pairs = st.lists(st.tuples(texts, texts), min_size=1, max_size=6)


def test_a_worked_example():
    scores = score(["TOTAL 5.00 5.00 X", "CASH"], ["TOTAL: 5.00 X", "CASH"], ignore_case=False)
    assert (scores.precision, scores.recall, scores.line_accuracy) == (60, 75, 50)
    assert (scores.f1, scores.cer) == pytest.approx((200 / 3, 500 / 17))
    assert (scores.lines, scores.words) == (2, 4)


@given(texts, texts)
def test_each_label_word_is_matched_at_most_once(reading, label):
    unmatched = label.split()
    for word in reading.split():
        if word in unmatched:
            unmatched.remove(word)
    assert count_line(reading, label, False).matched_words == len(label.split()) - len(unmatched)


@given(pairs, st.booleans())
def test_f1_is_the_harmonic_mean_and_symmetric(pairs, ignore_case):
    readings, labels = zip(*pairs, strict=True)
    ours, swapped = score(readings, labels, ignore_case), score(labels, readings, ignore_case)
    assert (ours.precision, ours.f1) == (swapped.recall, swapped.f1)
    assert 0 <= ours.f1 <= 100
    assert ours.f1 * (ours.precision + ours.recall) == pytest.approx(
        2 * ours.precision * ours.recall
    )


@given(st.text(min_size=1).filter(str.split), st.booleans())
def test_spacing_and_unicode_form_do_not_count(label, ignore_case):
    reading = " " + unicodedata.normalize("NFD", label).replace(" ", " \t")
    scores = score([reading], [label], ignore_case)
    assert (scores.f1, scores.cer, scores.line_accuracy) == (100, 0, 100)


def test_case_counts_unless_ignored():
    assert score(["Straße"], ["STRASSE"], ignore_case=True).f1 == 100
    assert score(["Total"], ["TOTAL"], ignore_case=False).f1 == 0
    assert has_one_case(["TOTAL", "5.00"]) and has_one_case(["total"])
    assert not has_one_case(["TOTAL", "cash"])


def test_words_are_matched_within_a_line_in_any_order():
    assert score(["b a"], ["a b"], False).f1 == 100
    assert score(["b", "a"], ["a", "b"], False).f1 == 0


@given(pairs)
def test_f1_of_many_totals_at_once(pairs):
    counts = count_lines(*zip(*pairs, strict=True), False)
    assert np.array_equal(word_f1(counts), [score([a], [b], False).f1 for a, b in pairs])


def test_no_lines_score_zero():
    assert score([], [], False).f1 == 0


def test_a_few_stray_labels_do_not_make_case_count():
    capitals = ["TOTAL AMOUNT"] * 200
    assert has_one_case([*capitals, "cashier : admin", "Nº 5 µ"])
    assert not has_one_case([*capitals, "Total", "Amount"])


@pytest.mark.parametrize("label", ["m²", "น\u0e33"])
@pytest.mark.parametrize("ignore_case", [False, True])
def test_compatibility_forms_stay_distinct(label, ignore_case):
    assert score([unicodedata.normalize("NFKC", label)], [label], ignore_case).f1 == 0
