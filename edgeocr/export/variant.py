"""One graph that could ship, and how to run and time it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import onnx

from edgeocr.bundle.manifest import Artefact
from edgeocr.data.lines import Line
from edgeocr.devices.throughput import latencies, lines_per_second
from edgeocr.errors import GateError
from edgeocr.export.head import with_greedy_head
from edgeocr.export.source import Source
from edgeocr.export.targets import LEAST_LOWERED_SHARE
from edgeocr.gate.compare import Comparison
from edgeocr.reading.opening import must_simulate, open_artefact, pipeline_for
from edgeocr.reading.pipeline import Pipeline
from edgeocr.reading.segmenter import Segmenter
from edgeocr.report.outcome import Trial


class Timing(NamedTuple):
    lines_per_second: float
    latency_ms: tuple[float, ...]


@dataclass(frozen=True)
class Variant:
    folder: Path
    artefact: Artefact
    lowered: frozenset[str]
    lowered_share: float | None = None
    float_layers: tuple[str, ...] = ()
    method: str | None = None
    tuning: Comparison | None = None
    speed: float | None = None

    @property
    def risk(self) -> float:
        return self.tuning.drop + self.tuning.standard_error if self.tuning else 0

    @property
    def shortfalls(self) -> list[str]:
        """Reasons why it would be mislabelled, however well it reads."""
        if self.lowered_share is None or self.lowered_share >= LEAST_LOWERED_SHARE:
            return []
        return [
            f"only {self.lowered_share:.0f}% of the multiply-adds can gain by "
            f"{self.artefact.precision}, and the target needs {LEAST_LOWERED_SHARE:.0f}%"
        ]

    def open(self) -> Pipeline | Segmenter:
        simulate = must_simulate(self.artefact)
        return pipeline_for(*open_artefact(self.artefact, self.folder.joinpath, simulate=simulate))

    def lines_per_second(self, lines: Sequence[Line]) -> float | None:
        """None for a graph that overflows."""
        with self.open() as pipeline, suppress(GateError):
            return lines_per_second(pipeline, lines)
        return None

    def timing(self, lines: Sequence[Line]) -> Timing | None:
        with self.open() as pipeline, suppress(GateError):
            return Timing(lines_per_second(pipeline, lines), latencies(pipeline, lines))
        return None

    def summary(self, speed: float | None = None) -> Trial:
        return Trial(
            precision=self.artefact.precision,
            method=self.method,
            lowered_share=self.lowered_share,
            float_layers=len(self.float_layers),
            tuning_drop=self.tuning.drop if self.tuning else None,
            lines_per_second=speed,
        )


def source_variant(source: Source, lines: Sequence[Line], folder: Path) -> Variant:
    """The float model with its own preprocessing."""
    artefact = Artefact(
        runtime="onnxruntime",
        precision="fp32",
        graph="source.onnx",
        spec=source.native_spec,
        classes=len(source.spec.classes),
    )
    onnx.save(with_greedy_head(source.graph(lines)), folder / artefact.graph)
    return Variant(folder, artefact, frozenset())
