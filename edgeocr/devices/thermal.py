"""Temperatures, and whether heat or current has slowed the clocks."""

import re
from collections.abc import Mapping
from pathlib import Path

from edgeocr.devices.sysfs import number_in, text_in

_NOT_THE_PROCESSOR = re.compile("pmic|wifi", re.IGNORECASE)  # A Jetson's PMIC always says 100.
_COLDEST_REAL_CELSIUS = -60  # A sensor that is off says -256.
_SLOWS_A_CLOCK = re.compile("cpufreq|devfreq|balanced|throttle")  # The rest are fans and alerts.


def hottest(celsius_by_sensor: Mapping[str, float]) -> float | None:
    return max(
        (
            celsius
            for sensor, celsius in celsius_by_sensor.items()
            if celsius > _COLDEST_REAL_CELSIUS and not _NOT_THE_PROCESSOR.search(sensor)
        ),
        default=None,
    )


class Thermal:
    def __init__(self, root: Path) -> None:
        zones = root.glob("sys/class/thermal/thermal_zone*")
        self._sensors = {f"{zone.name} {text_in(zone / 'type')}": zone / "temp" for zone in zones}
        self._brakes = [
            device / "cur_state"
            for device in root.glob("sys/class/thermal/cooling_device*")
            if _SLOWS_A_CLOCK.search(text_in(device / "type"))
        ]
        counters = [
            *root.glob("sys/class/hwmon/hwmon*/oc?_event_cnt"),  # Over-current on Orin and Thor.
            *root.glob("sys/devices/system/cpu/cpu*/thermal_throttle/*_throttle_count"),
        ]
        self._events_at_start = {path: number_in(path) for path in counters}

    def celsius(self) -> float | None:
        readings = {name: number_in(path) for name, path in self._sensors.items()}
        return hottest({name: n / 1000 for name, n in readings.items() if n is not None})

    def is_throttling(self) -> bool | None:
        states = [state for state in map(number_in, self._brakes) if state is not None]
        return any(states) if states else None

    def counted_throttling(self) -> bool | None:
        """Whether the hardware's own event counters have moved since this object was made."""
        moved = [
            now > before
            for path, before in self._events_at_start.items()
            if before is not None and (now := number_in(path)) is not None
        ]
        return any(moved) if moved else None
