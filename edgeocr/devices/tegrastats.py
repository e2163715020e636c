"""What NVIDIA's tegrastats and nvpmodel print, from JetPack 4 to 7."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

# Rails are current/average or current/average/maximum, in mW, with or without the unit.
_RAIL = re.compile(r"(?<!\S)([A-Z]\w*) (\d{1,9})(?:mW)?(?:/\d+(?:mW)?){1,2}(?!\S)")
_SENSOR = re.compile(r"(?<!\S)([\w-]+)@(-?\d{1,9}(?:\.\d+)?)C")
_POWER_MODE = re.compile(r"^NV Power Mode: *(\S.*?)\s*$", re.MULTILINE)


class TegrastatsLine(NamedTuple):
    watts: dict[str, float]
    """By rail."""
    celsius: dict[str, float]
    """By sensor."""


def parse_tegrastats(line: str) -> TegrastatsLine:
    return TegrastatsLine(
        {rail: int(milliwatts) / 1000 for rail, milliwatts in _RAIL.findall(line)},
        {sensor: float(degrees) for sensor, degrees in _SENSOR.findall(line)},
    )


def parse_power_mode(output: str) -> str | None:
    """The name from `nvpmodel -q`. Its number is left out, as it differs from board to board."""
    found = _POWER_MODE.search(output)
    return found[1] if found else None


def power_mode(root: Path) -> str | None:
    command = [str(root / "usr/sbin/nvpmodel"), "-q"]
    try:
        answer = subprocess.run(command, capture_output=True, errors="replace", timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return parse_power_mode(answer.stdout)
