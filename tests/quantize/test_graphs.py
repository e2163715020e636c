import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from edgeocr.quantize.backend import Plan
from edgeocr.quantize.graphs import constants_of, open_in_memory
from edgeocr.quantize.half import half_nodes, to_half
from edgeocr.quantize.openvino import OpenVINOInt8
from edgeocr.quantize.qdq import Quantiser, Scheme
from edgeocr.quantize.sensitivity import rank_layers
from edgeocr.quantize.survey import survey
from edgeocr.quantize.tensorrt import TensorRTInt8

RNG = np.random.default_rng(0)
BATCHES = [RNG.random((1, 64, 8, 32), np.float32) for _ in range(4)]
NAMES = frozenset(("first", "second", "third"))


def chain(gain=1.0):
    """Three convolutions. `gain` inflates one channel between the first two, to no net effect."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        chain (float[n, 64, 8, w] x) => (float[n, 8, w, 64] logits) {
            [first] a = Conv <pads = [1, 1, 1, 1]> (x, w1, b1)
            [relu] b = Relu (a)
            [second] c = Conv <pads = [1, 1, 1, 1]> (b, w2, b2)
            [third] d = Conv <pads = [1, 1, 1, 1]> (c, w3, b3)
            [turn] logits = Transpose <perm = [0, 2, 3, 1]> (d)
        }""")
    weights = np.random.default_rng(1).normal(0, 0.05, (3, 64, 64, 3, 3)).astype(np.float32)
    weights[0, 0] = np.abs(weights[0, 0]) * 0.1 * gain
    weights[1, :, 0] /= gain
    for number, weight in enumerate(weights, 1):
        model.graph.initializer.append(numpy_helper.from_array(weight, f"w{number}"))
        model.graph.initializer.append(numpy_helper.from_array(np.zeros(64, "f"), f"b{number}"))
    return model


def logits(model):
    return open_in_memory(model)(BATCHES[0])["logits"]


def test_the_survey_counts_multiply_adds_for_one_line():
    costs = survey(chain(), BATCHES)
    assert [layer.multiply_adds for layer in costs.layers] == [64 * 64 * 9 * 8 * 32] * 3
    assert costs.share_of(frozenset(["first"])) == pytest.approx(100 / 3)


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("method", ["least-error", "full-range"])
def test_int8_is_close_and_the_same_from_float_or_integer_weights(symmetric, method):
    model = chain()
    quantiser = Quantiser(survey(model, BATCHES), Scheme(symmetric, 127))
    exact, rounded = logits(model), logits(quantiser.apply(model, NAMES, method))
    assert 0 < (rounded - exact).std() < 0.03 * exact.std()
    from_floats = logits(quantiser.apply(model, NAMES, method, float_weights=True))
    assert (from_floats - rounded).std() < 0.003 * exact.std()


def test_the_corrected_bias_takes_up_the_shift_from_rounded_weights():
    model = chain()
    coarse = Quantiser(survey(model, BATCHES), Scheme(True, 3)).apply(
        model, {"first"}, "full-range"
    )
    corrected = logits(coarse)
    next(n for n in coarse.graph.node if n.name == "first").input[2] = "b2"
    exact = logits(model)
    assert (corrected - exact).std() < 0.8 * (logits(coarse) - exact).std()


def test_the_layer_that_takes_an_outlying_channel_ranks_first():
    model = chain(gain=300)
    ranking = rank_layers(TensorRTInt8(model, survey(model, BATCHES), BATCHES), model, BATCHES)
    assert ranking[0].layer == "second"
    assert ranking[0].damage > 100 * ranking[1].damage


def test_simulated_fp16_overflows_and_so_such_layers_stay_in_float32():
    model = chain(gain=1e5)
    costs = survey(model, BATCHES)
    forced = to_half(model, costs, {*NAMES, "relu"}, simulate=True)
    assert not np.isfinite(logits(forced)).all()
    safe = half_nodes(model, costs, NAMES)
    assert safe == {"third", "turn"}
    error = np.abs(logits(to_half(model, costs, safe, simulate=True)) - logits(model)).max()
    assert 0 < error < 0.01
    onnx.checker.check_model(half := to_half(model, costs, safe), full_check=True)
    assert constants_of(half)["w3/fp16"].dtype == np.float16


def test_openvino_runs_the_planned_layers_in_int8_with_weights_that_cannot_saturate(tmp_path):
    import openvino

    model = chain()
    backend = OpenVINOInt8(model, survey(model, BATCHES), BATCHES)
    written = backend.write(Plan(frozenset(("first", "third")), backend.methods[0]), tmp_path)
    assert written.lowered == {"first", "third"}
    constants = [
        operation.data
        for operation in openvino.Core().read_model(tmp_path / written.graph).get_ops()
        if operation.get_type_name() == "Constant" and operation.data.size == 64 * 64 * 9
    ]
    assert sorted(str(each.dtype) for each in constants) == ["float32", "int8", "int8"]
    assert max(np.abs(each.astype(float)).max() for each in constants) <= 64
