"""The back end for CPUs: OpenVINO's format, in float or in INT8 through NNCF."""

import io
import logging
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import openvino
from onnx import ModelProto

from edgeocr.errors import needs_extra
from edgeocr.quantize.backend import Plan, Written
from edgeocr.quantize.openvino_forms import in_fast_forms
from edgeocr.quantize.qdq import CPU_SCHEME, RANGE_METHODS, Quantiser, quantisable, with_joiners
from edgeocr.quantize.survey import Survey
from edgeocr.runtimes.openvino import OpenVINOSession
from edgeocr.runtimes.session import Array, SessionOptions

GRAPH = "model.xml"
_WEIGHTED = ("Convolution", "GroupConvolution", "ConvolutionBackpropData", "MatMul")


def write_float(model: ModelProto, folder: Path) -> Written:
    _save(_convert(model), folder)
    return Written(GRAPH)


class OpenVINOInt8:
    methods = ("mean-range", "full-range")

    def __init__(self, model: ModelProto, survey: Survey, batches: Sequence[Array]) -> None:
        self._model, self._converted = model, _convert(model)
        self._batches = batches
        self._imitator = Quantiser(survey, CPU_SCHEME)
        operations = _operations_by_layer(self._converted, model)
        self.layers = [layer for layer in quantisable(model, survey) if layer.name in operations]
        self._operations = operations

    def imitate(self, model: ModelProto, layer: str) -> ModelProto:
        return self._imitator.apply(model, {layer}, RANGE_METHODS[0])

    def write(self, plan: Plan, folder: Path) -> Written:
        if not plan.lowered:
            _save(self._converted, folder)
            return Written(GRAPH)
        with needs_extra("export"):
            import nncf
            from nncf.quantization.range_estimator import RangeEstimatorParametersSet as Estimators

        nncf.set_log_level(logging.ERROR)
        chosen = {self._operations[layer] for layer in plan.lowered}
        # A U-Net's decoder stays in float unless its upsampling and skips are in INT8 as well.
        joined = {
            node.output[0]
            for node in with_joiners(self._model, plan.lowered)
            if node.op_type in ("Concat", "Resize")
        }
        others = [
            name
            for operation in self._converted.get_ops()
            if operation.get_type_name() not in ("Constant", "Parameter", "Result", "MaxPool")
            and (name := operation.get_friendly_name()) not in chosen
            and joined.isdisjoint(operation.output(0).get_names())
        ]
        estimator = Estimators.MINMAX if plan.method == "full-range" else Estimators.MEAN_MINMAX
        # NNCF draws its progress on stdout, which is for results.
        with redirect_stdout(io.StringIO()):
            quantised = nncf.quantize(
                self._converted.clone(),
                nncf.Dataset(self._batches),
                subset_size=len(self._batches),
                preset=nncf.QuantizationPreset.MIXED,
                ignored_scope=nncf.Scope(names=others, validate=False),
                advanced_parameters=nncf.AdvancedQuantizationParameters(
                    overflow_fix=nncf.OverflowFix.ENABLE,  # 7-bit weights
                    activations_range_estimator_params=estimator,
                ),
            )
        _save(quantised, folder)
        in_int8 = _running_in_int8(folder / GRAPH)
        lowered = frozenset(layer for layer in plan.lowered if self._operations[layer] in in_int8)
        return Written(GRAPH, None, lowered)


def _convert(model: ModelProto) -> Any:
    # Core.read_model would leave each bias to be reshaped at run time, which blocks fusions.
    return openvino.convert_model(io.BytesIO(in_fast_forms(model).SerializeToString()))


def _save(model: Any, folder: Path) -> None:
    openvino.save_model(model, folder / GRAPH, compress_to_fp16=False)


def _running_in_int8(graph: Path) -> set[str]:
    """Read back from the compiled model, since a CPU may lack the kernel for a quantised layer."""
    compiled = OpenVINOSession(graph, SessionOptions("int8", (), requests=1)).compiled
    nodes = (operation.get_rt_info() for operation in compiled.get_runtime_model().get_ops())
    return {
        name
        for node in nodes
        if node["runtimePrecision"].astype(str) in ("u8", "i8")
        for name in node["originalLayersNames"].astype(str).split(",")
    }


def _operations_by_layer(converted: Any, model: ModelProto) -> dict[str, str]:
    """OpenVINO renames nodes but keeps tensors' names, so go back from each layer's output."""
    producers = {
        name: operation
        for operation in converted.get_ops()
        for output in operation.outputs()
        for name in output.get_names()
    }
    found = {}
    for node in model.graph.node:
        operation = producers.get(node.output[0])
        while operation and operation.get_type_name() not in _WEIGHTED and operation.inputs():
            operation = operation.input_value(0).get_node()
        if operation and operation.get_type_name() in _WEIGHTED:
            found[node.name] = operation.get_friendly_name()
    return found
