"""Gating a finished bundle again, on whichever machine it is now."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import msgspec

from edgeocr import builtin
from edgeocr.bundle.folder import Bundle
from edgeocr.bundle.manifest import Limits, Verdict
from edgeocr.data.lines import Line
from edgeocr.errors import GateError
from edgeocr.gate.evaluate import open_for_scoring, remark_on_charset
from edgeocr.gate.judge import Judgement, fair_lines, gate_baseline, judge
from edgeocr.progress import say
from edgeocr.reading.opening import must_simulate, open_artefact, pipeline_for
from edgeocr.reading.pages import PagePipeline
from edgeocr.reading.pipeline import Pipeline
from edgeocr.reading.reader import PageReader, Reader, RegionFinder
from edgeocr.reading.segmenter import Segmenter
from edgeocr.runtimes.machine import Machine


class SelfCheck(msgspec.Struct, frozen=True, kw_only=True):
    """The result of a gate with no data. Its figures are those of the bundle's standing verdict."""

    passed: bool
    failures: tuple[str, ...]
    machine: Machine
    simulated: bool
    """Only a gate with data, on the real runtime, makes this false."""
    baseline_f1: float
    f1: float
    drop: float
    verdict_machine: Machine

    @property
    def standing(self) -> str:
        how = "simulated" if self.simulated else f"measured on {self.verdict_machine}"
        return f"F1 {self.f1:.2f}, drop {self.drop:+.2f}, {how}"


def gate_bundle(bundle: Bundle, lines: Sequence[Line], limits: Limits) -> Judgement:
    manifest = bundle.manifest
    with open_for_scoring(bundle) as reader:
        lines = fair_lines(lines, manifest.provenance.used_lines)
        with pipeline_for(*open_artefact(manifest.source, bundle.verified)) as source:
            baseline = gate_baseline(source, lines, limits)
        remark_on_charset(lines, reader.spec, baseline.ignore_case)
        judgement = judge(reader, baseline, limits)
        verdict = judgement.verdict
        # A pass must mean that Reader opens the bundle here, once this verdict is in it.
        reader.bundle = Bundle(
            bundle.folder, msgspec.structs.replace(manifest, verdicts=(verdict,))
        )
        if verdict.passed and (failures := _refusals(reader)):
            verdict = msgspec.structs.replace(verdict, passed=False, failures=failures)
    return replace(judgement, verdict=verdict)


def open_pair(lines: Bundle, pages: Bundle) -> PageReader:
    """Whatever their verdicts, and simulated where a runtime is absent."""
    simulate = any(must_simulate(each.manifest.artefact) for each in (lines, pages))
    return PageReader(lines, pages, simulate=simulate, gated=False)


def gate_pair(lines: Bundle, pages: Bundle, data: Sequence[Line], limits: Limits) -> Judgement:
    """Two bundles end to end, against their two sources, by word F1 matched per page."""
    with open_pair(lines, pages) as reader:
        data = fair_lines(data, pages.manifest.provenance.used_lines)
        with PagePipeline(
            Segmenter(*open_artefact(pages.manifest.source, pages.verified)),
            Pipeline(*open_artefact(lines.manifest.source, lines.verified)),
        ) as source:
            baseline = gate_baseline(source, data, limits)
        remark_on_charset(data, reader.spec, baseline.ignore_case)
        judgement = judge(reader.reader, baseline, limits, whole=reader)
    verdict = msgspec.structs.replace(judgement.verdict, simulated=reader.simulated)
    return replace(judgement, verdict=verdict)


def record(bundle: Bundle, *verdicts: Verdict) -> None:
    # A built-in bundle is part of the installed package, and serves every project.
    if bundle.folder in builtin.BUNDLES.values():
        return
    limits = bundle.manifest.limits
    if any(each.passed and each.limits.is_looser_than(limits) for each in verdicts):
        say("A pass under looser limits than the bundle's own is not recorded in it")
        verdicts = tuple(each for each in verdicts if not each.passed)
    try:
        reduce(Bundle.record, verdicts, bundle)
    except OSError as error:
        say(f"The verdict could not be recorded in the bundle, so Reader will not know it: {error}")


def check_bundle(bundle: Bundle) -> SelfCheck:
    """Check every file, and then all that `Reader` checks when it opens a bundle."""
    for name in bundle.manifest.files:
        bundle.verified(name)
    with open_for_scoring(bundle) as reader:
        standing, failures = bundle.standing_verdict(reader.machine), _refusals(reader)
    return SelfCheck(
        passed=not failures,
        failures=failures,
        machine=reader.machine,
        simulated=standing.simulated or reader.simulated,
        baseline_f1=standing.baseline_f1,
        f1=standing.f1,
        drop=standing.drop,
        verdict_machine=standing.machine,
    )


def _refusals(reader: Reader | RegionFinder) -> tuple[str, ...]:
    try:
        reader.check()
    except GateError as error:
        return (str(error),)
    return ()
