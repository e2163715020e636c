"""What every runtime offers."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

import msgspec
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
Precision: TypeAlias = Literal["fp32", "bf16", "fp16", "int8", "int8+bf16"]
"""Layers that an INT8 graph leaves in float run in float32, unless bf16 is named."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class SessionOptions:
    precision: Precision
    shapes: Sequence[Shape]
    """Every input shape the session will be called with."""
    threads: int = field(default_factory=usable_cores)
    """CPU threads in all."""
    requests: int | None = None
    """Calls that run at once and share the threads. None lets the runtime choose."""


class RuntimeInfo(msgspec.Struct, frozen=True):
    """What the runtime really got. It refuses a precision that it cannot give."""

    runtime: str
    version: str
    device: str
    precision: str
    threads: int
    requests: int


class Session(Protocol):
    """An open graph with one input. Any number of threads may call it."""

    @property
    def info(self) -> RuntimeInfo: ...

    def __call__(self, batch: Array) -> dict[str, Array]:
        """The outputs by name, in arrays that belong to the caller."""

    def close(self) -> None: ...
