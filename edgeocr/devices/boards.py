"""The Jetson boards, and which of them this machine is."""

import re
from pathlib import Path

import msgspec

from edgeocr.devices.sysfs import ROOT, text_in
from edgeocr.errors import InputError


class JetPack(msgspec.Struct, frozen=True):
    """A major release, described by its oldest TensorRT."""

    major: int
    tensorrt: tuple[int, int]
    max_opset: int

    def __str__(self) -> str:
        return f"JetPack {self.major} (TensorRT {self.tensorrt[0]}.{self.tensorrt[1]})"


JETPACKS = {
    4: JetPack(4, (8, 2), 13),
    5: JetPack(5, (8, 5), 17),
    6: JetPack(6, (8, 6), 17),
    7: JetPack(7, (10, 13), 20),  # The opset is TensorRT 10.1's, so a lower bound.
}
OLDEST_USABLE_JETPACK = JETPACKS[5]
"""The first whose TensorRT takes uint8 input and opset 17."""

_JETPACK_OF_L4T = {32: 4, 34: 5, 35: 5, 36: 6, 38: 7, 39: 7}


class Board(msgspec.Struct, frozen=True):
    name: str
    title: str
    capability: tuple[int, int]
    has_fast_int8: bool
    jetpacks: tuple[int, ...]
    compatible: str
    """A pattern for the entry of /proc/device-tree/compatible that identifies the module."""

    @property
    def oldest_jetpack(self) -> JetPack:
        """The oldest that edgeocr's graphs can run on, or else the board's last."""
        usable = [major for major in self.jetpacks if major >= OLDEST_USABLE_JETPACK.major]
        return JETPACKS[min(usable, default=max(self.jetpacks))]

    def check_precision(self, precision: str) -> None:
        if precision != "int8" or self.has_fast_int8:
            return
        raise InputError(
            f"{self.title} has no fast INT8; the target for such a GPU is jetson-fp16. This board "
            f"also stops at {self.oldest_jetpack}, which is too old for edgeocr's graphs, "
            "so use --target onnx and run on its CPU."
        )


BOARDS = (
    Board("orin-nano", "Jetson Orin Nano", (8, 7), True, (5, 6, 7), "p3767-000[345]"),
    Board("orin-nx", "Jetson Orin NX", (8, 7), True, (5, 6, 7), "p3767-000[012]"),
    Board("agx-orin", "Jetson AGX Orin", (8, 7), True, (5, 6, 7), "p3701"),
    Board("thor", "Jetson AGX Thor", (11, 0), True, (7,), "tegra264"),
    Board("xavier", "Jetson Xavier", (7, 2), True, (4, 5), "tegra194"),
    Board("tx2", "Jetson TX2", (6, 2), False, (4,), "tegra186"),
    Board("nano", "Jetson Nano", (5, 3), False, (4,), "tegra210"),
)


class Jetson(msgspec.Struct, frozen=True):
    """What a running board says of itself. A container often hides a part of it."""

    model: str | None
    board: Board | None
    l4t: str | None
    jetpack: int | None


def board_named(name: str) -> Board:
    """Takes `orin-nano` as well as `Jetson Orin Nano Super 8GB`."""
    if board := _board_mentioned_in(name):
        return board
    names = ", ".join(board.name for board in BOARDS)
    raise InputError(f"There is no board called {name!r}. Choose from: {names}.")


def detect_jetson(root: Path = ROOT) -> Jetson | None:
    """None on any other machine."""
    model = text_in(root / "proc/device-tree/model")
    compatible = text_in(root / "proc/device-tree/compatible")
    release = re.search(r"R(\d+) .*?REVISION: ([\d.]+)", text_in(root / "etc/nv_tegra_release"))
    if not release and "nvidia,tegra" not in compatible:
        return None
    # The module's part number outranks the model, which often names the carrier board's kit.
    by_part = (board for board in BOARDS if re.search(board.compatible, compatible))
    return Jetson(
        model=model or None,
        board=next(by_part, None) or _board_mentioned_in(model),
        l4t=".".join(release.groups()) if release else None,
        jetpack=_JETPACK_OF_L4T.get(int(release[1])) if release else None,
    )


def _board_mentioned_in(text: str) -> Board | None:
    words = set(re.findall(r"[a-z0-9]+", text.lower()))
    named = [board for board in BOARDS if words >= {*board.name.split("-")}]
    if "orin" in words:  # An Orin Nano is not also a Nano.
        named = [board for board in named if board.name != "nano"]
    return named[0] if len(named) == 1 else None
