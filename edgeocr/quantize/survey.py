"""One pass over the calibration lines: what each layer costs, and what values flow through it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto

from edgeocr.errors import InputError
from edgeocr.progress import track
from edgeocr.quantize.graphs import attribute, constants_of, copy_of, open_in_memory, subgraphs
from edgeocr.runtimes.session import Array

DENSE = ("Conv", "ConvTranspose", "MatMul", "Gemm")
RECURRENT = ("LSTM", "GRU", "RNN")

_VALUES_KEPT_PER_TENSOR = 100_000
# What going to INT8 costs, in float multiply-adds: converting a value, and calling a kernel.
_COST_PER_VALUE = 16
_COST_PER_LAYER = 100_000


@dataclass(frozen=True)
class Layer:
    """A node that multiplies by weights. Costs are for one line."""

    name: str
    operator: str
    multiply_adds: float
    values_moved: float
    """Those it would have to convert to INT8, or back."""

    @property
    def saving(self) -> float:
        """An estimate of the work that INT8 saves. Depthwise and tiny layers come out below 0."""
        return self.multiply_adds - _COST_PER_VALUE * self.values_moved - _COST_PER_LAYER


@dataclass
class LayerInput:
    """The values seen in one tensor that a layer takes."""

    samples: list[NDArray[np.float32]] = field(default_factory=list)
    channel_means: list[NDArray[np.float32]] = field(default_factory=list)


@dataclass(frozen=True)
class Survey:
    layers: list[Layer]
    multiply_adds: float
    """Of the whole graph, for one line."""
    ranges: Mapping[str, tuple[float, float]]
    """The least and greatest value of every float tensor."""
    inputs: Mapping[str, LayerInput]

    def share_of(self, names: frozenset[str]) -> float:
        """The percentage of all multiply-adds that these layers do."""
        chosen = sum(layer.multiply_adds for layer in self.layers if layer.name in names)
        return 100 * chosen / max(self.multiply_adds, 1)


def survey(model: ModelProto, batches: Sequence[Array]) -> Survey:
    constants = constants_of(model)
    weighted = [
        node
        for node in model.graph.node
        if node.op_type in DENSE + RECURRENT and node.input[1] in constants
    ]
    channel_axes = {node.input[0]: 1 if "Conv" in node.op_type else -1 for node in weighted}
    session = open_in_memory(_with_every_output(model))
    lines = sum(map(len, batches))
    rng = np.random.default_rng(0)
    ranges: dict[str, tuple[float, float]] = {}
    inputs: defaultdict[str, LayerInput] = defaultdict(LayerInput)
    work: defaultdict[str, float] = defaultdict(float)
    sizes: defaultdict[str, float] = defaultdict(float)
    for batch in track(batches, "Calibrating", len(batches)):
        tensors = session(batch) | {model.graph.input[0].name: batch}
        for name, values in tensors.items():
            if values.dtype != np.float32 or not values.size:
                continue
            low, high = float(values.min()), float(values.max())
            if np.isnan(low):
                raise InputError(f"the source model computes NaN in {name}")
            known_low, known_high = ranges.get(name, (low, high))
            ranges[name] = (min(low, known_low), max(high, known_high))
            sizes[name] += values.size / lines
            if name in channel_axes:
                count = -(-_VALUES_KEPT_PER_TENSOR * len(batch) // lines)
                inputs[name].samples.append(values.ravel()[rng.integers(values.size, size=count)])
                others = tuple(np.delete(np.arange(values.ndim), channel_axes[name]).tolist())
                inputs[name].channel_means.append(values.mean(others).astype(np.float32))
        known = constants | tensors
        for node in model.graph.node:
            work[node.name] += _multiply_adds(node, known, len(batch)) / lines
    handed_on = _handed_straight_on(model, weighted)
    layers = [
        Layer(
            node.name,
            node.op_type,
            work[node.name],
            sizes[node.input[0]] + sizes[node.output[0]] * (node.output[0] not in handed_on),
        )
        for node in weighted
    ]
    return Survey(layers, sum(work.values()), ranges, inputs)


def _handed_straight_on(model: ModelProto, weighted: Sequence[NodeProto]) -> set[str]:
    """Tensors that reach a dense layer through only ReLU, clipping or pooling, so stay in INT8."""
    tensors = {
        node.input[0]
        for node in weighted
        if node.op_type in DENSE and attribute(node, "group", 1) == 1
    }
    for node in reversed(model.graph.node):
        if node.op_type in ("Relu", "Clip", "MaxPool") and node.output[0] in tensors:
            tensors.add(node.input[0])
    return tensors


def _with_every_output(model: ModelProto) -> ModelProto:
    probe = copy_of(model)
    present = {output.name for output in model.graph.output}
    names = (name for node in model.graph.node for name in node.output)
    probe.graph.output.extend(
        onnx.ValueInfoProto(name=name) for name in names if name and name not in present
    )
    return probe


def _multiply_adds(node: NodeProto, tensors: Mapping[str, NDArray[Any]], lines: int) -> float:
    if node.op_type == "Loop":
        weights = (
            tensors[name].size
            for body in subgraphs(node)
            for inner in body.node
            if inner.op_type in DENSE and (name := inner.input[1]) in tensors
        )
        return float(tensors[node.input[0]]) * lines * sum(weights)
    if node.op_type not in DENSE + RECURRENT:
        return 0
    given, weight = (tensors[name] for name in node.input[:2])
    if node.op_type in RECURRENT:
        return float(given[..., 0].size * (weight.size + tensors[node.input[2]].size))
    if node.op_type == "ConvTranspose":
        return float(given.size * weight[0].size)
    summed_axis = 0 if attribute(node, "transA", 0) else -1
    terms = weight[0].size if node.op_type == "Conv" else given.shape[summed_axis]
    return float(tensors[node.output[0]].size * terms)
