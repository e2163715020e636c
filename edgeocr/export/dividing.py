"""Which of an export's lines calibrate, which tune, and which are left for the gate."""

from collections.abc import Sequence
from typing import TypeAlias

from edgeocr.calibration.selection import Selection, draw, pool_size, select, set_aside
from edgeocr.data.lines import Line
from edgeocr.export.maker import Tuning
from edgeocr.gate.evaluate import Readable, read_all
from edgeocr.gate.judge import baseline_of
from edgeocr.text.spec import Spec

Calibration: TypeAlias = Sequence[Line] | Selection | None


def divide(
    data: Sequence[Line], calibration: Calibration, seed: int
) -> tuple[list[Line], Sequence[Line]]:
    """The lines to calibrate and tune on, and those left for the gate."""
    if isinstance(calibration, Selection):
        return calibration.calibration + calibration.tuning, data
    pool, gate_lines = (calibration, data) if calibration else set_aside(data, seed)
    return draw(pool, pool_size(data), seed), gate_lines


def spare_lines(data: Sequence[Line], calibration: Calibration, seed: int) -> Sequence[Line]:
    """Labelled lines to choose a model's preprocessing on: not the gate's, where there are any."""
    given = calibration.tuning if isinstance(calibration, Selection) else calibration or ()
    return given if any(line.text for line in given) else set_aside(data, seed)[0]


def tuning_on(
    pool: list[Line],
    calibration: Calibration,
    source: Readable,
    spec: Spec,
    ignore_case: bool,
    max_drop: float,
) -> Tuning:
    """`spec` is the one that ships."""
    outputs = read_all(source, pool, "Reading the tuning lines")
    if not isinstance(calibration, Selection):
        texts = [each if isinstance(each, str) else "" for each in outputs]
        calibration = select(pool, texts, spec)
    output_of = dict(zip(map(id, pool), outputs, strict=True))
    tuned_on = [output_of[id(each)] for each in calibration.tuning]
    baseline = baseline_of(calibration.tuning, tuned_on, source.spec, ignore_case)
    return Tuning(calibration, baseline, max_drop)
