"""Compiling a graph with the real TensorRT-RTX, which builds engines without a GPU.

It is newer than the boards' TensorRT, so a pass does not prove that they accept the graph.
"""

import re
import warnings
from collections import defaultdict
from dataclasses import dataclass

import onnx
import pytest

from edgeocr.runtimes.tensorrt.build import build_engine

# TensorRT builds these graphs, and then computes something else.
FATAL_WARNINGS = (
    "with UINT8 zero_point",
    "both a trip limit and a loop termination condition",
    "values are not self-consistent",
)
# The log is not an API: these follow the version pinned in the dev extra.
KERNEL = re.compile(r"^Name: .*?, LayerType: (\w+), Inputs: .*?Datatype: (\w+)(.*)$", re.MULTILINE)
SOURCE_NODE = re.compile(r"\[ONNX Layer: (.*?)\](?=[\x1e\x1f\[_]|$)")


@dataclass(frozen=True)
class Compiled:
    engine: bytes
    log: str
    convolutions: dict[str, frozenset[str]]
    """By ONNX node name, the input types (Int8, Half, Float) of its kernels in all profiles."""

    def convolutions_in(self, dtype):
        return {name for name, dtypes in self.convolutions.items() if dtypes == {dtype}}

    @property
    def int8_convolutions(self):
        return self.convolutions_in("Int8")


def compile_with_rtx(graph, options):
    """Build the ONNX file `graph` for the GPU nearest to Orin. Skips without TensorRT-RTX."""
    trt = pytest.importorskip("tensorrt_rtx")
    messages = []

    def without_gpu(config):
        config.num_compute_capabilities = 1
        config.set_compute_capability(trt.ComputeCapability.SM86, 0)
        config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*Timing cache operations are no-ops")
        built = build_engine(
            trt,
            graph.read_bytes(),
            options,
            configure=without_gpu,
            listener=lambda severity, message: messages.append((severity, message)),
        )
    fatal = [
        message
        for severity, message in messages
        if severity == "WARNING" and any(phrase in message for phrase in FATAL_WARNINGS)
    ]
    assert not fatal, "\n".join(fatal)
    log = "\n".join(message for _, message in messages)
    return Compiled(built.engine, log, convolution_types(onnx.load(graph), log))


def convolution_types(model, log):
    multiplying, other = defaultdict(set), defaultdict(set)
    kernels = KERNEL.findall(log)
    assert kernels, "TensorRT-RTX no longer lists its kernels in the way this helper reads"
    for kind, dtype, rest in kernels:
        # Kernels that only pad or quantise a convolution's input carry its name too.
        found = multiplying if kind in ("correlation", "gemm", "runtime_fusion") else other
        for name in SOURCE_NODE.findall(rest):
            found[name].add(dtype)
    names = [node.name for node in model.graph.node if node.op_type in ("Conv", "ConvTranspose")]
    return {name: frozenset(multiplying[name] or other[name]) for name in names}
