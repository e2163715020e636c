"""The back end for phones and browsers: Q/DQ in the form that ONNX Runtime runs in integers."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxruntime
from onnx import ModelProto
from onnxruntime import quantization

from edgeocr.quantize.backend import ONNX_GRAPH, Plan, Written
from edgeocr.quantize.graphs import copy_of
from edgeocr.quantize.qdq import (
    CPU_SCHEME,
    JOINERS,
    RANGE_METHODS,
    Quantiser,
    quantisable,
    with_joiners,
)
from edgeocr.quantize.survey import Survey
from edgeocr.runtimes.session import Array

_LIGHT_CLASSIFIER = 10.0
_LINES_PER_RANGE = 8


class _Batches:
    def __init__(self, name: str, batches: Sequence[Array]) -> None:
        self._feeds = ({name: batch} for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._feeds, None)


class OnnxInt8:
    methods = ("mean-range", "full-range")

    def __init__(self, model: ModelProto, survey: Survey, batches: Sequence[Array]) -> None:
        self._model, self._batches = model, batches
        self._imitator = Quantiser(survey, CPU_SCHEME)
        # Its INT8 kernels round their output too, and logits need more than 256 levels.
        last = survey.layers[-1] if survey.layers else None
        is_light = last and survey.share_of(frozenset([last.name])) < _LIGHT_CLASSIFIER
        self.layers = [
            each
            for each in quantisable(model, survey)
            if each.operator != "ConvTranspose" and (each != last or not is_light)
        ]

    def imitate(self, model: ModelProto, layer: str) -> ModelProto:
        return self._imitator.apply(model, {layer}, RANGE_METHODS[0])

    def write(self, plan: Plan, folder: Path) -> Written:
        path = folder / ONNX_GRAPH
        if not plan.lowered:
            onnx.save(self._model, path)
            return Written(ONNX_GRAPH)
        logging.disable(logging.WARNING)  # It advises, through the root logger, what is done.
        try:
            quantization.quantize_static(
                copy_of(self._model),
                path,
                _Batches(self._model.graph.input[0].name, self._batches),
                op_types_to_quantize=["Conv", "MatMul", "Gemm", *JOINERS],
                nodes_to_quantize=[node.name for node in with_joiners(self._model, plan.lowered)],
                per_channel=True,
                reduce_range=True,  # 7-bit weights
                activation_type=quantization.QuantType.QUInt8,
                extra_options={
                    "CalibMovingAverage": plan.method == "mean-range",
                    "CalibMovingAverageConstant": 1 / _LINES_PER_RANGE,
                },
            )
        finally:
            logging.disable(logging.NOTSET)
        return Written(ONNX_GRAPH, None, plan.lowered - _running_in_float(path))


def _running_in_float(graph: Path) -> set[str]:
    """Read back from the optimised graph, since a Q/DQ pair that is not fused saves nothing."""
    with TemporaryDirectory(prefix="edgeocr-") as folder:
        settings = onnxruntime.SessionOptions()
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        settings.optimized_model_filepath = str(Path(folder, ONNX_GRAPH))
        onnxruntime.InferenceSession(graph, settings, ["CPUExecutionProvider"])
        nodes = onnx.load(settings.optimized_model_filepath).graph.node
    floats = ("Conv", "FusedConv", "MatMul", "FusedMatMul", "Gemm", "FusedGemm")
    return {node.name for node in nodes if node.op_type in floats}
