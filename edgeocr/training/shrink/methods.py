"""The ways to make the model that is to learn from the teacher."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import msgspec

from edgeocr.calibration.selection import batches_of
from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.export.source import Source, network_of
from edgeocr.models.recogniser import Recogniser
from edgeocr.models.student import Student, StudentOptions
from edgeocr.models.transfer import with_charset
from edgeocr.training.settings import Settings
from edgeocr.training.shrink.pruning import in_blocks, pruned
from edgeocr.training.shrink.quantising import RoundingModel

MethodName: TypeAlias = Literal["distil", "prune", "quantise"]

# Beyond this a teacher's dictionary is mostly of scripts that the lines do not hold.
_LARGEST_CHARSET_KEPT_WHOLE = 256
_CALIBRATION_LINES = 48


class Pupil(NamedTuple):
    model: Recogniser
    to_save: Callable[[], Recogniser] | None = None


@dataclass(frozen=True)
class Method:
    make: Callable[[Source, float, Sequence[Line]], Pupil]
    """From the teacher, the size, and the labelled training lines."""
    size: float
    largest_size: float
    settings: Settings


def lines_up(method: MethodName, teacher: Source) -> bool:
    """Whether the pupil will have the teacher's steps, and so can learn from its logits."""
    if method == "distil":
        return isinstance(network_of(teacher), Student)
    if not network_of(teacher):
        raise InputError(
            f"--method {method} needs a checkpoint or a state dict, and this model is a graph. "
            "--method distil takes any model."
        )
    return True


def _distilled(teacher: Source, size: float, lines: Sequence[Line]) -> Pupil:
    usual, known = StudentOptions(), teacher.spec.charset
    first, second, third, fourth = (in_blocks(size * each) for each in usual.channels)
    options = StudentOptions(
        channels=(first, second, third, fourth), hidden=in_blocks(size * usual.hidden)
    )
    if isinstance(network_of(teacher), Student):
        return Pupil(Student(teacher.spec, options))
    return Pupil(Student(Student.default_spec(_charset(lines, known)), options))


def _charset(lines: Sequence[Line], known: Sequence[str]) -> tuple[str, ...]:
    used = "".join(line.text or "" for line in lines)
    whole = "".join(known) if len(known) <= _LARGEST_CHARSET_KEPT_WHOLE else ""
    return tuple(sorted({*used, *whole}))


def _pruned(teacher: Source, size: float, lines: Sequence[Line]) -> Pupil:
    model = network_of(teacher)
    assert model
    return Pupil(pruned(model, size))


def _rounding(teacher: Source, size: float, lines: Sequence[Line]) -> Pupil:
    model = network_of(teacher)
    assert model
    rounding = RoundingModel(model, batches_of(lines[:_CALIBRATION_LINES], model.spec))
    return Pupil(rounding.model, rounding.plain)


def continued(model: Recogniser, lines: Sequence[Line]) -> Pupil:
    """A trained student, able to say what the lines hold."""
    known = model.spec.charset
    new = {each for line in lines for each in line.text or ""}.difference(known)
    return Pupil(with_charset(model, (*known, *sorted(new))))


def _settings(**changes: object) -> Settings:
    return msgspec.structs.replace(Settings(validations=4), **changes)


METHODS: dict[MethodName, Method] = {
    "distil": Method(_distilled, 1, 4, _settings(rate=4e-3, squeeze=0.8)),
    "prune": Method(_pruned, 0.33, 0.95, _settings(rate=2e-3, weight_decay=0.1, squeeze=0.8)),
    "quantise": Method(_rounding, 1, 1, _settings(rate=5e-4, mixed_precision=False)),
}
