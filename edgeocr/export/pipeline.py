"""The main job: a model in, and a bundle out only if it passes the gate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec

from edgeocr.bundle.folder import Bundle
from edgeocr.bundle.manifest import MANIFEST, Limits, Provenance
from edgeocr.bundle.staging import publish, workspace
from edgeocr.data.images import fingerprint
from edgeocr.data.lines import Line
from edgeocr.data.textfile import read_head
from edgeocr.devices.boards import Board
from edgeocr.devices.remote.device import Device
from edgeocr.devices.remote.tasks import DeviceGates, gate_on_devices, probe_devices
from edgeocr.errors import InputError
from edgeocr.export.assemble import assemble, library_versions, prepare_for_tensorrt
from edgeocr.export.dividing import Calibration, divide, tuning_on
from edgeocr.export.maker import VariantMaker
from edgeocr.export.scoring import cost_of
from edgeocr.export.shipping import kept_of, shipping_of
from edgeocr.export.source import Source
from edgeocr.export.standalone import check_standalone
from edgeocr.export.summary import pictures_of, with_summary
from edgeocr.export.targets import Target, target_named
from edgeocr.export.variant import Variant, source_variant
from edgeocr.gate.compare import Baseline
from edgeocr.gate.evaluate import open_for_scoring, remark_on_charset
from edgeocr.gate.judge import fair_lines, gate_baseline, judge
from edgeocr.progress import say
from edgeocr.report.devices import with_devices
from edgeocr.report.files import write_reports
from edgeocr.report.html import Evidence
from edgeocr.report.outcome import Outcome, gate_outcome
from edgeocr.text.decoding import Decoding


@dataclass(frozen=True, kw_only=True)
class Export:
    source: Source
    target: str
    data: Sequence[Line]
    """Split into calibration, tuning and gate lines, unless `calibration` gives the first two."""
    out: Path
    calibration: Calibration = None
    limits: Limits = field(default_factory=Limits)
    keep: tuple[str, ...] | None = None
    """The only characters to read."""
    decoding: Decoding = field(default_factory=Decoding)
    language_model: Path | None = None
    """A text file to build a character n-gram model from."""
    board: Board | None = None
    """The Jetson to check the graph for. By default it must suit JetPack 5 to 7."""
    devices: Sequence[Device] = ()
    """Each must pass the gate too."""
    seed: int = 0


class Reference(NamedTuple):
    """A model that a gate compares against, and what it gave."""

    variant: Variant
    baseline: Baseline[Any]

    @classmethod
    def of(cls, source: Source, lines: Sequence[Line], limits: Limits, folder: Path) -> "Reference":
        """Its graph is written in `folder`."""
        say("Exporting to ONNX")
        variant = source_variant(source, lines, folder)
        with variant.open() as pipeline:
            return cls(variant, gate_baseline(pipeline, lines, limits))


class _Attempt(NamedTuple):
    outcome: Outcome
    evidence: Evidence
    bundle: Bundle
    devices: DeviceGates


def export(job: Export) -> Outcome:
    """Write the report and, if `verdict.passed`, the bundle."""
    target = _checked_target(job)
    with workspace(job.out) as folder:
        probe_devices(job.devices, target.runtime)
        outcome, evidence, bundle, devices = _attempt(job, target, folder, None)
        passed = outcome.passed
        outcome = msgspec.structs.replace(outcome, bundle=str(job.out) if passed else None)
        outcome = write_reports(outcome, job.out, evidence)
        devices.raise_errors()
        if passed:
            _remark_on_replacing(job.out, bundle.manifest.provenance)
            publish(bundle.folder, job.out)
    return outcome


def rehearse(job: Export, teacher: Reference) -> Outcome:
    """An export that is gated against another model, and writes nothing."""
    with TemporaryDirectory(prefix="edgeocr-") as folder:
        outcome = _attempt(job, _checked_target(job), Path(folder), teacher).outcome
    return msgspec.structs.replace(outcome, bundle=None, advice=None)


def _checked_target(job: Export) -> Target:
    target, spec = target_named(job.target), job.source.spec
    job.decoding.check(spec, job.language_model is not None)
    if target.standalone:
        check_standalone(spec, job.decoding)
    if job.keep and spec.task == "page":
        raise InputError("--keep-chars is for line models")
    if job.keep:
        kept_of(spec, job.keep)
    if job.language_model:
        read_head(job.language_model)  # It is counted much later, without the gate's labels.
    if job.board:
        if target.runtime != "tensorrt":
            raise InputError(f"--board is for the Jetson targets, not for {target.name}")
        job.board.check_precision(target.precisions[0])
    return target


def _attempt(job: Export, target: Target, folder: Path, teacher: Reference | None) -> _Attempt:
    source, limits = job.source, job.limits
    pool, gate_lines = (
        divide(job.data, job.calibration, job.seed) if target.backend else ([], job.data)
    )
    used = tuple(sorted(fingerprint(line.image) for line in pool))
    if teacher:
        reference, original = teacher, source_variant(source, gate_lines, folder)
    else:
        reference = Reference.of(source, fair_lines(gate_lines, used), limits, folder)
        original = reference.variant
    baseline = reference.baseline
    shipping = shipping_of(source, baseline.lines, job.keep, job.decoding, job.language_model)
    remark_on_charset(baseline.lines, shipping.spec, baseline.ignore_case)
    tuning = None
    if pool:
        with original.open() as pipeline:
            tuning = tuning_on(
                pool, job.calibration, pipeline, source.spec, baseline.ignore_case, limits.max_drop
            )
    provenance = Provenance(
        source_sha256=source.sha256(),
        exporter=source.exporter,
        versions=library_versions(),
        cost=cost_of(shipping.logits_graph, shipping.spec),
        calibration_sha256=tuning.selection.sha256() if tuning else None,
        used_lines=used,
    )
    maker = VariantMaker(target, shipping, folder, tuning)
    for number, variant in enumerate(maker.best_first()):
        staged = folder / f"bundle-{number}"
        if target.runtime == "tensorrt" and not variant.shortfalls:
            prepare_for_tensorrt(variant, job.board)
        bundle = assemble(staged, target.name, variant, original, provenance, limits)
        with open_for_scoring(Bundle.open(staged)) as reader:
            here = judge(reader, baseline, limits, variant.shortfalls)
        there = DeviceGates({})
        if here.verdict.passed:
            there = gate_on_devices(job.devices, bundle, baseline.lines, limits)
            # A device that did not answer says nothing against this variant.
            if there.passed or len(there.judgements) < len(job.devices):
                break
    outcome = with_devices(gate_outcome(bundle, here), there)
    outcome = with_summary(outcome, maker, source, reference.variant, variant, baseline.lines)
    evidence = Evidence(baseline.lines, pictures_of(source, variant, outcome, baseline.lines))
    bundle = reduce(Bundle.record, [here.verdict, *there.verdicts], bundle)
    return _Attempt(outcome, evidence, bundle, there)


def _remark_on_replacing(out: Path, provenance: Provenance) -> None:
    if (out / MANIFEST).exists():
        same = Bundle.open(out).manifest.provenance.source_sha256 == provenance.source_sha256
        say(f"Replacing {out}, which held {'the same model' if same else 'another model'}")
