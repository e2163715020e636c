"""INT8 written into an ONNX graph as QuantizeLinear and DequantizeLinear pairs."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto

from edgeocr.quantize.graphs import Rewrite, attribute, constants_of
from edgeocr.quantize.survey import Layer, Survey

RANGE_METHODS = ("least-error", "full-range")
JOINERS = ("Relu", "Clip", "MaxPool", "Add", "Concat", "Resize")
_LEAST_SCALE = 1e-8
_CLIPPINGS = np.geomspace(1, 0.1, 20)


@dataclass(frozen=True)
class Scheme:
    symmetric: bool
    """Signed activations with zero point 0, or else unsigned ones with any zero point."""
    largest_weight: int


CPU_SCHEME = Scheme(symmetric=False, largest_weight=63)
"""7-bit weights: without VNNI or Arm's dot product, sums of 8-bit products saturate."""


class Quantiser:
    """Activations per tensor, weights per output channel, and biases in float."""

    def __init__(self, survey: Survey, scheme: Scheme) -> None:
        self._survey = survey
        self._scheme = scheme
        self._grid = cache(self._choose_grid)

    def apply(
        self, model: ModelProto, layers: Collection[str], method: str, float_weights: bool = False
    ) -> ModelProto:
        """`float_weights` leaves their rounding to the graph, which is how TensorRT 8 wants it."""
        constants = constants_of(model)
        rewrite = Rewrite(model)
        rounded: dict[str, str] = {}
        lowered_outputs = set()
        for node in model.graph.node:
            inputs = list(node.input)
            if node.name in layers:
                if inputs[0] not in rounded:
                    rounded[inputs[0]] = _pair(rewrite, inputs[0], *self._grid(inputs[0], method))
                weights = self._weights(rewrite, node, constants, float_weights)
                rewrite.keep(node, [rounded[inputs[0]], *weights])
                lowered_outputs.add(node.output[0])
            elif node.op_type == "Add" and lowered_outputs.intersection(inputs):
                # With its skip input in INT8 too, a residual sum fuses into the convolution.
                rewrite.keep(node, (rounded.get(name, name) for name in inputs))
            else:
                rewrite.keep(node)
        return rewrite.finish()

    def _choose_grid(self, tensor: str, method: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """The scale and zero point."""
        low, high = self._survey.ranges[tensor]
        low, high = min(low, 0.0), max(high, 0.0)
        if self._scheme.symmetric:
            scale, zero, limits = max(-low, high) / 127, np.array(0, np.int8), (-128, 127)
        else:
            scale, limits = (high - low) / 255, (0, 255)
            zero = np.array(round(-low / max(scale, _LEAST_SCALE)), np.uint8)
        scale = max(scale, _LEAST_SCALE)
        if method == "least-error":
            values = np.concatenate(self._survey.inputs[tensor].samples)
            least, most = (limit - int(zero) for limit in limits)

            def error(step: float) -> float:
                return float(
                    np.square(np.rint(values / step).clip(least, most) * step - values).sum()
                )

            scale = min((scale * _CLIPPINGS).tolist(), key=error)
        return np.array(scale, np.float32), zero

    def _weights(
        self, rewrite: Rewrite, node: NodeProto, constants: dict[str, NDArray[Any]], as_float: bool
    ) -> list[str]:
        """The node's other inputs: rounded weights, and a bias that makes up for the rounding."""
        weight = constants[node.input[1]]
        axis = 0 if node.op_type == "Conv" or attribute(node, "transB", 0) else 1
        others = tuple(each for each in range(weight.ndim) if each != axis)
        largest = np.abs(weight).max(others, keepdims=True)
        scale = np.maximum(largest / self._scheme.largest_weight, _LEAST_SCALE).astype(np.float32)
        integers = np.rint(weight / scale).astype(np.int8)
        name = rewrite.constant(f"{node.name}/weight", weight if as_float else integers)
        zero = np.zeros(scale.size, np.int8)
        inputs = [_pair(rewrite, name, scale.ravel(), zero, as_float, axis=axis)]
        if node.op_type != "Conv" or len(node.input) < 3 or node.input[2] not in constants:
            return inputs + list(node.input[2:])
        error = (integers * scale - weight).reshape(*weight.shape[:2], -1).sum(2)
        means = np.mean(self._survey.inputs[node.input[0]].channel_means, axis=0)
        groups = means.reshape(-1, 1, weight.shape[1])
        shift = (error.reshape(len(groups), -1, weight.shape[1]) * groups).sum(2).ravel()
        return [*inputs, rewrite.constant(f"{node.name}/bias", constants[node.input[2]] - shift)]


def _pair(
    rewrite: Rewrite,
    tensor: str,
    scale: NDArray[Any],
    zero: NDArray[Any],
    is_float: bool = True,
    **axis: int,
) -> str:
    grid = [rewrite.constant(f"{tensor}/scale", scale), rewrite.constant(f"{tensor}/zero", zero)]
    integers = tensor
    if is_float:
        integers = rewrite.add("QuantizeLinear", [tensor, *grid], f"{tensor}/quantise", **axis)
    return rewrite.add("DequantizeLinear", [integers, *grid], f"{tensor}/dequantise", **axis)


def quantisable(model: ModelProto, survey: Survey) -> list[Layer]:
    """The layers that have an INT8 form, and should run faster in it."""
    constants = constants_of(model)
    nodes = {node.name: node for node in model.graph.node}
    return [
        layer
        for layer in survey.layers
        if layer.saving > 0 and _has_channel_axis(nodes[layer.name], constants)
    ]


def with_joiners(model: ModelProto, layers: frozenset[str]) -> list[NodeProto]:
    """These layers, and the nodes after them that can stay in INT8 too."""
    constants = constants_of(model)
    nodes, in_int8 = [], set[str]()
    for node in model.graph.node:
        computed = [name for name in node.input if name and name not in constants]
        is_bias = node.op_type == "Add" and len(computed) < 2
        joins = node.op_type in JOINERS and computed and in_int8.issuperset(computed)
        if node.name in layers or (joins and not is_bias):
            nodes.append(node)
            in_int8.update(node.output)
    return nodes


def _has_channel_axis(node: NodeProto, constants: dict[str, NDArray[Any]]) -> bool:
    if node.op_type == "MatMul":
        return constants[node.input[1]].ndim == 2
    if node.op_type == "ConvTranspose":
        return bool(attribute(node, "group", 1) == 1)
    return node.op_type in ("Conv", "Gemm")
