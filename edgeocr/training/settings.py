"""The choices of a training run, the same for every model family."""

from typing import Literal

import msgspec


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    epochs: float | None = None
    minutes: float | None = None
    """The run ends at whichever limit comes first, and the schedule is fitted to that end."""
    seed: int = 0
    optimiser: Literal["muon", "adamw"] = "muon"
    rate: float = 3e-3
    schedule: Literal["cosine", "step", "constant"] = "cosine"
    weight_decay: float = 0.05
    clip: float = 5.0
    batch: int = 48
    """Lines of ordinary width in one step. Wide lines count for more."""
    augment: bool = True
    curriculum: bool = False
    """Go from short lines to long ones in the first epoch."""
    squeeze: float = 1.0
    """Early epochs see lines at this share of their width, which makes them cheaper."""
    label_smoothing: float = 0.0
    hard_lines: float = 0.0
    """Extra weight on a line, times the probability that the model gets it wrong."""
    synthetic_share: float = 0.5
    mixed_precision: bool = True
    gradient_checkpointing: bool = False
    validations: int = 8
    workers: int | None = None
    """Processes that prepare the data. By default a GPU gets the spare cores, and a CPU none."""

    def share(self, part: float) -> "Settings":
        """The settings of a stage that gets this part of the run."""
        return msgspec.structs.replace(
            self,
            epochs=self.epochs and self.epochs * part,
            minutes=self.minutes and self.minutes * part,
        )

    def freezes_batch_norm(self, progress: float) -> bool:
        """Batches of one width have statistics of their own, which the network learns to lean on.

        It must do without them before it is finished, once the rate is low enough to be safe.
        """
        return progress >= 0.8 and self.schedule != "constant"
