"""The main job: a model in, and a bundle out only if it passes the gate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

import msgspec
import onnx
from onnx import ModelProto

from edgeocr.bundle.folder import Bundle
from edgeocr.bundle.manifest import MANIFEST, Artefact, Limits, Provenance
from edgeocr.bundle.staging import publish, workspace
from edgeocr.calibration.selection import (
    CALIBRATION_LINES,
    TUNING_LINES,
    Selection,
    draw,
    select,
    set_aside,
)
from edgeocr.data.images import fingerprint
from edgeocr.data.lines import Line
from edgeocr.devices.boards import Board
from edgeocr.devices.remote.device import Device
from edgeocr.devices.remote.tasks import DeviceGates, gate_on_devices, probe_devices
from edgeocr.errors import InputError
from edgeocr.export.assemble import assemble, library_versions, prepare_for_tensorrt
from edgeocr.export.head import with_greedy_head
from edgeocr.export.scoring import cost_of
from edgeocr.export.source import Source
from edgeocr.export.summary import with_summary
from edgeocr.export.targets import Target, target_named
from edgeocr.export.variants import Shipping, Tuning, Variant, VariantMaker
from edgeocr.gate.compare import Baseline
from edgeocr.gate.evaluate import open_for_scoring, read_texts
from edgeocr.gate.judge import fair_lines, gate_baseline, judge
from edgeocr.progress import say
from edgeocr.reading.pipeline import Pipeline
from edgeocr.report.devices import with_devices
from edgeocr.report.outcome import Outcome, gate_outcome, report_path
from edgeocr.text.decoding import Decoding
from edgeocr.text.ngram import NGram


@dataclass(frozen=True, kw_only=True)
class Export:
    source: Source
    target: str
    data: Sequence[Line]
    """Split into calibration, tuning and gate lines, unless `calibration` gives the first two."""
    out: Path
    calibration: Sequence[Line] | Selection | None = None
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


def export(job: Export) -> Outcome:
    """Write the report and, if `verdict.passed`, the bundle."""
    target, source, limits = target_named(job.target), job.source, job.limits
    job.decoding.check(source.spec, job.language_model is not None)
    if job.board:
        if target.runtime != "tensorrt":
            raise InputError(f"--board is for the Jetson targets, not for {target.name}")
        job.board.check_precision(target.precisions[0])
    with workspace(job.out) as folder:
        probe_devices(job.devices, target.runtime)
        pool, gate_lines = _divide(job, target)
        used = tuple(sorted(fingerprint(line.image) for line in pool))
        gate_lines = fair_lines(gate_lines, used)
        say("Exporting to ONNX")
        graph = source.graph(gate_lines)
        shipping = _shipping(job, graph, gate_lines)
        original = _write_source(graph, source, folder)
        with original.open() as pipeline:
            baseline = gate_baseline(pipeline, gate_lines, limits)
            tuning = _tuning(job, pool, pipeline, baseline.ignore_case) if pool else None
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
                judgement = judge(reader, baseline, limits, variant.shortfalls)
            here, there = judgement.verdict, DeviceGates({})
            if here.passed:
                there = gate_on_devices(job.devices, bundle, gate_lines, limits)
                there.raise_errors()
                if there.passed:
                    break
                judgement = there.judgements[-1]
        passed = judgement.verdict.passed
        outcome = msgspec.structs.replace(
            with_summary(gate_outcome(bundle, judgement), maker, original, variant, gate_lines),
            bundle=str(job.out) if passed else None,
            report=str(report := report_path(job.out, passed)),
        )
        outcome = with_devices(outcome, there)
        outcome.save(report)
        if passed:
            _remark_on_replacing(job.out, provenance)
            publish(reduce(Bundle.record, [here, *there.verdicts], bundle).folder, job.out)
    return outcome


def spare_lines(
    data: Sequence[Line], calibration: Sequence[Line] | Selection | None, seed: int
) -> Sequence[Line]:
    """Labelled lines to choose a model's preprocessing on: not the gate's, where there are any."""
    given = calibration.tuning if isinstance(calibration, Selection) else calibration or ()
    return given if any(line.text for line in given) else set_aside(data, seed)[0]


def _remark_on_replacing(out: Path, provenance: Provenance) -> None:
    if (out / MANIFEST).exists():
        same = Bundle.open(out).manifest.provenance.source_sha256 == provenance.source_sha256
        say(f"Replacing {out}, which held {'the same model' if same else 'another model'}")


def _divide(job: Export, target: Target) -> tuple[list[Line], Sequence[Line]]:
    """The lines to calibrate and tune on, and those left for the gate."""
    if not target.backend:
        return [], job.data
    given = job.calibration
    if isinstance(given, Selection):
        return given.calibration + given.tuning, job.data
    pool, gate_lines = (given, job.data) if given else set_aside(job.data, job.seed)
    return draw(pool, CALIBRATION_LINES + TUNING_LINES, job.seed), gate_lines


def _tuning(job: Export, pool: list[Line], source: Pipeline, ignore_case: bool) -> Tuning:
    readings = read_texts(source, pool, "Reading the tuning lines")
    selection = job.calibration
    if not isinstance(selection, Selection):
        selection = select(pool, readings, job.source.spec)
    reading_of = dict(zip(map(id, pool), readings, strict=True))
    baseline = Baseline(
        selection.tuning, [reading_of[id(each)] for each in selection.tuning], ignore_case
    )
    return Tuning(selection, baseline, job.limits.max_drop)


def _shipping(job: Export, graph: ModelProto, lines: Sequence[Line]) -> Shipping:
    source, decoding = job.source, job.decoding
    if job.keep:
        source = source.keeping(_kept_charset(job.keep, source.spec.charset))
        graph = source.graph(lines)
    spec = source.spec
    if decoding.search == "greedy":
        decodes = with_greedy_head(graph)
    else:
        decodes = graph if decoding.needs_logits(spec) else source.searching(decoding).graph(lines)
    counts = None
    if job.language_model:
        labels = (line.text for line in lines if line.text)
        counts = NGram.from_text_file(job.language_model, spec, without=labels).to_bytes()
    differs = spec != job.source.native_spec or decoding.search != "greedy"
    return Shipping(decodes, graph, spec, decoding, counts, differs)


def _kept_charset(wanted: Sequence[str], charset: Sequence[str]) -> tuple[str, ...]:
    kept = tuple(filter(set(wanted).__contains__, charset))
    if not kept:
        raise InputError("the model reads none of the characters to keep")
    if absent := "".join(sorted(set(wanted) - set(kept))):
        say(f"The model cannot read {len(absent)} of the characters to keep: {absent[:60]}")
    return kept


def _write_source(graph: ModelProto, source: Source, folder: Path) -> Variant:
    artefact = Artefact(
        runtime="onnxruntime",
        precision="fp32",
        graph="source.onnx",
        spec=source.native_spec,
        classes=len(source.spec.classes),
    )
    onnx.save(with_greedy_head(graph), folder / artefact.graph)
    return Variant(folder, artefact, frozenset())
