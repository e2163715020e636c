import numpy as np
import pytest
from onnx import TensorProto, helper

from edgeocr.devices.boards import BOARDS, board_named
from edgeocr.errors import InputError
from edgeocr.export.tensorrt_rules import check_graph, float32_nodes
from tests.fakes.graphs import (
    CLASSES,
    node,
    node_named,
    recurrent_model,
    set_weights,
    small_model,
    with_early_exit_loop,
)

THOR = board_named("thor")


def complaints(model, precision="int8", board=None):
    with pytest.raises(InputError) as refusal:
        check_graph(model, board, precision)
    return [line.strip() for line in str(refusal.value).splitlines()[1:]]


def with_nodes(*nodes):
    model = set_weights(small_model("int8"), last=-1, one=[1], twice=np.float32([1, 1, 2, 2]))
    model.graph.node.extend(nodes)
    return model


@pytest.mark.parametrize("board", [None, *(board for board in BOARDS if board.has_fast_int8)])
def test_sound_graphs_pass_and_are_left_unchanged(board):
    model = small_model("int8", "fp32", "int8")
    check_graph(model, board, "int8")
    check_graph(recurrent_model(), board, "fp16")
    assert model == small_model("int8", "fp32", "int8")


@pytest.mark.parametrize("name", ["nano", "tx2"])
def test_old_boards_are_refused_with_what_to_do(name):
    with pytest.raises(InputError, match=r"no fast INT8.*jetson-fp16"):
        check_graph(small_model("int8"), board_named(name), "int8")
    opset, uint8 = complaints(small_model("fp16"), "fp16", board_named(name))
    assert "the limit is 13" in opset
    assert "--target onnx" in uint8


def test_newer_opsets_and_operators_pass_only_on_newer_boards():
    model = with_nodes(node("LayerNormalization", "norm", "logits", "brightest"))
    model.opset_import[0].version = 18
    assert complaints(model, board=board_named("orin-nano")) == [
        "it uses opset 18, and the limit is 17",
        "LayerNormalization needs TensorRT 8.6: norm",
    ]
    check_graph(model, THOR, "int8")


@pytest.mark.parametrize(
    ("offender", "rule"),
    [
        (node("Det", "bad", "pool"), "no Det"),
        (node("Resize", "bad", "pool", "", "twice", mode="cubic"), "nearest or linear"),
        (node("Gather", "bad", "logits", "last", axis=2), "negative Gather index"),
        (node("Transpose", "bad", "image"), "only a Cast to float"),
        (node("Cast", "bad", "image", to=TensorProto.INT32), "only a Cast to float"),
        (node("Cast", "bad", "pool", to=TensorProto.UINT8), "inputs and outputs"),
        (node("ArgMax", "bad", "classes"), "of integers"),
        (node("Unsqueeze", "bad", "logits", "best"), "constant axes"),
        (node("TopK", "bad", "logits", "best"), "computed K"),
        (node("ReverseSequence", "bad", "logits", "best"), "dynamic shapes"),
        (helper.make_node("MaxPool", ["pool"], ["a", "b"], "bad", kernel_shape=[1, 1]), "indices"),
    ],
)
def test_the_offending_node_is_named(offender, rule):
    if offender.op_type == "TopK":
        offender.output.append("places")
    (complaint,) = complaints(with_nodes(offender))
    assert rule in complaint
    assert complaint.endswith(": bad")


def test_a_negative_index_on_a_fixed_axis_is_allowed_beside_a_foreign_operator():
    model = with_nodes(
        node("Shape", "sizes", "logits"),
        node("Gather", "steps", "sizes", "last"),
        node("FusedConv", "fused", "pool", domain="com.microsoft"),
    )
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    assert complaints(model) == ["TensorRT has no com.microsoft.FusedConv: fused"]


def test_loops_are_checked_inside_and_out():
    model = with_early_exit_loop(small_model("int8"))
    node_named(model, "loop").attribute[0].g.node.append(helper.make_node("Det", ["pool"], ["d"]))
    outside, inside = complaints(model)
    assert outside.endswith("unroll it: loop")
    assert inside == "TensorRT has no Det: the Det that gives d"


@pytest.mark.parametrize(
    ("attribute", "value", "rule"),
    [
        ("layout", 1, "LSTM needs layout=0"),
        ("input_forget", 1, "LSTM needs input_forget=0"),
        ("activations", ["Sigmoid", "Tanh", "Tanh", "Sigmoid", "Tanh", "Relu"], "activations"),
    ],
)
def test_lstm_settings_that_tensorrt_ignores(attribute, value, rule):
    model = recurrent_model()
    node_named(model, "lstm").attribute.append(helper.make_attribute(attribute, value))
    assert f"{rule}: lstm" in complaints(model, "fp16")[0]


@pytest.mark.parametrize(
    ("weights", "rule"),
    [
        ({"normalise_zero": np.int8(3)}, "zero point of 0"),
        ({"normalise_zero": np.uint8(0)}, "zero point of 0"),
        ({"normalise_scale": np.float32(0)}, "positive constants"),
        ({"normalise_scale": np.float32("inf")}, "positive constants"),
        ({"normalise_zero": np.int8([0, 0])}, "as many zero points as scales"),
        (
            {"normalise_scale": np.ones(8, "f"), "normalise_zero": np.zeros(8, "b")},
            "not one a channel",
        ),
    ],
)
def test_quantisation_parameters(weights, rule):
    (complaint,) = complaints(set_weights(small_model("int8"), **weights), board=THOR)
    assert complaint.endswith(f"{rule}: normalise_q, normalise_dq")


def test_an_omitted_zero_point():
    model = small_model("int8")
    del node_named(model, "normalise_dq").input[2]
    assert complaints(model) == ["Q/DQ needs a constant int8 zero point of 0: normalise_dq"]


def test_weight_scales_lie_on_the_output_channels():
    model = small_model("int8", "int8")
    node_named(model, "kernel1_q").attribute[0].i = 1
    node_named(model, "kernel1_dq").attribute[0].i = -4
    del node_named(model, "kernel0_dq").attribute[:]
    assert complaints(model) == [
        "per-channel Q/DQ must state its axis: kernel0_dq",
        "Conv weights need their scales on axis 0: kernel1_q",
    ]
    node_named(model, "conv1").op_type = "ConvTranspose"
    assert complaints(model)[1] == "ConvTranspose weights need their scales on axis 1: kernel1_dq"


def test_what_onnxruntimes_quantiser_writes_by_default():
    model = with_nodes(
        node("DequantizeLinear", "bias_dq", "bias", "normalise_scale"),
        node("Flatten", "integers", "normalise_q"),
    )
    assert complaints(set_weights(model, bias=np.zeros(CLASSES, np.int32))) == [
        "only DequantizeLinear may read a quantised tensor: normalise_q",
        "a bias must stay float, not be dequantised from int32: bias_dq",
    ]


def test_an_int64_output():
    model = small_model("int8")
    model.graph.output.append(helper.make_tensor_value_info("best", TensorProto.INT64, None))
    assert complaints(model)[0].endswith("cast it to int32: best")


def test_the_graph_must_state_its_precision():
    assert "nothing would run in INT8" in complaints(small_model("fp16"), "int8")[0]
    assert "nothing would run in FP16" in complaints(small_model("fp32"), "fp16")[0]
    assert "has Q/DQ" in complaints(small_model("int8", "fp16"), "fp16")[0]


def test_a_long_list_of_nodes_is_cut_short():
    model = with_nodes(*(node("Det", f"det{index}", "pool") for index in range(20)))
    assert complaints(model)[0].endswith("det7 and 12 more")


def test_float32_nodes_for_trtexec():
    around = {"planes", "normalise", "pool", "logits", "softmax", "confidence"}
    assert set(float32_nodes(small_model("fp16", "fp32"))) == around | {"conv1", "relu1"}
    assert "conv0" not in float32_nodes(small_model("int8", "fp16"))
    assert float32_nodes(small_model("int8")) == []
