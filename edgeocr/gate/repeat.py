"""Gating a finished bundle again, on whichever machine it is now."""

from collections.abc import Sequence
from functools import reduce

import msgspec

from edgeocr import builtin
from edgeocr.bundle.folder import Bundle
from edgeocr.bundle.manifest import Limits, Verdict
from edgeocr.data.lines import Line
from edgeocr.errors import GateError
from edgeocr.gate.evaluate import open_for_scoring
from edgeocr.gate.judge import Judgement, fair_lines, gate_baseline, judge
from edgeocr.progress import say
from edgeocr.reading.opening import open_artefact
from edgeocr.reading.pipeline import Pipeline
from edgeocr.reading.reader import Reader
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


def gate_bundle(bundle: Bundle, lines: Sequence[Line], limits: Limits) -> Judgement:
    manifest = bundle.manifest
    with open_for_scoring(bundle) as reader:
        lines = fair_lines(lines, manifest.provenance.used_lines)
        with Pipeline(*open_artefact(manifest.source, bundle.verified)) as source:
            baseline = gate_baseline(source, lines, limits)
        judgement = judge(reader, baseline, limits)
        verdict = judgement.verdict
        # A pass must mean that Reader opens the bundle here, once this verdict is in it.
        reader.bundle = Bundle(
            bundle.folder, msgspec.structs.replace(manifest, verdicts=(verdict,))
        )
        if verdict.passed and (failures := _refusals(reader)):
            verdict = msgspec.structs.replace(verdict, passed=False, failures=failures)
    return Judgement(verdict, judgement.changes)


def record(bundle: Bundle, *verdicts: Verdict) -> None:
    # The built-in bundle is part of the installed package, and serves every project.
    if bundle.folder == builtin.bundle_path(builtin.NAME):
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


def _refusals(reader: Reader) -> tuple[str, ...]:
    try:
        reader.check()
    except GateError as error:
        return (str(error),)
    return ()
