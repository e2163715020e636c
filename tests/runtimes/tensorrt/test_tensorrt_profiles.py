import shlex
from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.errors import InputError
from edgeocr.runtimes.session import SessionOptions
from edgeocr.runtimes.tensorrt import trtexec_command
from edgeocr.runtimes.tensorrt.profiles import plan_profiles

LINE_SHAPES = [
    (2**n, 32, width, 1) for width in range(32, 1281, 32) for n in range(7) if 2**n * width <= 8192
]
SHAPES = st.tuples(st.integers(1, 64), st.just(32), st.integers(1, 2000), st.just(3))


@given(st.lists(SHAPES, min_size=1, max_size=40))
def test_each_shape_has_one_profile_of_bounded_size(shapes):
    profiles = plan_profiles(shapes)
    assert profiles == plan_profiles(reversed(shapes))
    assert all(sum(profile.covers(shape) for profile in profiles) == 1 for shape in shapes)
    for profile in profiles:
        assert profile.covers(profile.usual)
        assert prod(profile.largest) <= 2 * max(map(prod, shapes))


def test_line_shapes_need_few_profiles():
    largest = [profile.largest for profile in plan_profiles(LINE_SHAPES)]
    assert largest == [(8, 32, 1280, 1), (32, 32, 512, 1), (64, 32, 128, 1)]


def test_no_shapes_is_an_error():
    with pytest.raises(InputError, match="empty"):
        plan_profiles([])


def test_trtexec_gets_one_profile_with_every_width():
    assert trtexec_command("model.onnx", "image", SessionOptions("int8", LINE_SHAPES)).split() == [
        "trtexec",
        "--onnx=model.onnx",
        "--saveEngine=model.engine",
        "--minShapes=image:1x32x32x1",
        "--optShapes=image:4x32x320x1",
        "--maxShapes=image:8x32x1280x1",
        "--int8",
    ]


def test_names_stay_text_in_the_shell():
    options = SessionOptions("fp16", [(1, 32, 100, 1)])
    words = shlex.split(trtexec_command("it's $(a).onnx", "x:0", options, ["/a b", "c;"]))
    assert {
        "--onnx=it's $(a).onnx",
        "--minShapes='x:0':1x32x100x1",
        "--fp16",
        "--precisionConstraints=obey",
        "--layerPrecisions=/a b:fp32,c;:fp32",
    } <= set(words)


def test_an_int8_graph_with_fp16_parts_gets_both_flags():
    command = trtexec_command("m.onnx", "x", SessionOptions("int8", LINE_SHAPES), ["head"])
    assert {"--int8", "--fp16"} <= set(command.split())
