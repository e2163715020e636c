"""The targets: each a runtime, and the precisions to try on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from onnx import ModelProto

from edgeocr.errors import InputError
from edgeocr.quantize.backend import Backend
from edgeocr.quantize.onnxruntime import OnnxInt8
from edgeocr.quantize.openvino import OpenVINOInt8
from edgeocr.quantize.survey import Survey
from edgeocr.quantize.tensorrt import TensorRTFp16, TensorRTInt8
from edgeocr.runtimes.session import Array, Precision
from edgeocr.runtimes.table import RuntimeName

LEAST_LOWERED_SHARE = 50.0


@dataclass(frozen=True)
class Target:
    name: str
    runtime: RuntimeName
    precisions: tuple[Precision, ...]
    """With several, each is timed and the fastest that passes ships."""
    backend: Callable[[ModelProto, Survey, Sequence[Array]], Backend] | None = None
    """What writes the precisions that need calibration."""
    alternative: str | None = None
    """The target to suggest when this one fails."""
    standalone: bool = False
    """Whether an app uses the graph with no other file."""


TARGETS = {
    target.name: target
    for target in (
        Target("onnx", "onnxruntime", ("fp32",)),
        Target("cpu-fp32", "openvino", ("fp32",)),
        Target("cpu-int8", "openvino", ("int8",), OpenVINOInt8, "cpu"),
        Target("cpu", "openvino", ("fp32", "bf16", "int8", "int8+bf16"), OpenVINOInt8),
        Target("jetson-fp16", "tensorrt", ("fp16",), TensorRTFp16, "onnx"),
        Target("jetson-int8", "tensorrt", ("int8",), TensorRTInt8, "jetson-fp16"),
        Target("mobile-int8", "onnxruntime", ("int8",), OnnxInt8, "onnx", standalone=True),
    )
}


def target_named(name: str) -> Target:
    if name.lower() not in TARGETS:
        raise InputError(f"unknown target {name!r}; choose from {', '.join(TARGETS)}")
    return TARGETS[name.lower()]
