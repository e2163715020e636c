"""The gate: which lines it may use, when it refuses to judge, and its verdict."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from edgeocr.bundle.manifest import Limits, Verdict
from edgeocr.data.images import fingerprint
from edgeocr.data.lines import Line
from edgeocr.data.pages import Page
from edgeocr.errors import GateError, InputError
from edgeocr.gate.compare import Baseline, Breakdown, Change
from edgeocr.gate.evaluate import Readable, read_all, try_extremes
from edgeocr.gate.masks import MaskBaseline
from edgeocr.gate.texts import TextBaseline, require_words
from edgeocr.progress import say, track
from edgeocr.reading.reader import Reader, RegionFinder
from edgeocr.text.spec import Spec

_IN_A_SENTENCE = {"f1": "word F1", "iou": "mean IoU"}


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    changes: list[Change]
    breakdown: Breakdown = field(default_factory=Breakdown)


def fair_lines(lines: Sequence[Line], used: Collection[str]) -> list[Line]:
    """Each picture once, less those that calibrated or tuned. A copy is no new evidence."""
    tuned_on, seen = set(used), set()
    kept, overlap, tuned_pages = [], 0, set()
    for line in track(lines, "Checking the gate's lines", len(lines)):
        mark = fingerprint(line.image)
        if mark in tuned_on:
            overlap += 1
            tuned_pages.add(line.page)
        if mark not in tuned_on and mark not in seen:
            seen.add(mark)
            kept.append(line)
    if overlap:
        say(f"Left out of the gate: {overlap:,} line(s) that were used to calibrate or tune")
    beside = sum(line.page in tuned_pages for line in kept)
    if beside and len({line.page for line in lines}) > 1:
        say(f"{beside:,} gate line(s) share a page with those: other pages would prove more")
    if repeats := len(lines) - len(kept) - overlap:
        say(f"Left out of the gate: {repeats:,} repeat(s) of another image")
    if not kept:
        raise InputError(
            "nothing is left for the gate: give other images than those it was tuned on"
        )
    if all(line.text is not None and not isinstance(line, Page) for line in kept):
        require_words(sum(len((line.text or "").split()) for line in kept))
    return kept


def baseline_of(
    lines: Sequence[Line], outputs: Sequence[Any], spec: Spec, ignore_case: bool | None = None
) -> Baseline[Any]:
    if spec.task == "page":
        return MaskBaseline(lines, outputs, spec)
    return TextBaseline(lines, outputs, spec, ignore_case)


def gate_baseline(source: Readable, lines: Sequence[Line], limits: Limits) -> Baseline[Any]:
    """The source model's outputs, if they are fit to judge another graph by."""
    outputs = read_all(source, lines, "Scoring the source")
    baseline = baseline_of(lines, outputs, source.spec, limits.ignore_case)
    baseline.require_evidence()
    if limits.min_f1 and not baseline.labelled:
        raise InputError("--min-f1 needs a label for every line")
    return baseline


def read_or_fault(
    pipeline: Readable, baseline: Baseline[Any], doing: str
) -> tuple[list[Any], str | None]:
    """The outputs; or blank ones and the reason, if the graph overflows on these or on extremes."""
    try:
        try_extremes(pipeline)
        return read_all(pipeline, baseline.lines, doing), None
    except GateError as error:
        return baseline.blanks(), str(error)


def judge(
    reader: Reader | RegionFinder,
    baseline: Baseline[Any],
    limits: Limits,
    failures: Sequence[str] = (),
    whole: Readable | None = None,
) -> Judgement:
    """Score an open bundle, or the `whole` that it is a part of.

    `failures` are reasons already known for it not to ship.
    """
    outputs, fault = read_or_fault(whole or reader, baseline, "Scoring the artefact")
    comparison = baseline.compare(outputs)
    score, drop = comparison.score, comparison.drop
    if not reader.bundle.manifest.self_check:
        fault = fault or "the network gives NaN or infinity on the self-check's lines"
    metric = _IN_A_SENTENCE.get(baseline.metric, "agreement with the source")
    failures = [*failures, *([fault] if fault else baseline.other_failures(outputs))]
    if not drop <= limits.max_drop:
        failures.append(f"{metric} drops by {drop:.2f}, over the limit of {limits.max_drop:g}")
    if not score >= limits.min_f1:
        failures.append(f"{metric} is {score:.2f}, under the minimum of {limits.min_f1:g}")
    verdict = Verdict(
        passed=not failures,
        simulated=reader.simulated,
        metric=baseline.metric,
        baseline_f1=baseline.score,
        f1=score,
        drop=drop,
        drop_interval=comparison.interval,
        lines=len(baseline.lines),
        words=baseline.words,
        changed_lines=len(comparison.changes),
        ignore_case=baseline.ignore_case,
        limits=limits,
        failures=tuple(failures),
        machine=reader.machine,
        runtime=reader.runtime,
        unit="page" if isinstance(baseline.lines[0], Page) else "line",
    )
    return Judgement(verdict, comparison.changes, baseline.break_down(outputs))
