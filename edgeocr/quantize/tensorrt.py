"""The back ends for Jetson: ONNX files in the forms that TensorRT builds."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

import onnx
from onnx import ModelProto

from edgeocr.quantize.backend import ONNX_GRAPH, Plan, Written
from edgeocr.quantize.half import half_nodes, to_half
from edgeocr.quantize.qdq import RANGE_METHODS, Quantiser, Scheme, quantisable
from edgeocr.quantize.survey import Survey
from edgeocr.runtimes.session import Array

SIMULATION = "simulation.onnx"
# Confidences are computed from the logits in float32.
_READ_IN_FLOAT32 = ("logits",)


class TensorRTFp16:
    methods: Sequence[str] = ("nearest",)

    def __init__(self, model: ModelProto, survey: Survey, batches: Sequence[Array]) -> None:
        self._model, self._survey = model, survey
        safe = half_nodes(model, survey, {layer.name for layer in survey.layers})
        self.layers = [layer for layer in survey.layers if layer.name in safe]

    def imitate(self, model: ModelProto, layer: str) -> ModelProto:
        return self.halved(model, {layer}, simulate=True)

    def halved(self, model: ModelProto, layers: Collection[str], simulate: bool) -> ModelProto:
        nodes = half_nodes(model, self._survey, layers, _READ_IN_FLOAT32)
        return to_half(model, self._survey, nodes, simulate)

    def write(self, plan: Plan, folder: Path) -> Written:
        return _write(partial(self.halved, self._model, plan.lowered), plan, folder)


class TensorRTInt8:
    """Symmetric Q/DQ. The other layers, recurrent ones among them, run in FP16 where it is safe."""

    methods = RANGE_METHODS

    def __init__(self, model: ModelProto, survey: Survey, batches: Sequence[Array]) -> None:
        self._model = model
        self._rest = TensorRTFp16(model, survey, batches)
        self._quantiser = Quantiser(survey, Scheme(symmetric=True, largest_weight=127))
        self.layers = quantisable(model, survey)

    def imitate(self, model: ModelProto, layer: str) -> ModelProto:
        return self._quantiser.apply(model, {layer}, self.methods[0])

    def write(self, plan: Plan, folder: Path) -> Written:
        rest = {layer.name for layer in self._rest.layers} - plan.lowered

        def graph(simulate: bool) -> ModelProto:
            mixed = self._rest.halved(self._model, rest, simulate)
            return self._quantiser.apply(mixed, plan.lowered, plan.method, not simulate)

        return _write(graph, plan, folder)


def _write(graph: Callable[[bool], ModelProto], plan: Plan, folder: Path) -> Written:
    for name in (ONNX_GRAPH, SIMULATION):
        onnx.save(graph(name == SIMULATION), folder / name)
    return Written(ONNX_GRAPH, SIMULATION, plan.lowered)
