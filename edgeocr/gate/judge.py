"""The gate: which lines it may use, when it refuses to judge, and its verdict."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from edgeocr.bundle.manifest import Limits, Verdict
from edgeocr.data.images import fingerprint
from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.gate.compare import Baseline, Change
from edgeocr.gate.evaluate import read_or_fault, read_texts, remark_on_charset
from edgeocr.progress import say, track
from edgeocr.reading.pipeline import Pipeline
from edgeocr.reading.reader import Reader
from edgeocr.text.metrics import score

MIN_WORDS = 500
MIN_SOURCE_F1 = 30.0


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    changes: list[Change]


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
    if all(line.text is not None for line in kept):
        _require_words(sum(len((line.text or "").split()) for line in kept))
    return kept


def gate_baseline(source: Pipeline, lines: Sequence[Line], limits: Limits) -> Baseline:
    """The source model's readings, if they are fit to judge another graph by."""
    baseline = Baseline(lines, read_texts(source, lines, "Scoring the source"), limits.ignore_case)
    _require_words(baseline.scores.words)
    pairs = zip(lines, baseline.readings, strict=True)
    if labelled := [(line, text) for line, text in pairs if line.text is not None]:
        labels = [line.text or "" for line, _ in labelled]
        f1 = score((text for _, text in labelled), labels, baseline.ignore_case).f1
        if f1 < MIN_SOURCE_F1:
            remark_on_charset(lines, source.spec, baseline.ignore_case)
            line, text = labelled[0]
            raise InputError(
                f"the source model barely reads these lines (F1 {f1:.1f}; "
                f"{line.text!r} came out as {text!r}), so a gate would prove nothing. "
                "Check its charset and preprocessing, and that the labels match the images."
            )
    if limits.min_f1 and not baseline.labelled:
        raise InputError("--min-f1 needs a label for every line")
    return baseline


def _require_words(words: int) -> None:
    if words < MIN_WORDS:
        raise InputError(
            f"the gate has {words:,} words and needs {MIN_WORDS} to tell a loss from luck. "
            "Give more lines: those used to calibrate or tune do not count."
        )


def judge(
    reader: Reader, baseline: Baseline, limits: Limits, failures: Sequence[str] = ()
) -> Judgement:
    """Score an open bundle. `failures` are reasons already known for it not to ship."""
    remark_on_charset(baseline.lines, reader.spec, baseline.ignore_case)
    texts, fault = read_or_fault(reader, baseline.lines, "Scoring the artefact")
    comparison = baseline.compare(texts)
    f1, drop = comparison.artefact.f1, comparison.drop
    if not reader.bundle.manifest.self_check:
        fault = fault or "the network gives NaN or infinity on the self-check's lines"
    metric = "word F1" if baseline.labelled else "agreement with the source"
    failures = [*failures, fault] if fault else [*failures]
    if not drop <= limits.max_drop:
        failures.append(f"{metric} drops by {drop:.2f}, over the limit of {limits.max_drop:g}")
    if not f1 >= limits.min_f1:
        failures.append(f"{metric} is {f1:.2f}, under the minimum of {limits.min_f1:g}")
    verdict = Verdict(
        passed=not failures,
        simulated=reader.simulated,
        metric="f1" if baseline.labelled else "agreement",
        baseline_f1=comparison.source.f1,
        f1=f1,
        drop=drop,
        drop_interval=comparison.interval,
        lines=comparison.source.lines,
        words=comparison.source.words,
        changed_lines=len(comparison.changes),
        ignore_case=baseline.ignore_case,
        limits=limits,
        failures=tuple(failures),
        machine=reader.machine,
        runtime=reader.runtime,
    )
    return Judgement(verdict, comparison.changes)
