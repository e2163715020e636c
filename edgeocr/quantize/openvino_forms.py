"""Operators that OpenVINO runs slowly on a CPU, written in forms that it runs fast."""

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto

from edgeocr.quantize.graphs import Rewrite, attribute


def in_fast_forms(model: ModelProto) -> ModelProto:
    rewrite = Rewrite(model)
    products = [set(node.input) for node in model.graph.node if node.op_type == "Mul"]
    for node in model.graph.node:
        if node.op_type == "ArgMax" and node.input[0] == "logits":
            _arg_max(rewrite, node)
        # Times its own input it is a hard swish, which is fused as it stands.
        elif node.op_type == "HardSigmoid" and {node.input[0], node.output[0]} not in products:
            _hard_sigmoid(rewrite, node)
        else:
            rewrite.keep(node)
    return rewrite.finish()


def _numbers(rewrite: Rewrite, node: NodeProto, *values: float) -> list[str]:
    return [
        rewrite.constant(f"{node.output[0]}/number_{index}", np.array(value, np.float32))
        for index, value in enumerate(values)
    ]


def _arg_max(rewrite: Rewrite, node: NodeProto) -> None:
    """It would be run as a sort. Two maxima over the classes cost a small part of that."""
    zero, one = _numbers(rewrite, node, 0, 1)
    shape = rewrite.add("Shape", ["logits"], "best/shape")
    count = rewrite.add("Gather", [shape, rewrite.constant("best/axis", np.array(2))], "best/n")
    count = rewrite.add("Cast", [count], "best/count", to=TensorProto.FLOAT)
    indices = rewrite.add("Range", [zero, count, one], "best/indices")
    top = rewrite.add("ReduceMax", ["logits"], "best/top", axes=[2])
    is_top = rewrite.add("Equal", ["logits", top], "best/is_top")
    marked = rewrite.add("Where", [is_top, indices, zero], "best/marked")
    rewrite.add("ReduceMax", [marked], node.output[0], axes=[2], keepdims=0)


def _hard_sigmoid(rewrite: Rewrite, node: NodeProto) -> None:
    """Its kernel takes channels first only, which makes the maps that it gates change layout."""
    name = node.output[0]
    slope, offset, zero, one = _numbers(
        rewrite, node, attribute(node, "alpha", 0.2), attribute(node, "beta", 0.5), 0, 1
    )
    scaled = rewrite.add("Mul", [node.input[0], slope], f"{name}/scaled")
    rewrite.add("Clip", [rewrite.add("Add", [scaled, offset], f"{name}/moved"), zero, one], name)
