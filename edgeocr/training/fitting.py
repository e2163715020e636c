"""A model taken through its stages to a checkpoint, from the start or from where a run stopped."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edgeocr.errors import InputError
from edgeocr.models.checkpoint import save_checkpoint
from edgeocr.models.pretrained import load_pretrained
from edgeocr.models.recogniser import Recogniser
from edgeocr.progress import say
from edgeocr.training.hardware import Hardware, training_hardware
from edgeocr.training.loop import Run, Stage
from edgeocr.training.memory import recompute_activations
from edgeocr.training.settings import Settings
from edgeocr.training.state import Position, SavedState, state_path


@dataclass(frozen=True)
class Fitting:
    model: Recogniser
    settings: Settings
    out: Path
    data: object
    """Whatever tells this run's data from another's, as JSON."""
    pretrained: str | None = None
    to_save: Callable[[], Recogniser] | None = None
    """Where the checkpoint is not the model as it trains."""


class Trained(msgspec.Struct):
    checkpoint: str
    f1: float
    """On the validation set. For a page model it is mean IoU."""
    parameters: int


def require_checkpoint_name(out: Path) -> None:
    if out.suffix != ".safetensors":
        raise InputError(f"--out must name a .safetensors file, not {out}")


def check_out(out: Path, resume: bool) -> None:
    require_checkpoint_name(out)
    state_file = state_path(out)
    if state_file.exists() and not resume:
        raise InputError(
            f"an unfinished run left {state_file}: add --resume to go on, or delete that file"
        )
    if out.exists() and not state_file.exists():
        raise InputError(f"{out} exists, and training would replace it: choose another --out")
    if resume and not state_file.exists():
        say("There is no run to resume: starting one")


def fit(job: Fitting, stages: Callable[[Hardware], Sequence[Stage]]) -> Trained | None:
    """Keep the model with the best validation score at `job.out`.

    Under torchrun only the leading process has a result.
    """
    model, settings, state_file = job.model, job.settings, state_path(job.out)
    identity = (model.architecture, model.options, model.spec, settings.seed, settings.optimiser)
    run_hash = hashlib.sha256(msgspec.json.encode((identity, job.data))).hexdigest()
    saved = SavedState(state_file, run_hash) if state_file.exists() else None
    if saved:
        say(f"Resuming from {state_file}")
        saved.restore_model(model)
    elif job.pretrained:
        load_pretrained(model.features, job.pretrained)
    if settings.gradient_checkpointing:
        recompute_activations(model.features)
    position = saved.position if saved else Position(run=run_hash)

    def save_best() -> None:
        save_checkpoint(job.to_save() if job.to_save else model, job.out)

    with training_hardware(settings.mixed_precision, settings.workers) as hardware:
        Run(model, hardware, position, state_file, save_best).through(stages(hardware), saved)
    if not hardware.leads or position.best_score is None:
        return None
    parameters = sum(weight.numel() for weight in model.parameters())
    return Trained(str(job.out), position.best_score, parameters)
