import random

import pytest

from edgeocr.bundle.manifest import Limits
from edgeocr.data.images import fingerprint
from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.gate.analysis import analyse
from edgeocr.gate.judge import fair_lines, gate_baseline
from edgeocr.gate.texts import TextBaseline
from tests.fakes.recogniser import SPEC, bar_pipeline, bars


def make_lines(count, label=lambda text: text):
    chance = random.Random(0)
    texts = ["".join(chance.choices("abcdefgh", k=12)) for _ in range(count)]
    return [Line(f"line {n}", bars(text), label(text), "page") for n, text in enumerate(texts)]


def test_the_drop_lies_in_its_interval_which_narrows_with_more_lines():
    widths = []
    for count in (500, 5000):
        lines = make_lines(count)
        labels = [line.text for line in lines]
        damaged = ["x" if index % 20 == 0 else text for index, text in enumerate(labels)]
        comparison = TextBaseline(lines, labels, SPEC, None).compare(damaged)
        low, high = comparison.interval
        assert comparison.drop == pytest.approx(5)
        assert low < 5 < high
        assert comparison.standard_error == pytest.approx(100 * (0.0475 / count) ** 0.5, rel=0.1)
        assert len(comparison.changes) == count // 20
        widths.append(high - low)
    assert widths[1] < widths[0] / 2


def test_the_interval_is_paired_so_shared_errors_do_not_widen_it():
    lines = make_lines(600)
    readings = ["x" if index % 2 else line.text for index, line in enumerate(lines)]
    assert TextBaseline(lines, readings, SPEC, None).compare(readings).interval == (0, 0)


def test_used_lines_and_repeats_never_count_towards_a_gate():
    lines = make_lines(520)
    used = [fingerprint(line.image) for line in lines[:10]]
    assert [line.name for line in fair_lines(lines + lines, used)] == [
        line.name for line in lines[10:]
    ]
    with pytest.raises(InputError, match="has 100 words and needs 500"):
        fair_lines(lines[:100] * 10, ())


def test_a_source_that_barely_reads_the_lines_is_refused():
    with bar_pipeline() as source, pytest.raises(InputError, match="barely reads"):
        gate_baseline(source, make_lines(500, lambda text: text[::-1]), Limits())


def test_lines_without_labels_are_scored_against_the_source():
    lines = make_lines(500, lambda text: None)
    with bar_pipeline() as source:
        baseline = gate_baseline(source, lines, Limits())
        assert (baseline.labelled, baseline.score) == (False, 100)
        with pytest.raises(InputError, match="needs 500"):
            gate_baseline(source, lines[:499], Limits())
        with pytest.raises(InputError, match="--min-f1 needs a label"):
            gate_baseline(source, lines, Limits(min_f1=90))


def test_an_unreadable_line_stops_the_gate():
    lines = [*make_lines(500), Line("broken", b"not an image", "a", "page")]
    with bar_pipeline() as source, pytest.raises(InputError, match="cannot read"):
        gate_baseline(source, lines, Limits())


def test_errors_are_told_by_length_and_by_character():
    analysis = analyse(["1O", "2O", "ABCDEFG"], ["10", "20", "ABCDEFG"], ignore_case=False)
    assert [(band.characters, band.lines, band.f1) for band in analysis.by_length] == [
        ("up to 5", 2, 0),
        ("6 to 10", 1, 100),
    ]
    assert [(c.label, c.read, c.count) for c in analysis.confusions] == [("0", "O", 2)]
