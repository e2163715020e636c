"""What the precision search needs from a way of lowering precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from onnx import ModelProto

from edgeocr.quantize.survey import Layer

ONNX_GRAPH = "model.onnx"


@dataclass(frozen=True)
class Plan:
    lowered: frozenset[str]
    """The layers that leave float32."""
    method: str
    """One of the back end's `methods`."""


@dataclass(frozen=True)
class Written:
    """A graph's files, by name."""

    graph: str
    simulation: str | None = None
    lowered: frozenset[str] = frozenset()
    """The layers that really left float32, which a runtime may have made fewer than planned."""


class Backend(Protocol):
    @property
    def layers(self) -> Sequence[Layer]:
        """The layers that it can lower, and that gain by it."""

    @property
    def methods(self) -> Sequence[str]:
        """Its ways of choosing ranges, the usual best first."""

    def imitate(self, model: ModelProto, layer: str) -> ModelProto:
        """`model` with one layer's rounding, for ONNX Runtime. It need only be close."""

    def write(self, plan: Plan, folder: Path) -> Written: ...
