"""Small graphs with the interface and the precision patterns of exported models."""

import numpy as np
import pytest

pytest.importorskip("onnx")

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


def recurrent_model():
    """An FP16 convolution and an FP16 bidirectional LSTM under a float32 head."""
    model = small_model("fp16")
    random, hidden = np.random.default_rng(0), CLASSES // 2
    set_weights(
        model,
        w=random.normal(0, 0.1, (2, 4 * hidden, CLASSES)).astype(np.float16),
        r=random.normal(0, 0.1, (2, 4 * hidden, hidden)).astype(np.float16),
        joined=np.array([0, 0, CLASSES]),
    )
    nodes = list(model.graph.node)
    head = nodes.index(node_named(model, "logits"))
    nodes[head : head + 1] = [
        node("ReduceMax", "columns", "pool", axes=[2], keepdims=0),
        node("Cast", "half_columns", "columns", to=TensorProto.FLOAT16),
        node("Transpose", "sequence", "half_columns", perm=[2, 0, 1]),
        node("LSTM", "lstm", "sequence", "w", "r", hidden_size=hidden, direction="bidirectional"),
        node("Transpose", "by_batch", "lstm", perm=[2, 0, 1, 3]),
        node("Reshape", "states", "by_batch", "joined"),
        node("Transpose", "half_logits", "states", perm=[0, 2, 1]),
        node("Cast", "logits", "half_logits", to=TensorProto.FLOAT),
    ]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model


def with_early_exit_loop(model):
    value = helper.make_tensor_value_info
    body = helper.make_graph(
        [node("Less", "go_on", "step", "three"), node("Identity", "kept", "confidence")],
        "body",
        [value("step", TensorProto.INT64, []), value("going", TensorProto.BOOL, [])],
        [value("go_on", TensorProto.BOOL, []), value("kept", TensorProto.FLOAT, None)],
    )
    model.graph.node.append(node("Loop", "loop", "ten", "yes", body=body))
    model.graph.output.append(value("loop", TensorProto.FLOAT, None))
    return set_weights(model, three=3, ten=10, yes=True)


def node_named(model, name):
    return next(node for node in model.graph.node if node.name == name)


def set_weights(model, **weights):
    """Add or replace initializers."""
    kept = [tensor for tensor in model.graph.initializer if tensor.name not in weights]
    added = [numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()]
    del model.graph.initializer[:]
    model.graph.initializer.extend(kept + added)
    return model


def saved(model, folder, name="model.onnx"):
    onnx.save(model, folder / name)
    return folder / name
