"""A diagnosis as people read it."""

from collections.abc import Iterator

from edgeocr.devices.boards import Jetson
from edgeocr.devices.doctor import Diagnosis
from edgeocr.devices.telemetry import Telemetry
from edgeocr.report.terminal import print_table

_UNREADABLE = "no sensor that this user can read"


def print_diagnosis(diagnosis: Diagnosis) -> None:
    for name, value in _facts(diagnosis):
        print(f"{name + ':':<14}{value}")
    print()
    print_table(
        ("Target", "Here", "Runtime"),
        [
            (each.target, each.status, f"{each.runtime} {each.version or ''}".strip())
            for each in diagnosis.targets
        ],
    )
    print()
    if any(each.status == "simulated" for each in diagnosis.targets):
        print("A simulated target can be gated here, but neither served nor timed.")
    if ready := [tool for tool, remedy in diagnosis.tools.items() if remedy is None]:
        print(f"Also ready: {', '.join(ready)}.")
    remedies = {each.runtime: each.remedy for each in diagnosis.targets} | diagnosis.tools
    for name, remedy in remedies.items():
        if remedy:
            print(f"For {name}: {remedy}")


def _facts(diagnosis: Diagnosis) -> Iterator[tuple[str, str]]:
    machine = diagnosis.machine
    yield "edgeocr", f"{diagnosis.edgeocr} on Python {diagnosis.python}"
    yield "CPU", f"{machine.cpu} ({machine.architecture}), {diagnosis.cores} usable core(s)"
    yield "CPU features", " ".join(machine.features) or "none that speed up a network"
    yield "GPU", diagnosis.gpu or "none that TensorRT can use"
    if diagnosis.jetson:
        yield from _jetson_facts(diagnosis.jetson)
    yield from _sensors(diagnosis.telemetry)


def _jetson_facts(jetson: Jetson) -> Iterator[tuple[str, str]]:
    board = jetson.board
    yield "Board", f"{board.title} (--board {board.name})" if board else jetson.model or "a Jetson"
    yield "JetPack", f"{jetson.jetpack or 'unknown'} (L4T {jetson.l4t or 'unknown'})"


def _sensors(now: Telemetry) -> Iterator[tuple[str, str]]:
    yield "Power", f"{now.mean_watts:.1f} W by {now.power_source}" if now.joules else _UNREADABLE
    yield "Temperature", _UNREADABLE if now.peak_celsius is None else f"{now.peak_celsius:.0f} C"
    yield "Throttled", {True: "yes", False: "no", None: _UNREADABLE}[now.throttled]
    if now.power_mode:
        yield "Power mode", now.power_mode
