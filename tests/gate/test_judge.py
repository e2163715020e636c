import random

import numpy as np
import pytest

from edgeocr.bundle.manifest import Limits
from edgeocr.data.images import fingerprint
from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.gate.analysis import analyse
from edgeocr.gate.evaluate import read_all, remark_on_charset
from edgeocr.gate.judge import fair_lines, gate_baseline, read_or_fault
from edgeocr.gate.texts import TextBaseline
from tests.fakes.recogniser import SPEC, BarSession, bar_pipeline, bars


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


def test_a_word_with_a_character_outside_the_charset_is_an_error_and_is_listed(capsys):
    lines = make_lines(4, lambda text: f"{text} 5°")
    with bar_pipeline() as source:
        readings = [f"{each.text} 5" for each in source.read(line.image for line in lines)]
    assert TextBaseline(lines, readings, SPEC, None).score == 50
    remark_on_charset(lines, SPEC, ignore_case=False)
    assert "'°' (4)" in capsys.readouterr().err


@pytest.mark.parametrize(("ignore_case", "expected"), [(True, (100, 0)), (False, (0, -100))])
def test_source_and_artefact_are_scored_under_one_case_rule(ignore_case, expected):
    lines = make_lines(4, str.upper)
    baseline = TextBaseline(lines, [line.text.lower() for line in lines], SPEC, ignore_case)
    assert (baseline.score, baseline.compare([line.text for line in lines]).drop) == expected
    assert Limits(ignore_case=ignore_case).is_looser_than(Limits(ignore_case=False)) == ignore_case


@pytest.mark.parametrize("levels", [{0}, {255}, {0, 255}], ids=["black", "white", "stripes"])
def test_a_graph_that_overflows_only_on_the_widest_extreme_input_fails(levels):
    class Overflows(BarSession):
        def __call__(self, batch):
            extreme = batch.shape[2] == SPEC.widths[-1] and set(np.unique(batch)) == levels
            return BarSession(np.inf if extreme else 1.0)(batch)

    lines = make_lines(4)
    baseline = TextBaseline(lines, labels := [line.text for line in lines], SPEC, None)
    with bar_pipeline(Overflows()) as pipeline:
        assert read_all(pipeline, lines, "Reading") == labels
        outputs, fault = read_or_fault(pipeline, baseline, "Scoring")
    assert "infinity" in fault and baseline.compare(outputs).drop == 100
