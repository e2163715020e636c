"""`edgeocr shrink` as a function: the teacher reads, each pupil learns, and the gate decides."""

import math
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import torch

from edgeocr.bundle.manifest import Limits
from edgeocr.data.images import fingerprint
from edgeocr.data.lines import Line
from edgeocr.data.split import split_off
from edgeocr.errors import InputError
from edgeocr.export.pipeline import Export, Reference, rehearse
from edgeocr.export.shipping import keeping
from edgeocr.export.source import Source, TorchSource
from edgeocr.export.targets import target_named
from edgeocr.gate.judge import fair_lines
from edgeocr.models.checkpoint import load_checkpoint
from edgeocr.progress import say, track
from edgeocr.report.files import write_reports
from edgeocr.report.html import Evidence
from edgeocr.report.outcome import Shrinking, Shrunk
from edgeocr.training.fitting import Fitting, check_out, fit
from edgeocr.training.hardware import Hardware
from edgeocr.training.loop import Stage
from edgeocr.training.shrink.methods import METHODS, MethodName, continued, lines_up
from edgeocr.training.shrink.teacher import Lesson, Teacher
from edgeocr.training.stages import Lessons, recipe
from edgeocr.training.state import state_path
from edgeocr.training.store import LineStore
from edgeocr.training.taught import TaughtLogits

LEAST_CONFIDENCE = 0.5
_TEACHERS_SHARE_OF_TIME = 0.35
_MOST_HELD_OUT = 3000
_MOST_VALIDATION_LINES = 1000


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


@dataclass(frozen=True)
class _Files:
    """A checkpoint gets the name that was asked for only by passing its gate."""

    passed: Path

    @property
    def ungated(self) -> Path:
        return self.passed.with_suffix(".ungated.safetensors")

    @property
    def failed(self) -> Path:
        return self.passed.with_suffix(".failed.safetensors")

    def trained(self) -> Path | None:
        if state_path(self.ungated).exists():
            return None
        return next(filter(Path.exists, (self.passed, self.ungated, self.failed)), None)


@dataclass(frozen=True)
class _Course:
    lines: list[Line]
    validation: list[Line]
    lessons: dict[str, Lesson]
    minutes: float | None
    """For each size."""


def shrink(job: Shrink) -> Shrinking:
    """Write the report, and a checkpoint for each size."""
    with TemporaryDirectory(prefix="edgeocr-") as folder:
        return _shrink(job, Path(folder))


def _shrink(job: Shrink, folder: Path) -> Shrinking:
    started = time.monotonic()
    files = _files_by_size(job)
    target_named(job.target)
    if job.teacher.spec.task == "page":
        raise InputError(
            "shrink takes a line model. For pages, train `unet` with its small encoder"
        )
    teacher = keeping(job.teacher, job.keep) if job.keep else job.teacher
    soft = lines_up(job.method, teacher) and not job.start_from
    training, validation, gate_lines = divide(job.data, job.held_out, job.seed)
    taught = validation + training
    marks = [fingerprint(line.image) for line in track(taught, "Checking the lines", len(taught))]
    # Before any training, so that a gate that would be refused is refused at once.
    reference = Reference.of(job.teacher, fair_lines(gate_lines, marks), job.limits, folder)
    untrained = {size: each for size, each in files.items() if not each.trained()}
    if untrained:
        allowed = 60 * (job.minutes or math.inf) * _TEACHERS_SHARE_OF_TIME
        # A resumed run must get the lines it had, which are those in the cache.
        if any(state_path(each.ungated).exists() for each in untrained.values()):
            allowed = 0
        lessons = _lessons(job, teacher, soft, taught, marks, allowed)
        left = job.minutes and max(job.minutes - (time.monotonic() - started) / 60, job.minutes / 4)
        course = _Course(
            _labelled(training, lessons),
            _labelled(validation, lessons, least_confidence=0),
            lessons,
            left and left / len(files),
        )
        for size, each in untrained.items():
            _train(job, teacher, size, course, each.ungated)
    results = [_gate(job, size, each, reference, validation) for size, each in files.items()]
    return write_reports(
        Shrinking(method=job.method, results=tuple(results)),
        job.out.with_suffix(""),
        Evidence(reference.baseline.lines),
    )


def divide(
    data: Sequence[Line], held_out: Sequence[Line] | None, seed: int
) -> tuple[list[Line], list[Line], list[Line]]:
    """Lines to train on, in random order; to validate on; and to gate on."""
    training = list(data)
    if held_out is None:
        held_out, training = split_off(data, min(len(data) // 3, _MOST_HELD_OUT), seed)
    validation, gate = split_off(held_out, min(len(held_out) // 3, _MOST_VALIDATION_LINES), seed)
    random.Random(seed).shuffle(training)
    return training, validation, gate


def _files_by_size(job: Shrink) -> dict[float, _Files]:
    method, out = METHODS[job.method], job.out
    sizes = sorted(set(job.sizes or [method.size]))
    if job.start_from and (job.sizes or job.method != "distil"):
        raise InputError("--from gives the student and its size: drop --size and --method")
    if job.method == "quantise" and job.sizes:
        raise InputError("--method quantise keeps the model's size: drop --size")
    if not all(0.05 <= size <= method.largest_size for size in sizes):
        raise InputError(f"to {job.method}, --size must be from 0.05 to {method.largest_size:g}")
    if out.suffix != ".safetensors":
        raise InputError(f"--out must name a .safetensors file, not {out}")
    files = {
        size: _Files(out.with_stem(f"{out.stem}-{size:g}") if sizes[1:] else out) for size in sizes
    }
    for each in files.values():
        if not (trained := each.trained()):
            check_out(each.ungated, job.resume)
        elif not job.resume:
            raise InputError(
                f"{trained} exists: choose another --out, or add --resume to gate it again"
            )
    return files


def _lessons(
    job: Shrink, teacher: Source, soft: bool, lines: list[Line], marks: list[str], seconds: float
) -> dict[str, Lesson]:
    """By name. Without logits, a teacher has nothing to add to a line's label."""
    wanted = [pair for pair in zip(lines, marks, strict=True) if soft or pair[0].text is None]
    lines, marks = [line for line, _ in wanted], [mark for _, mark in wanted]
    cache = job.cache or job.out.with_name("teacher-cache")
    if lines:
        say(f"The teacher's outputs are kept in {cache}")
    with Teacher(teacher, lines, cache, soft) as reading:
        lessons = reading.teach(lines, marks, seconds)
    return {line.name: lesson for line, lesson in zip(lines, lessons, strict=False)}


def _labelled(
    lines: Sequence[Line], lessons: dict[str, Lesson], least_confidence: float = LEAST_CONFIDENCE
) -> list[Line]:
    labelled = [line for line in lines if line.text is not None]
    read = [
        replace(line, text=lesson.text)
        for line in lines
        if line.text is None
        and (lesson := lessons.get(line.name))
        and lesson.confidence >= least_confidence
    ]
    if least_confidence:
        say(
            f"Training on {len(labelled):,} labelled and {len(read):,} model-labelled line(s); "
            f"{len(lines) - len(labelled) - len(read):,} have no confident reading"
        )
    if not labelled and not read:
        raise InputError("the teacher reads no line with confidence: check its preprocessing")
    return labelled + read


def _train(job: Shrink, teacher: Source, size: float, course: _Course, out: Path) -> None:
    method = METHODS[job.method]
    settings = msgspec.structs.replace(
        method.settings, minutes=course.minutes, epochs=job.epochs, seed=job.seed
    )
    torch.manual_seed(job.seed)
    if job.start_from:
        pupil = continued(load_checkpoint(job.start_from), course.lines)
    else:
        pupil = method.make(teacher, size, course.lines)
    model = pupil.model

    def stages(hardware: Hardware) -> Sequence[Stage]:
        store = LineStore([course.lines], model)
        lessons = Lessons(store, 1, course.validation, _taught(course, model.spec.task, store))
        return recipe(model, settings, lessons, hardware, fine_tunes=True)

    identity = (job.method, size, teacher.sha256(), [line.text for line in course.lines])
    say(f"Training {out.name}: {sum(each.numel() for each in model.parameters()):,} parameters")
    fit(Fitting(model, settings, out, identity, to_save=pupil.to_save), stages)


def _taught(course: _Course, task: str, store: LineStore) -> TaughtLogits | None:
    choices = {}
    for line, target in zip(store.lines, store.targets, strict=True):
        if (lesson := course.lessons.get(line.name)) is None or lesson.choices is None:
            continue
        if task == "ctc":
            choices[line.name] = lesson.choices
        elif lesson.text == line.text:  # A decoder's steps follow from what it said before.
            choices[line.name] = lesson.choices[: len(target) + 1]
    return TaughtLogits(choices, store.classes) if choices else None


def _gate(
    job: Shrink, size: float, files: _Files, reference: Reference, calibration: list[Line]
) -> Shrunk:
    trained = files.trained()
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
