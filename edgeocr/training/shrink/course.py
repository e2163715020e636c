"""What a pupil learns from: which lines, with whose labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from edgeocr.data.lines import Line
from edgeocr.data.shuffling import shuffled_by_file
from edgeocr.data.split import split_off
from edgeocr.errors import InputError
from edgeocr.gate.evaluate import ignores_case
from edgeocr.progress import say
from edgeocr.text.charset import describe_characters, unknown_characters
from edgeocr.training.shrink.teacher import Lesson
from edgeocr.training.store import LineStore
from edgeocr.training.taught import TaughtLogits

LEAST_CONFIDENCE = 0.5
_MOST_HELD_OUT = 3000
_MOST_VALIDATION_LINES = 1000


@dataclass(frozen=True)
class Course:
    sets: list[list[Line]]
    """The labelled lines and the model-labelled ones, which may treat letter case differently."""
    validation: list[Line]
    lessons: dict[str, Lesson]
    minutes: float | None
    """For each size."""

    @property
    def lines(self) -> list[Line]:
        return [line for lines in self.sets for line in lines]


def divide(
    data: Sequence[Line], held_out: Sequence[Line] | None, seed: int
) -> tuple[list[Line], list[Line], list[Line]]:
    """Lines to train on, in random order; to validate on; and to gate on."""
    training = list(data)
    if held_out is None:
        held_out, training = split_off(data, min(len(data) // 3, _MOST_HELD_OUT), seed)
    validation, gate = split_off(held_out, min(len(held_out) // 3, _MOST_VALIDATION_LINES), seed)
    return shuffled_by_file(training, seed), validation, gate


def sayable(lines: list[Line], keep: Sequence[str] | None) -> list[Line]:
    if not keep:
        return lines
    unknown = unknown_characters((line.text or "" for line in lines), keep, ignores_case(lines))
    kept = [line for line in lines if unknown.keys().isdisjoint(line.text or "")]
    if unknown:
        why = f"characters that the result cannot say: {describe_characters(unknown)}"
        if not kept:
            raise InputError(f"every line has {why}")
        say(f"Left out {len(lines) - len(kept):,} line(s) with {why}")
    return kept


def with_labels(
    lines: Sequence[Line], lessons: dict[str, Lesson], least_confidence: float
) -> list[list[Line]]:
    labelled = [line for line in lines if line.text is not None]
    read = [
        replace(line, text=lesson.text)
        for line in lines
        if line.text is None
        and (lesson := lessons.get(line.name))
        and lesson.confidence >= least_confidence
    ]
    if not labelled and not read:
        raise InputError("the teacher reads no line with confidence: check its preprocessing")
    return [labelled, read]


def taught_logits(course: Course, task: str, store: LineStore) -> TaughtLogits | None:
    choices = {}
    for line, target in zip(store.lines, store.targets, strict=True):
        if (lesson := course.lessons.get(line.name)) is None or lesson.choices is None:
            continue
        if task == "ctc":
            choices[line.name] = lesson.choices
        elif lesson.text == line.text:  # A decoder's steps follow from what it said before.
            choices[line.name] = lesson.choices[: len(target) + 1]
    return TaughtLogits(choices, store.classes) if choices else None
