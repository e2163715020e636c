"""What a benchmark is asked to do, and what it finds. None is what a machine does not measure."""

from typing import Annotated

import msgspec

from edgeocr.runtimes.machine import Machine
from edgeocr.runtimes.session import RuntimeInfo

Positive = Annotated[float, msgspec.Meta(gt=0)]
"""A saved figure of zero would let every comparison pass."""


class Workload(msgspec.Struct, frozen=True, kw_only=True):
    lines: int
    digest: str
    """Of each line's size and label."""
    rendered: bool
    """Sample lines, since the user gave none."""


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    workload: Workload
    ignore_case: bool
    seconds: float
    """Of throughput for each bundle, over all the rounds."""
    soak_seconds: float = 0
    threads: int | None = None
    requests: int | None = None


class Latency(msgspec.Struct, frozen=True, kw_only=True):
    p50: Positive
    p90: float
    p99: float
    samples: int
    percentiles: tuple[float, ...] = ()
    """At 0, 5, ... 95 and 99."""


class Stages(msgspec.Struct, frozen=True):
    """The mean for a line that is read alone."""

    image_decoding: float
    preprocessing: float
    network: float
    text_decoding: float


class Window(msgspec.Struct, frozen=True, kw_only=True):
    """A part of a soak."""

    lines_per_second: float
    memory_mb: float | None
    celsius: float | None


class Soak(msgspec.Struct, frozen=True, kw_only=True):
    seconds: float
    lines: int
    speed_drift: float
    """In percent, from the first window to the last."""
    memory_drift: float | None
    windows: tuple[Window, ...]


class Regression(msgspec.Struct, frozen=True, kw_only=True):
    figure: str
    saved: float
    now: float


class Result(msgspec.Struct, frozen=True, kw_only=True):
    bundle: str
    device: str | None = None
    """The `--device` that measured it."""
    target: str
    lines_per_second: Positive
    rounds: tuple[float, ...]
    """The lines a second of each."""
    latency_ms: Latency
    stages_ms: Stages
    cold_start_seconds: float
    peak_memory_mb: Positive | None
    f1: float | None
    ignore_case: bool
    watts: float | None
    joules_per_line: Positive | None
    power_source: str | None
    peak_celsius: float | None
    power_mode: str | None
    throttled: bool | None
    soak: Soak | None
    workload: Workload
    machine: Machine
    runtime: RuntimeInfo
    regressions: tuple[Regression, ...] | None = None
    """None unless it was compared with a saved result."""

    @property
    def title(self) -> str:
        return f"{self.bundle} on {self.device}" if self.device else self.bundle
