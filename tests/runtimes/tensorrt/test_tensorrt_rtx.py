"""The product's build code against a real TensorRT library."""

from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

pytest.importorskip("onnx")

from onnx import helper

from edgeocr.errors import UnavailableError
from edgeocr.runtimes.session import SessionOptions
from edgeocr.runtimes.tensorrt.log import log_of
from edgeocr.runtimes.tensorrt.weak_typing import follow_graph_precisions
from tests.fakes.graphs import (
    HEIGHT,
    node_named,
    recurrent_model,
    saved,
    set_weights,
    shapes,
    small_model,
    with_early_exit_loop,
)
from tests.fakes.rtx import compile_with_rtx

trt = pytest.importorskip("tensorrt_rtx")


@pytest.fixture
def compiled(tmp_path):
    def compile_model(model, precision, all_shapes=None):
        options = SessionOptions(precision, all_shapes or shapes([32, 64], 128))
        return compile_with_rtx(saved(model, tmp_path), options)

    return compile_model


def test_each_convolution_runs_in_the_precision_the_graph_gives_it(compiled):
    result = compiled(small_model("int8", "fp32", "int8", "fp16"), "int8", shapes())
    assert "[profile 2]" in result.log
    assert result.int8_convolutions == {"conv0", "conv2"}
    assert result.convolutions_in("Float") == {"conv1"}
    assert result.convolutions_in("Half") == {"conv3"}


def test_a_half_precision_lstm_builds(compiled):
    assert compiled(recurrent_model(), "fp16").convolutions_in("Half") == {"conv0"}


def test_a_wrong_weight_axis_shows_as_a_float_convolution(compiled):
    model = small_model("int8", "int8")
    for name in ("kernel1_q", "kernel1_dq"):
        node_named(model, name).attribute[0].i = 1
    assert compiled(model, "int8").int8_convolutions == {"conv0"}


def test_a_rejected_node_is_named(compiled):
    model = set_weights(small_model("int8"), normalise_zero=np.int8(3))
    with pytest.raises(UnavailableError, match="normalise_q"):
        compiled(model, "int8")


def test_uint8_quantisation_is_fatal(compiled):
    with pytest.raises(AssertionError, match="UINT8"):
        compiled(set_weights(small_model("int8"), normalise_zero=np.uint8(0)), "int8")


def test_a_loop_that_may_exit_early_is_fatal(compiled):
    with pytest.raises(AssertionError, match="trip limit"):
        compiled(with_early_exit_loop(small_model("fp16")), "fp16")


def test_a_width_too_small_for_the_pooling_is_fatal(compiled):
    model = small_model("fp16")
    pool = node_named(model, "pool")
    del pool.attribute[:]
    pool.attribute.append(helper.make_attribute("kernel_shape", [HEIGHT, 12]))
    with pytest.raises(AssertionError, match="kMIN"):
        compiled(model, "fp16", [(1, HEIGHT, width, 1) for width in (2, 16, 32)])


class Pinnable:
    """A layer from the real parser, with the two setters that only weak typing has."""

    def __init__(self, layer):
        self._layer, self.precision, self.set_output_type = layer, None, Mock()

    def __getattr__(self, name):
        return getattr(self._layer, name)


def test_pins_follow_the_layers_that_the_real_parser_makes():
    logger = log_of(trt).logger
    network = trt.Builder(logger).create_network(0)
    parser = trt.OnnxParser(network, logger)
    assert parser.parse(recurrent_model().SerializeToString())
    layers = [Pinnable(network.get_layer(index)) for index in range(network.num_layers)]
    follow_graph_precisions(
        Mock(DataType=trt.DataType),
        SimpleNamespace(num_layers=len(layers), get_layer=layers.__getitem__),
        Mock(),
        "fp16",
    )
    pinned = [layer for layer in layers if layer.precision == trt.DataType.FLOAT]
    assert {"normalise", "softmax", "confidence", "best"} <= {layer.name for layer in pinned}
    assert any(layer.type == trt.LayerType.RECURRENCE for layer in layers)
    for layer in pinned:
        assert layer.get_output(0).dtype == trt.DataType.FLOAT
        layer.set_output_type.assert_called_once_with(0, trt.DataType.FLOAT)
