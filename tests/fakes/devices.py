"""Devices that are folders on this machine, behind an `ssh` that opens no connection."""

import os
import shlex
import sys
from pathlib import Path

import numpy as np

from tests.fakes.filesystem import write_files

PROGRAM = "edgeocr-venv/bin/edgeocr"
EDGEOCR = f'exec {shlex.quote(sys.executable)} -m edgeocr "$@"'

_SSH = """#!/bin/sh
while [ "$1" != -- ]; do shift; done
export HOME="$FAKE_DEVICES/$2" TMPDIR="$FAKE_DEVICES/$2/tmp" PATH=/usr/bin:/bin
[ -d "$HOME" ] || { echo "ssh: Could not resolve hostname $2" >&2; exit 255; }
exec sh -c "$3"
"""
# Every Python process on the board gets the fakes, the benchmark's workers too.
_BOARD = """
import pytest
from tests.fakes import devices, tensorrt
patch = pytest.MonkeyPatch()
machine = tensorrt.install(patch, "10.3", {cache!r})
if {misreads}:
    devices.misread(patch)
"""


class Devices:
    def __init__(self, root, monkeypatch):
        self._root = write_files(root, {"bin/ssh": _SSH})
        monkeypatch.setenv("PATH", str(root / "bin"), prepend=os.pathsep)
        monkeypatch.setenv("FAKE_DEVICES", str(root))

    def add(self, name, script=EDGEOCR):
        """A device whose edgeocr is this shell script. Gives the arguments that name it."""
        (self._root / name / "tmp").mkdir(parents=True, exist_ok=True)
        if script is not None:
            write_files(self._root / name, {PROGRAM: f"#!/bin/sh\n{script}"})
        return "--device", name

    def add_board(self, name, misreads=False):
        """One with the fake TensorRT."""
        home = self._root / name
        start_up = _BOARD.format(cache=str(home / "engines"), misreads=misreads)
        write_files(home, {"site/sitecustomize.py": start_up})
        path = shlex.quote(f"{home / 'site'}:{Path(__file__).parents[2]}")
        return self.add(name, f"PYTHONPATH={path} {EDGEOCR}")

    def leftovers(self):
        return list(self._root.glob("*/tmp/edgeocr*"))


def misread(monkeypatch):
    """Make the fake TensorRT's engines run without an error, and give the wrong classes."""
    from tests.fakes.tensorrt_engine import Network

    run = Network.run

    def shifted(network, batch):
        outputs = run(network, batch)
        return outputs | {"ids": np.maximum(outputs["ids"] - 1, 0)}

    monkeypatch.setattr(Network, "run", shifted)
