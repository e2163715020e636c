"""LayerNormalization as plain arithmetic, which is the only way JetPack 5 takes it."""

import numpy as np
from onnx import ModelProto

from edgeocr.quantize.graphs import Rewrite, attribute


def without_layer_norm_nodes(model: ModelProto) -> ModelProto:
    """Written as exporters before opset 17 write it, so that CPU runtimes fuse it again."""
    rewrite = Rewrite(model)
    for node in model.graph.node:
        axis = attribute(node, "axis", -1)
        if node.op_type != "LayerNormalization" or axis >= 0 or any(node.output[1:]):
            rewrite.keep(node)
            continue
        values, scale, bias = (*node.input, "")[:3]
        name, axes = node.output[0], list(range(axis, 0))
        two, epsilon = (
            rewrite.constant(f"{name}/{key}", np.array(value, np.float32))
            for key, value in (("two", 2), ("epsilon", attribute(node, "epsilon", 1e-5)))
        )
        mean = rewrite.add("ReduceMean", [values], f"{name}/mean", axes=axes)
        centred = rewrite.add("Sub", [values, mean], f"{name}/centred")
        squares = rewrite.add("Pow", [centred, two], f"{name}/squares")
        variance = rewrite.add("ReduceMean", [squares], f"{name}/variance", axes=axes)
        floored = rewrite.add("Add", [variance, epsilon], f"{name}/floored")
        deviation = rewrite.add("Sqrt", [floored], f"{name}/deviation")
        standard = rewrite.add("Div", [centred, deviation], f"{name}/standard")
        scaled = rewrite.add("Mul", [standard, scale], f"{name}/scaled" if bias else name)
        if bias:
            rewrite.add("Add", [scaled, bias], name)
    return rewrite.finish()
