"""Where a run computes: the device, its fast number format, and the other processes of torchrun."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import distributed

_MOST_WORKERS = 12

Tensors = TypeVar("Tensors", bound=tuple[torch.Tensor | None, ...])


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    autocast: torch.dtype | None
    workers: int = 0
    """Processes that prepare the data."""
    rank: int = 0
    processes: int = 1

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def leads(self) -> bool:
        """Only the leading process validates, prints and writes."""
        return self.rank == 0

    def on_device(self, batch: Tensors) -> Tensors:
        """A named tuple of tensors."""
        moved: list[Any] = [
            each if each is None else each.to(self.device, non_blocking=True) for each in batch
        ]
        return type(batch)(*moved)

    def leaders_value(self, value: float) -> float:
        """Clocks differ, and every process must take the same turn at the same step."""
        if self.processes == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self.device)
        distributed.broadcast(shared, 0)
        return shared.item()


def _spare_cores() -> int:
    """This process's share of the cores, less the one that it runs on."""
    sharers = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(0, len(os.sched_getaffinity(0)) // sharers - 1)


@contextmanager
def training_hardware(mixed_precision: bool, workers: int | None) -> Iterator[Hardware]:
    fast: torch.dtype | None
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        fast = torch.bfloat16 if native else torch.float16
    else:
        device = torch.device("cpu")
        fast = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None
    autocast = fast if mixed_precision else None
    if sys.platform != "linux":  # Only there is forking safe.
        workers = 0
    elif workers is None:
        workers = min(_spare_cores(), _MOST_WORKERS) if device.type == "cuda" else 0
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Hardware(device, autocast, workers)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Hardware(
            device, autocast, workers, distributed.get_rank(), distributed.get_world_size()
        )
    finally:
        distributed.destroy_process_group()
