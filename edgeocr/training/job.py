"""`edgeocr train` as a function: the model, the data, the stages and the resume."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import torch

from edgeocr.data.lines import Line
from edgeocr.data.split import split_off
from edgeocr.errors import InputError
from edgeocr.gate.evaluate import labels_of
from edgeocr.models.checkpoint import build_model, family_named, load_checkpoint, save_checkpoint
from edgeocr.models.pretrained import load_pretrained
from edgeocr.models.recogniser import Recogniser
from edgeocr.models.transfer import with_charset
from edgeocr.progress import say
from edgeocr.training.hardware import training_hardware
from edgeocr.training.loop import Run
from edgeocr.training.memory import recompute_activations
from edgeocr.training.settings import Settings
from edgeocr.training.stages import Lessons, recipe
from edgeocr.training.state import Position, SavedState, state_path
from edgeocr.training.store import LineStore

_MOST_VALIDATION_LINES = 2000


@dataclass(frozen=True, kw_only=True)
class Job:
    architecture: str
    data: Sequence[Sequence[Line]]
    out: Path
    settings: Settings
    synthetic: Sequence[Sequence[Line]] = ()
    validation: Sequence[Line] | None = None
    """Held out of `data` when not given."""
    charset: tuple[str, ...] | None = None
    """The labels' own characters when not given."""
    options: Mapping[str, Any] = field(default_factory=dict)
    start_from: Path | None = None
    """A checkpoint to fine-tune."""
    pretrained: str | None = None
    """timm weights for the backbone."""
    resume: bool = False


class Trained(msgspec.Struct):
    checkpoint: str
    f1: float
    parameters: int


def train(job: Job) -> Trained | None:
    """Train, keeping the model with the best validation F1 at `job.out`.

    Under torchrun only the leading process has a result.
    """
    settings, state_file = job.settings, state_path(job.out)
    _check_out(job, state_file)
    data, validation = _hold_out(job)
    sets = [*data, *job.synthetic]
    labels = [label for lines in sets for label in labels_of(lines)]
    torch.manual_seed(settings.seed)
    model = _starting_model(job, {*"".join(labels), *"".join(labels_of(validation))})
    identity = (
        model.architecture,
        model.options,
        model.spec,
        labels,
        labels_of(validation),
        settings.seed,
        settings.optimiser,
    )
    run_hash = hashlib.sha256(msgspec.json.encode(identity)).hexdigest()
    saved = SavedState(state_file, run_hash) if state_file.exists() else None
    if job.resume:
        say(f"Resuming from {state_file}" if saved else "There is no run to resume: starting one")
    if saved:
        saved.restore_model(model)
    elif job.pretrained:
        load_pretrained(model.features, job.pretrained)
    if settings.gradient_checkpointing:
        recompute_activations(model.features)
    lessons = Lessons(LineStore(sets, model), len(data), validation)
    position = saved.position if saved else Position(run=run_hash)
    with training_hardware(settings.mixed_precision) as hardware:
        run = Run(model, hardware, position, state_file, partial(save_checkpoint, model, job.out))
        run.through(recipe(model, settings, lessons, hardware, bool(job.start_from)), saved)
    if not hardware.leads or position.best_score is None:
        return None
    parameters = sum(weight.numel() for weight in model.parameters())
    return Trained(str(job.out), position.best_score, parameters)


def _check_out(job: Job, state_file: Path) -> None:
    if job.out.suffix != ".safetensors":
        raise InputError(f"--out must name a .safetensors file, not {job.out}")
    if state_file.exists() and not job.resume:
        raise InputError(
            f"an unfinished run left {state_file}: add --resume to go on, or delete that file"
        )
    if job.out.exists() and not state_file.exists():
        raise InputError(f"{job.out} exists, and training would replace it: choose another --out")


def _starting_model(job: Job, characters: set[str]) -> Recogniser:
    if not job.start_from:
        if not (charset := job.charset or tuple(sorted(characters))):
            raise InputError("every label is empty")
        spec = family_named(job.architecture).default_spec(charset)
        return build_model(job.architecture, spec, job.options)
    if job.options or job.pretrained:
        raise InputError("--from takes the options and weights of its checkpoint; give no others")
    model = load_checkpoint(job.start_from)
    if model.architecture != job.architecture:
        raise InputError(f"{job.start_from} is a {model.architecture}, not a {job.architecture}")
    known = model.spec.charset
    return with_charset(model, job.charset or (*known, *sorted(characters - set(known))))


def _hold_out(job: Job) -> tuple[list[Sequence[Line]], Sequence[Line]]:
    if job.validation is not None:
        return list(job.data), job.validation
    most = _MOST_VALIDATION_LINES // len(job.data)
    parts = [split_off(lines, min(most, len(lines) // 10), job.settings.seed) for lines in job.data]
    validation = [line for held_out, _ in parts for line in held_out]
    if not validation:
        raise InputError("there are too few lines to hold some out for validation: give --val")
    say(f"Holding out {len(validation):,} lines for validation")
    return [rest for _, rest in parts], validation
