"""Where a run computes: the device, its fast number format, and the other processes of torchrun."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import distributed

Tensors = TypeVar("Tensors", bound=tuple[torch.Tensor | None, ...])


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    autocast: torch.dtype | None
    rank: int = 0
    processes: int = 1

    @property
    def leads(self) -> bool:
        """Only the leading process validates, prints and writes."""
        return self.rank == 0

    def on_device(self, batch: Tensors) -> Tensors:
        """A named tuple of tensors."""
        moved: list[Any] = [each if each is None else each.to(self.device) for each in batch]
        return type(batch)(*moved)

    def leaders_value(self, value: float) -> float:
        """Clocks differ, and every process must take the same turn at the same step."""
        if self.processes == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self.device)
        distributed.broadcast(shared, 0)
        return shared.item()


@contextmanager
def training_hardware(mixed_precision: bool) -> Iterator[Hardware]:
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
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Hardware(device, autocast)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Hardware(device, autocast, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
