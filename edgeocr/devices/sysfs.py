"""Reading the small files in which the kernel describes the hardware."""

import os
from pathlib import Path

ROOT = Path("/")


def text_in(path: Path) -> str:
    """Empty if the file is absent, private to root, or a sensor that is switched off."""
    try:
        with path.open("rb", buffering=0) as file:
            # On the EAGAIN of a sleeping Jetson sensor, os.read raises and file.read gives None.
            return os.read(file.fileno(), 4096).decode(errors="replace").strip("\0 \r\n")
    except OSError:
        return ""


def number_in(path: Path) -> int | None:
    try:
        return int(text_in(path))
    except ValueError:
        return None
