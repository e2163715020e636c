"""Power, temperature and throttling, sampled in the background while work runs."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from edgeocr.devices.power import Meter, Tegrastats, best_meter
from edgeocr.devices.sysfs import ROOT
from edgeocr.devices.tegrastats import power_mode
from edgeocr.devices.thermal import Thermal

Value = TypeVar("Value", float, bool)


class Telemetry(msgspec.Struct, frozen=True):
    """None is what this machine does not measure, or does not let this user read."""

    seconds: float
    power_source: str | None
    """tegrastats or ina3221 (the whole module, idle draw included), or rapl (the processor)."""
    mean_watts: float | None
    peak_watts: float | None
    joules: float | None
    peak_celsius: float | None
    power_mode: str | None
    throttled: bool | None


class Recording:
    """Running totals only, so that a soak test's memory does not grow."""

    result: Telemetry
    """Set when the `with` block ends."""

    def __init__(self, root: Path, meter: Meter | None, clock: Callable[[], float]) -> None:
        self._meter, self._clock, self._thermal = meter, clock, Thermal(root)
        self._started = self._metered_until = clock()
        self._joules = 0.0
        self._peak_watts: float | None = None
        self._peak_celsius: float | None = None
        self._throttled: bool | None = None

    def sample(self, *, is_last: bool = False) -> None:
        now = self._clock()
        seconds = now - self._metered_until
        if self._meter and seconds > 0 and (watts := self._meter.watts(seconds)):
            self._joules += watts * seconds
            self._metered_until = now
            # The last span may be an instant long, and an energy counter moves in steps.
            if not (is_last and self._peak_watts):
                self._peak_watts = _highest(self._peak_watts, watts)
        reported = self._meter.celsius if isinstance(self._meter, Tegrastats) else None
        celsius = self._thermal.celsius() if reported is None else reported
        self._peak_celsius = _highest(self._peak_celsius, celsius)
        self._throttled = _highest(self._throttled, self._thermal.is_throttling())

    def finish(self, mode: str | None) -> None:
        seconds = self._clock() - self._started
        self.sample(is_last=True)
        watts = self._joules / (self._metered_until - self._started) if self._joules else None
        self.result = Telemetry(
            seconds=seconds,
            power_source=self._meter.name if self._meter and watts else None,
            mean_watts=watts,
            peak_watts=_highest(self._peak_watts, watts),
            joules=watts and watts * seconds,
            peak_celsius=self._peak_celsius,
            power_mode=mode,
            throttled=_highest(self._throttled, self._thermal.counted_throttling()),
        )


@contextmanager
def record_telemetry(root: Path = ROOT, interval: float = 0.1) -> Iterator[Recording]:
    """Sample every `interval` seconds. Entering takes a moment, so start stopwatches inside.

    with record_telemetry() as recording:
        work()
    print(recording.result.joules)
    """
    mode = power_mode(root)
    done = threading.Event()
    with best_meter(root, interval) as meter, ThreadPoolExecutor(1, "telemetry") as background:
        recording = Recording(root, meter, time.perf_counter)

        def keep_sampling() -> None:
            while not done.wait(interval):
                recording.sample()

        try:
            sampling = background.submit(keep_sampling)
            yield recording
        finally:
            done.set()
        sampling.result()
        recording.finish(mode)


def _highest(first: Value | None, second: Value | None) -> Value | None:
    return max((value for value in (first, second) if value is not None), default=None)
