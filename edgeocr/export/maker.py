"""The graphs that a target could ship, each scored on the tuning lines."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec
import onnx

from edgeocr.bundle.manifest import Artefact
from edgeocr.calibration.selection import Selection, batches_of
from edgeocr.export.shipping import Shipping
from edgeocr.export.standalone import make_standalone
from edgeocr.export.targets import LEAST_LOWERED_SHARE, Target
from edgeocr.export.variant import Variant
from edgeocr.files import temporary_sibling
from edgeocr.gate.compare import Baseline
from edgeocr.gate.judge import read_or_fault
from edgeocr.progress import say
from edgeocr.quantize import openvino
from edgeocr.quantize.backend import ONNX_GRAPH, Backend, Plan, Written
from edgeocr.quantize.search import search
from edgeocr.quantize.sensitivity import Sensitivity, rank_layers
from edgeocr.quantize.survey import survey
from edgeocr.runtimes.openvino import has_bf16
from edgeocr.runtimes.session import Precision
from edgeocr.runtimes.table import RuntimeName

LANGUAGE_MODEL = "language-model.bin"
_RANKING_LINES, _RANKING_PAGES = 24, 2
_LAYERS_ALWAYS_RANKED = 16


@dataclass(frozen=True)
class Tuning:
    selection: Selection
    baseline: Baseline[Any]
    max_drop: float


@dataclass
class VariantMaker:
    target: Target
    shipping: Shipping
    workspace: Path
    tuning: Tuning | None
    tried: list[Variant] = field(default_factory=list)
    work: dict[str, float] = field(default_factory=dict)
    """Each layer's percentage of the multiply-adds."""
    _ranking: list[Sensitivity] = field(default_factory=list)
    _backend: Backend | None = None

    def best_first(self) -> list[Variant]:
        """What to put before the gate, in order, until one passes."""
        precisions = self.target.precisions
        if len(precisions) == 1:
            return [self._make(precisions[0])]
        assert self.tuning
        possible = [each for each in precisions if "bf16" not in each or has_bf16()]
        variants = [self._make(precision) for precision in possible]
        timed = [self._timed(variant) for variant in variants if not variant.shortfalls]
        by_speed = sorted(timed, key=lambda variant: -(variant.speed or 0))
        most = self.tuning.max_drop
        return [
            variant
            for variant in by_speed
            if variant.artefact.precision == "fp32"
            or (variant.tuning and variant.tuning.drop <= most)
        ]

    def sensitivities(self) -> list[Sensitivity]:
        """Those that the search needed, or else those that cost next to nothing to measure."""
        is_cheap = self._backend and len(self._backend.layers) <= _LAYERS_ALWAYS_RANKED
        if is_cheap and not self.loses_in_float:
            return self._rank()
        return self._ranking

    def _rank(self) -> list[Sensitivity]:
        assert self.tuning and self._backend
        if not self._ranking:
            spec = self.shipping.spec
            count = _RANKING_PAGES if spec.task == "page" else _RANKING_LINES
            few = batches_of(self.tuning.selection.calibration[:count], spec, size=4)
            self._ranking = rank_layers(self._backend, self.shipping.logits_graph, few)
        return self._ranking

    def _make(self, precision: Precision) -> Variant:
        if precision == "fp32":
            return self._float
        if precision == "bf16":
            return self._scored(self._write(precision, self._write_float))
        if precision == "int8+bf16":
            artefact = msgspec.structs.replace(self._searched.artefact, precision=precision)
            return self._scored(replace(self._searched, artefact=artefact))
        return self._searched

    @cached_property
    def _float(self) -> Variant:
        return self._scored(self._write("fp32", self._write_float))

    @property
    def loses_in_float(self) -> bool:
        """Whether the tuning lines clearly lose too much before any layer is lowered."""
        if not (self.tuning and self.shipping.differs and (found := self._float.tuning)):
            return False
        return found.drop - found.standard_error > self.tuning.max_drop

    @cached_property
    def _searched(self) -> Variant:
        assert self.tuning and self.target.backend
        shipping, lines = self.shipping, self.tuning.selection.calibration
        batches = batches_of(lines, shipping.spec)
        costs = survey(shipping.graph, batches)
        self.work = {each.name: costs.share_of(frozenset([each.name])) for each in costs.layers}
        self._backend = backend = self.target.backend(shipping.graph, costs, batches)
        precision: Precision = "int8" if "int8" in self.target.precisions else "fp16"

        def attempt(plan: Plan) -> Variant:
            variant = self._write(precision, partial(backend.write, plan))
            floats = tuple(each.name for each in costs.layers if each.name not in variant.lowered)
            share = costs.share_of(variant.lowered)
            return self._scored(
                replace(variant, lowered_share=share, float_layers=floats, method=plan.method)
            )

        def rank() -> list[Sensitivity]:
            return [] if self.loses_in_float else self._rank()

        def allowed(lowered: frozenset[str]) -> bool:
            return costs.share_of(lowered) >= LEAST_LOWERED_SHARE

        return search(backend, attempt, rank, allowed, self.tuning.max_drop)

    def _runtime(self, precision: Precision) -> RuntimeName:
        # No Jetson target ships float32, so there it is only ever a yardstick.
        is_yardstick = precision == "fp32" and self.target.runtime == "tensorrt"
        return "onnxruntime" if is_yardstick else self.target.runtime

    def _write_float(self, folder: Path) -> Written:
        if self.target.runtime == "openvino":
            return openvino.write_float(self.shipping.graph, folder)
        onnx.save(self.shipping.graph, folder / ONNX_GRAPH)
        return Written(ONNX_GRAPH)

    def _write(self, precision: Precision, write: Callable[[Path], Written]) -> Variant:
        folder, shipping = temporary_sibling(self.workspace / "variant"), self.shipping
        folder.mkdir()
        written = write(folder)
        if self.target.standalone:
            make_standalone(folder / written.graph, shipping.spec)
        if shipping.language_model:
            (folder / LANGUAGE_MODEL).write_bytes(shipping.language_model)
        artefact = Artefact(
            runtime=self._runtime(precision),
            precision=precision,
            graph=written.graph,
            simulation=written.simulation,
            spec=shipping.spec,
            classes=len(shipping.spec.classes),
            decoding=shipping.decoding,
            language_model=LANGUAGE_MODEL if shipping.language_model else None,
        )
        return Variant(folder, artefact, written.lowered)

    def _scored(self, variant: Variant) -> Variant:
        if self.tuning:
            baseline = self.tuning.baseline
            with variant.open() as pipeline:
                outputs, _ = read_or_fault(pipeline, baseline, "Tuning")
            variant = replace(variant, tuning=baseline.compare(outputs))
            say(f"Tried {variant.summary()}")
        self.tried.append(variant)
        return variant

    def _timed(self, variant: Variant) -> Variant:
        assert self.tuning
        speed = variant.lines_per_second(self.tuning.baseline.lines)
        timed = self.tried[self.tried.index(variant)] = replace(variant, speed=speed)
        return timed
