"""`edgeocr shrink` as a function: the teacher reads, each pupil learns, and the gate decides."""

import hashlib
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import torch

from edgeocr.bundle.manifest import Limits
from edgeocr.data.images import fingerprint
from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.export.pipeline import Export, Reference, rehearse
from edgeocr.export.shipping import keeping
from edgeocr.export.source import Source, TorchSource, network_of
from edgeocr.export.targets import target_named
from edgeocr.gate.judge import fair_lines
from edgeocr.models.checkpoint import load_checkpoint, weights_sha256
from edgeocr.models.recogniser import Recogniser
from edgeocr.progress import say, track
from edgeocr.report.files import write_reports
from edgeocr.report.html import Evidence
from edgeocr.report.outcome import Shrinking, Shrunk
from edgeocr.training.fitting import Fitting, fit, require_checkpoint_name
from edgeocr.training.hardware import Hardware
from edgeocr.training.loop import Stage
from edgeocr.training.shrink.course import (
    LEAST_CONFIDENCE,
    Course,
    divide,
    sayable,
    taught_logits,
    with_labels,
)
from edgeocr.training.shrink.ledger import Files, Ledger
from edgeocr.training.shrink.methods import METHODS, MethodName, continued, lines_up
from edgeocr.training.shrink.teacher import Lesson, Teacher
from edgeocr.training.stages import Lessons, recipe
from edgeocr.training.store import LineStore

_TEACHERS_SHARE_OF_TIME = 0.35


@dataclass(frozen=True, kw_only=True)
class Shrink:
    teacher: Source
    data: Sequence[Line]
    """Lines with no label get the teacher's reading, where it is confident."""
    out: Path
    method: MethodName = "distil"
    sizes: Sequence[float] = ()
    held_out: Sequence[Line] | None = None
    """A third choose the best weights and calibrate, and the rest are the gate's."""
    minutes: float | None = None
    """For the teacher and all the sizes. The gates come on top."""
    epochs: float | None = None
    target: str = "cpu-int8"
    limits: Limits = field(default_factory=Limits)
    keep: tuple[str, ...] | None = None
    start_from: Path | None = None
    cache: Path | None = None
    seed: int = 0
    resume: bool = False


def shrink(job: Shrink) -> Shrinking:
    """Write the report, and a checkpoint for each size."""
    with TemporaryDirectory(prefix="edgeocr-") as folder:
        return _shrink(job, Path(folder))


def _shrink(job: Shrink, folder: Path) -> Shrinking:
    started = time.monotonic()
    files = _files_by_size(job)
    target_named(job.target)
    teacher, start = _teacher(job), _starting_student(job)
    soft = lines_up(job.method, teacher) and not start
    if job.method == "prune":
        METHODS["prune"].make(teacher, max(files), ())  # It refuses a size that cuts nothing.
    training, validation, gate_lines = divide(job.data, job.held_out, job.seed)
    # A pupil that learns logits has the teacher's classes, and no others.
    taught = validation + sayable(training, teacher.spec.charset if soft else job.keep)
    marks = [fingerprint(line.image) for line in track(taught, "Checking the lines", len(taught))]
    ledger = Ledger.open(job.out, _identity(job, teacher, start, taught, marks), [*files.values()])
    # Before any training, so that a gate that would be refused is refused at once.
    reference = Reference.of(job.teacher, fair_lines(gate_lines, marks), job.limits, folder)
    if untrained := [size for size, each in files.items() if not ledger.trained(size, each)]:
        lessons = _lessons(job, teacher, soft, taught, marks, ledger)
        ledger.lessons = len(lessons)
        ledger.teacher_minutes = ledger.teacher_minutes or (time.monotonic() - started) / 60
        ledger.save(job.out)
        left = job.minutes and max(job.minutes - ledger.teacher_minutes, job.minutes / 4)
        sets = with_labels(taught[len(validation) :], lessons, LEAST_CONFIDENCE)
        say(
            f"Training on {len(sets[0]):,} labelled and {len(sets[1]):,} model-labelled line(s), "
            f"of {len(training):,}"
        )
        chosen_by = [line for lines in with_labels(validation, lessons, 0) for line in lines]
        course = Course([*filter(None, sets)], chosen_by, lessons, left and left / len(files))
        for size in untrained:
            _train(job, teacher, start, size, course, files[size].ungated, ledger.run)
            ledger.finish(size, files[size], job.out)
    results = [
        _gate(job, size, each, ledger, reference, validation) for size, each in files.items()
    ]
    shrinking = Shrinking(method=job.method, results=tuple(results))
    return write_reports(shrinking, job.out.with_suffix(""), Evidence(reference.baseline.lines))


def _teacher(job: Shrink) -> Source:
    if job.teacher.spec.task == "page":
        raise InputError(
            "shrink takes a line model. For pages, train a `unet`: it is small already"
        )
    if not job.keep:
        return job.teacher
    network = network_of(job.teacher)
    return keeping(TorchSource(network) if network else job.teacher, job.keep)


def _starting_student(job: Shrink) -> Recogniser | None:
    if not job.start_from:
        return None
    model = load_checkpoint(job.start_from)
    if model.spec.task == "page":
        raise InputError(f"--from takes a line model, and {job.start_from} finds regions")
    return network_of(keeping(TorchSource(model), job.keep)) if job.keep else model


def _identity(
    job: Shrink, teacher: Source, start: Recogniser | None, lines: list[Line], marks: list[str]
) -> str:
    models = (teacher.sha256(), teacher.spec, start and weights_sha256(start))
    run = (job.method, job.seed, models, marks, [line.text for line in lines])
    return hashlib.sha256(msgspec.json.encode(run)).hexdigest()


def _files_by_size(job: Shrink) -> dict[float, Files]:
    method, out = METHODS[job.method], job.out
    sizes = sorted(set(job.sizes or [method.size]))
    if job.start_from and (job.sizes or job.method != "distil"):
        raise InputError("--from gives the student and its size: drop --size and --method")
    if job.method == "quantise" and job.sizes:
        raise InputError("--method quantise keeps the model's size: drop --size")
    if not all(0.05 <= size <= method.largest_size for size in sizes):
        raise InputError(f"to {job.method}, --size must be from 0.05 to {method.largest_size:g}")
    require_checkpoint_name(out)
    files = {
        size: Files(out.with_stem(f"{out.stem}-{size:g}") if sizes[1:] else out) for size in sizes
    }
    if not job.resume and (
        existing := [path for each in files.values() for path in each.existing()]
    ):
        raise InputError(
            f"{existing[0]} exists: choose another --out, or add --resume to go on with its run"
        )
    return files


def _lessons(
    job: Shrink, teacher: Source, soft: bool, lines: list[Line], marks: list[str], ledger: Ledger
) -> dict[str, Lesson]:
    """By name. Without logits, a teacher has nothing to add to a line's label."""
    pairs = zip(lines, marks, strict=True)
    wanted = [pair for pair in pairs if soft or pair[0].text is None][: ledger.lessons]
    lines, marks = [line for line, _ in wanted], [mark for _, mark in wanted]
    cache, seconds = job.cache or job.out.with_name("teacher-cache"), math.inf
    if job.minutes and ledger.lessons is None:
        seconds = 60 * job.minutes * _TEACHERS_SHARE_OF_TIME
    if lines:
        say(f"The teacher's outputs are kept in {cache}")
    with Teacher(teacher, lines, cache, soft) as reading:
        lessons = reading.teach(lines, marks, seconds)
    return {line.name: lesson for line, lesson in zip(lines, lessons, strict=False)}


def _train(
    job: Shrink,
    teacher: Source,
    start: Recogniser | None,
    size: float,
    course: Course,
    out: Path,
    run: str,
) -> None:
    method = METHODS[job.method]
    settings = msgspec.structs.replace(
        method.settings, minutes=course.minutes, epochs=job.epochs, seed=job.seed
    )
    torch.manual_seed(job.seed)
    pupil = continued(start, course.lines) if start else method.make(teacher, size, course.lines)
    model = pupil.model

    def stages(hardware: Hardware) -> Sequence[Stage]:
        knows_case = bool(start) or lines_up(job.method, teacher)
        store = LineStore(course.sets, model, knows_case, hardware.workers)
        taught = taught_logits(course, model.spec.task, store)
        lessons = Lessons(store, len(course.sets), course.validation, taught)
        return recipe(model, settings, lessons, hardware, fine_tunes=True)

    say(f"Training {out.name}: {sum(each.numel() for each in model.parameters()):,} parameters")
    fit(Fitting(model, settings, out, (run, size), to_save=pupil.to_save), stages)


def _gate(
    job: Shrink,
    size: float,
    files: Files,
    ledger: Ledger,
    reference: Reference,
    calibration: list[Line],
) -> Shrunk:
    trained = ledger.trained(size, files)
    assert trained
    model = load_checkpoint(trained)
    export = Export(
        source=TorchSource(model),
        target=job.target,
        data=reference.baseline.lines,
        calibration=calibration,
        out=files.passed.with_suffix(".bundle"),
        limits=job.limits,
        seed=job.seed,
    )
    outcome = rehearse(export, reference)
    # A checkpoint that once passed may be in use, so it keeps its name.
    kept = files.passed if outcome.verdict.passed or trained == files.passed else files.failed
    trained.replace(kept)
    parameters = sum(weight.numel() for weight in model.parameters())
    return Shrunk(size=size, checkpoint=str(kept), parameters=parameters, outcome=outcome)
