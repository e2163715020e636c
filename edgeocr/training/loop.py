"""The one training loop. A `Stage` says what is learnt; the loop does not know about text."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from edgeocr.errors import InputError
from edgeocr.progress import say
from edgeocr.training.hardware import Hardware
from edgeocr.training.optimiser import make_optimisers, rate_at
from edgeocr.training.prefetch import Prefetcher
from edgeocr.training.settings import Settings
from edgeocr.training.state import Position, SavedState, save_state

SECONDS_BETWEEN_SAVES = 60
SECONDS_BETWEEN_REPORTS = 20
_BATCH_NORM_MOMENTUM = 0.02


class Stage(Protocol):
    """One stretch of training, with a rate schedule of its own."""

    name: str
    settings: Settings
    objective: nn.Module
    """Holds the weights that learn. Called with a batch, it gives the loss of each item."""

    def plan(self, progress: float, rng: Generator) -> Sequence[Sequence[Any]]:
        """One epoch's steps, each a few picks for `load`."""

    def load(self, pick: Any, rng: Generator) -> Any:
        """A named tuple of tensors on the CPU. It may be called in another process."""

    def validate(self) -> float | None:
        """A score where higher is better, or None while the model cannot be used yet."""


@dataclass
class Run:
    """What the stages of one run share."""

    model: nn.Module
    hardware: Hardware
    position: Position
    state_path: Path
    save_best: Callable[[], None]

    def through(self, stages: Sequence[Stage], saved: SavedState | None) -> None:
        """Train the stages that remain."""
        position = self.position
        for stage in stages[position.stage :]:
            _Loop(self, stage, saved).finish()
            saved = None
            position.stage += 1
            position.epoch = position.step = position.validations = 0
            position.seconds = 0
        if self.hardware.leads:
            self.state_path.unlink(missing_ok=True)


def _load_step(stage: Stage, step: tuple[Sequence[Any], list[int]]) -> tuple[int, list[Any]]:
    """A seed for torch, and the batches."""
    picks, seed = step
    rng = np.random.default_rng(seed)
    return int(rng.integers(1 << 62)), [stage.load(pick, rng) for pick in picks]


class _Loop:
    def __init__(self, run: Run, stage: Stage, saved: SavedState | None) -> None:
        self._run, self._stage, self._settings = run, stage, stage.settings
        hardware = run.hardware
        objective = stage.objective.to(hardware.device)
        for weight in objective.parameters():
            if weight.ndim == 4:
                weight.data = weight.data.contiguous(memory_format=torch.channels_last)
        exact = torch.bfloat16 if hardware.autocast == torch.bfloat16 else torch.float32
        self._optimisers = make_optimisers(objective, self._settings, exact)
        if saved:
            saved.restore_optimisers(self._optimisers)
        self._scaler = torch.GradScaler(
            hardware.device.type, enabled=hardware.autocast == torch.float16
        )
        self._objective = objective
        if hardware.processes > 1:
            self._objective = DistributedDataParallel(objective, find_unused_parameters=True)
        self._losses: list[Tensor] = []
        self._last_tick = self._last_save = self._last_report = time.monotonic()

    def finish(self) -> None:
        """Train from the run's position to the end of the stage."""
        position, hardware, seed = self._run.position, self._run.hardware, self._settings.seed
        progress = self._progress(0)
        if hardware.leads:
            self._save()
        loader = Prefetcher(partial(_load_step, self._stage), hardware.workers, hardware.is_gpu)
        while progress < 1:
            if position.step == 0:
                position.progress_at_epoch_start = progress if position.epoch else 0.0
            rng = np.random.default_rng([seed, position.stage, position.epoch])
            steps = self._stage.plan(position.progress_at_epoch_start, rng)
            turns = -(-len(steps) // hardware.processes)
            progress = self._progress(position.step / turns)
            ours = range(hardware.rank, turns * hardware.processes, hardware.processes)
            # Seeded by place, so that a resumed run draws what an unbroken one would.
            loaded = loader.map(
                (steps[index % len(steps)], [seed, position.stage, position.epoch, index, 1])
                for index in ours[position.step :]
            )
            while position.step < turns and progress < 1:
                self._learn(*next(loaded), progress)
                position.step += 1
                progress = self._progress(position.step / turns)
                if hardware.leads:
                    self._keep_house(progress, position.step / turns)
            position.epoch, position.step = position.epoch + 1, 0
        if hardware.leads and position.validations < self._settings.validations:
            say(self._stage.name + self._validate())

    def _progress(self, share_of_epoch: float) -> float:
        position, settings = self._run.position, self._settings
        now = time.monotonic()
        position.seconds += now - self._last_tick
        self._last_tick = now
        by_epochs = (position.epoch + share_of_epoch) / (settings.epochs or np.inf)
        by_time = position.seconds / 60 / (settings.minutes or np.inf)
        return self._run.hardware.leaders_value(min(1.0, max(by_epochs, by_time)))

    def _learn(self, seed: int, batches: Sequence[Any], progress: float) -> None:
        hardware, objective = self._run.hardware, self._objective
        torch.manual_seed(seed)
        objective.train()
        for module in objective.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = 0.2 if progress < 0.05 else _BATCH_NORM_MOMENTUM
                module.training = not self._settings.freezes_batch_norm(progress)
        for number, batch in enumerate(batches, 1):
            defer = isinstance(objective, DistributedDataParallel) and number < len(batches)
            with objective.no_sync() if defer else nullcontext():  # type: ignore[operator]
                with torch.autocast(
                    hardware.device.type, hardware.autocast, bool(hardware.autocast)
                ):
                    losses = objective(hardware.on_device(batch))
                self._scaler.scale(losses.sum() / self._settings.batch).backward()
            if hardware.leads:
                self._losses.append(losses.detach())
        for optimiser in self._optimisers:
            self._scaler.unscale_(optimiser)
        norm = nn.utils.clip_grad_norm_(objective.parameters(), self._settings.clip, foreach=True)
        if not self._scaler.is_enabled() and not norm.isfinite():
            raise InputError("training diverged: the gradient is not finite. Lower --rate.")
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate_at(progress, self._settings)
            self._scaler.step(optimiser)
            optimiser.zero_grad()
        self._scaler.update()

    def _keep_house(self, progress: float, share_of_epoch: float) -> None:
        run, position, now = self._run, self._run.position, time.monotonic()
        due = int(progress * self._settings.validations)
        validates = due > position.validations
        if validates or now - self._last_report > SECONDS_BETWEEN_REPORTS:
            losses = torch.cat(self._losses)
            speed = len(losses) * run.hardware.processes / (now - self._last_report)
            line = (
                f"{self._stage.name} {progress:4.0%}  epoch {position.epoch + share_of_epoch:.2f}"
                f"  loss {losses.mean():.3f}  {speed:,.0f}/s"
            )
            if validates:
                position.validations = due
                line += self._validate()
            say(line)
            self._losses.clear()
            self._last_report = time.monotonic()
        if validates or now - self._last_save > SECONDS_BETWEEN_SAVES:
            self._save()

    def _save(self) -> None:
        save_state(self._run.state_path, self._run.position, self._run.model, self._optimisers)
        self._last_save = time.monotonic()

    def _validate(self) -> str:
        position = self._run.position
        self._run.model.eval()
        score = self._stage.validate()
        if score is None:
            return ""
        if position.best_score is not None and score < position.best_score:
            return f"  validation {score:.2f}"
        position.best_score = score
        self._run.save_best()
        return f"  validation {score:.2f} (saved)"
