"""Power meters: tegrastats and INA3221 measure a Jetson module, RAPL an x86 processor."""

import subprocess
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue
from statistics import fmean
from typing import Protocol

from edgeocr.devices.sysfs import number_in, text_in
from edgeocr.devices.tegrastats import parse_tegrastats
from edgeocr.devices.thermal import hottest

_INPUT_RAILS = ("VDD_IN", "POM_5V_IN", "VIN")
_UNCOUNTED_RAILS = ("NC", "VDDQ_VDD2_1V8AO")  # Not connected; a part of AGX Orin's VIN_SYS_5V0.
_SECONDS_FOR_TEGRASTATS_TO_START = 3


class Meter(Protocol):
    name: str

    def watts(self, seconds: float) -> float | None:
        """The power over the `seconds` since the last reading, or None if there is no new one."""


@contextmanager
def best_meter(root: Path, interval: float) -> Iterator[Meter | None]:
    """The first meter that works for this user, ready to give the power from now on."""
    with _tegrastats(root, interval) as tegrastats:
        if tegrastats:
            yield tegrastats
            return
    ina3221, rapl = Ina3221(root), Rapl(root)
    yield ina3221 if ina3221.watts(0) else rapl if rapl.counters else None


def total_watts(rails: Mapping[str, float]) -> float | None:
    """The module's input rail or, on boards that do not measure it, the sum of the others."""
    for name in _INPUT_RAILS:
        if name in rails:
            return rails[name] or None
    return sum(watts for name, watts in rails.items() if name not in _UNCOUNTED_RAILS) or None


class Tegrastats:
    name = "tegrastats"

    def __init__(self) -> None:
        self.celsius: float | None = None
        self.has_answered = threading.Event()
        self._readings: SimpleQueue[float] = SimpleQueue()

    def follow(self, lines: Iterable[str]) -> None:
        for line in map(parse_tegrastats, lines):
            self.celsius = hottest(line.celsius)
            if watts := total_watts(line.watts):
                self._readings.put(watts)
            if any(line):
                self.has_answered.set()
        self.has_answered.set()

    def watts(self, seconds: float) -> float | None:
        readings = [self._readings.get() for _ in range(self._readings.qsize())]
        return fmean(readings) if readings else None


@contextmanager
def _tegrastats(root: Path, interval: float) -> Iterator[Tegrastats | None]:
    command = [str(root / "usr/bin/tegrastats"), "--interval", str(round(interval * 1000))]
    try:
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, errors="replace"
        )
    except OSError:
        process = None
    if process is None:
        yield None
        return
    meter = Tegrastats()
    follower = threading.Thread(target=meter.follow, args=[process.stdout], daemon=True)
    with process:
        follower.start()
        try:
            meter.has_answered.wait(interval + _SECONDS_FOR_TEGRASTATS_TO_START)
            # This spends the first reading, which was taken before the work began.
            yield meter if meter.watts(0) else None
        finally:
            process.kill()  # `tegrastats --stop` would end other people's as well.
            follower.join()


class Ina3221:
    name = "ina3221"

    def __init__(self, root: Path) -> None:
        self._rails: dict[str, list[Path]] = {}
        """For each rail, the files whose values, in thousandths, multiply to watts."""
        for chip in root.glob("sys/bus/i2c/devices/*"):
            if "ina3221" not in text_in(chip / "name"):
                continue
            for label in chip.glob("hwmon/hwmon*/in[123]_label"):  # Channel 7 sums the shunts.
                files = f"in{label.name[2]}_input", f"curr{label.name[2]}_input"
                self._rails[text_in(label)] = [label.with_name(name) for name in files]
            for label in chip.glob("iio:device*/rail_name_?"):  # JetPack 4
                self._rails[text_in(label)] = [label.with_name(f"in_power{label.name[-1]}_input")]
        self._rails.pop("NC", None)

    def watts(self, seconds: float) -> float | None:
        rails = {}
        for name, files in self._rails.items():
            rails[name] = 1.0
            for thousandths in map(number_in, files):
                if thousandths is None:  # A partial sum would pass for the whole.
                    return None
                rails[name] *= thousandths / 1000
        return total_watts(rails)


class Rapl:
    name = "rapl"

    def __init__(self, root: Path) -> None:
        # The other zones are parts of a package, or contain them all.
        self._packages = [
            zone
            for zone in root.glob("sys/class/powercap/intel-rapl:*")
            if text_in(zone / "name").startswith("package")
        ]
        self.counters = self._read_counters()

    def watts(self, seconds: float) -> float | None:
        if not (counters := self._read_counters()):
            return None
        microjoules = 0
        for zone, counter in counters.items():
            microjoules += counter - self.counters[zone]
            if counter < self.counters[zone]:
                microjoules += number_in(zone / "max_energy_range_uj") or self.counters[zone]
        self.counters = counters
        return microjoules / 1e6 / seconds or None  # Some virtual machines' counters stand still.

    def _read_counters(self) -> dict[Path, int]:
        """Empty unless all can be read; since Linux 5.10 that takes root."""
        values = {zone: number_in(zone / "energy_uj") for zone in self._packages}
        readable = {zone: value for zone, value in values.items() if value is not None}
        return readable if len(readable) == len(values) else {}
