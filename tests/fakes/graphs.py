"""Small graphs with the interface and the precision patterns of exported models."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

HEIGHT = 8
CLASSES = 32


def shapes(widths=(16, 32, 64, 256), budget=512):
    """Batches in powers of two, with batch x width bounded."""
    return [(2**n, HEIGHT, w, 1) for w in widths for n in range(6) if 2**n * w <= budget]


def model_of(nodes, weights, outputs, width="width", opset=17):
    image = helper.make_tensor_value_info("image", TensorProto.UINT8, ["batch", HEIGHT, width, 1])
    tensors = [numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "test", [image], outputs, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


def node(op, name, *inputs, **attributes):
    """A node whose one output has the node's name."""
    return helper.make_node(op, inputs, [name], name, **attributes)


def small_model(*kinds, width="width", seed=0):
    """Normalisation, one convolution for each of `kinds` (fp32, fp16 or int8), and a head."""
    random = np.random.default_rng(seed)
    weights = {"brightest": np.float32(255)}
    nodes = [
        node("Cast", "pixels", "image", to=TensorProto.FLOAT),
        node("Transpose", "planes", "pixels", perm=[0, 3, 1, 2]),
        node("Div", "normalise", "planes", "brightest"),
    ]

    def add(op, name, *inputs, **attributes):
        nodes.append(node(op, name, *inputs, **attributes))
        return name

    def quantised(tensor, scale, **axis):
        weights[f"{tensor}_scale"] = np.asarray(scale, np.float32)
        weights[f"{tensor}_zero"] = np.zeros(np.shape(scale), np.int8)
        parameters = f"{tensor}_scale", f"{tensor}_zero"
        integers = add("QuantizeLinear", f"{tensor}_q", tensor, *parameters, **axis)
        return add("DequantizeLinear", f"{tensor}_dq", integers, *parameters, **axis)

    flow = "normalise"
    for index, kind in enumerate(kinds):
        kernel = f"kernel{index}"
        values = random.normal(0, 0.1, (CLASSES, CLASSES if index else 1, 3, 3))
        weights[kernel] = values.astype(np.float16 if kind == "fp16" else np.float32)
        if kind == "fp16":
            flow = add("Cast", f"narrow{index}", flow, to=TensorProto.FLOAT16)
        if kind == "int8":
            flow = quantised(flow, 1 / 127)
            kernel = quantised(kernel, np.abs(values).max((1, 2, 3)) / 127, axis=0)
        flow = add("Conv", f"conv{index}", flow, kernel, kernel_shape=[3, 3], pads=[1] * 4)
        flow = add("Relu", f"relu{index}", flow)
        if kind == "fp16":
            flow = add("Cast", f"widen{index}", flow, to=TensorProto.FLOAT)
    add("MaxPool", "pool", flow, kernel_shape=[HEIGHT, 4], strides=[HEIGHT, 4])
    add("ReduceMax", "logits", "pool", axes=[2], keepdims=0)
    add("Softmax", "softmax", "logits", axis=1)
    add("ReduceMax", "confidence", "softmax", axes=[1], keepdims=0)
    add("ArgMax", "best", "logits", axis=1, keepdims=0)
    add("Cast", "classes", "best", to=TensorProto.INT32)
    outputs = [
        helper.make_tensor_value_info("classes", TensorProto.INT32, ["batch", "steps"]),
        helper.make_tensor_value_info("confidence", TensorProto.FLOAT, ["batch", "steps"]),
    ]
    return model_of(nodes, weights, outputs, width)


def saved(model, folder, name="model.onnx"):
    onnx.save(model, folder / name)
    return folder / name
