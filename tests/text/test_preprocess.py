import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.errors import InputError
from edgeocr.text.preprocess import MAX_ASPECT, load_line, stack
from edgeocr.text.spec import Spec

specs = st.builds(
    Spec,
    charset=st.just(("a",)),
    height=st.sampled_from([8, 32, 48]),
    colour=st.sampled_from(["grey", "rgb", "bgr"]),
    resampler=st.sampled_from(["area", "bilinear", "pil-bilinear", "pil-bicubic"]),
    padding=st.sampled_from(["mean", "edge", "grey", "black", "stretch"]),
)
padded_specs = specs.filter(lambda spec: spec.padding != "stretch")


def noise(spec, width):
    image = np.random.default_rng(width).integers(0, 256, (spec.height, width, 3), np.uint8)
    return load_line(image, spec)


@given(padded_specs, st.integers(1, 150), st.integers(1, 150), st.integers(0, 255))
def test_a_line_keeps_its_aspect_and_its_shade(spec, height, width, shade):
    line = load_line(np.full((height, width), shade, np.uint8), spec)
    assert line.shape[0] == spec.height
    assert abs(line.shape[1] - max(1, width * spec.height / height)) <= 0.5
    assert line.size == spec.height * line.shape[1] * spec.channels
    assert line.dtype == np.uint8 and np.abs(line.astype(int) - shade).max() <= 1


@given(specs, st.lists(st.integers(1, 64), min_size=1, max_size=4))
def test_a_line_is_stacked_the_same_whatever_its_neighbours(spec, widths):
    lines = [noise(spec, width) for width in widths]
    batch = stack(lines, 64, spec)
    assert batch.shape == (len(lines), spec.height, 64, spec.channels)
    assert np.array_equal(batch, np.concatenate([stack([line], 64, spec) for line in lines]))


@given(padded_specs, st.integers(1, 63))
def test_padding_follows_the_spec_and_leaves_the_line_alone(spec, width):
    line = noise(spec, width)
    [padded] = stack([line], 64, spec)
    line = line.reshape(spec.height, width, -1)
    fill = {"mean": line.mean(axis=(0, 1)), "edge": line[:, -1:], "grey": 128, "black": 0}
    assert np.array_equal(padded[:, :width], line)
    assert np.abs(padded[:, width:].astype(float) - fill[spec.padding]).max() < 1


def test_stretching_fills_the_bucket():
    line = np.zeros((32, 20), np.uint8)
    line[:, 10:] = 255
    [stretched] = stack([line], 64, Spec(charset=("a",), padding="stretch"))
    assert (stretched[:, :30] == 0).all() and (stretched[:, 34:] == 255).all()


@pytest.mark.parametrize(
    ("fields", "widths"),
    [
        ({}, [21, 67, 85, 201]),
        ({"rounding": "up"}, [22, 67, 86, 202]),
        ({"rounding": "down"}, [21, 66, 85, 201]),
        ({"rounding": "nearest-bucket"}, [21, 64, 96, 201]),
        ({"rounding": "next-bucket"}, [21, 96, 96, 201]),
        ({"padding": "stretch"}, [64, 96, 96, 201]),
        ({"too_wide": "squeeze"}, [21, 67, 85, 96]),
    ],
)
def test_how_a_width_is_rounded(fields, widths):
    spec = Spec(charset=("a",), widths=(64, 96), **fields)
    images = [np.zeros((48, width), np.uint8) for width in (32, 100, 128, 302)]
    assert [load_line(image, spec).shape[1] for image in images] == widths


def test_a_shrunk_line_keeps_its_aspect_over_black():
    spec = Spec(charset=("a",), colour="rgb", widths=(128,), too_wide="shrink")
    line = load_line(np.full((10, 80), 200, np.uint8), spec)
    assert line.shape == (32, 128, 3)
    assert (line[:16] == 200).all() and not line[16:].any()


def test_a_thin_stroke_survives_shrinking():
    for column in range(8):
        image = np.full((256, 64), 255, np.uint8)
        image[:, column] = 0
        assert load_line(image, Spec(charset=("a",))).min() < 230


@given(st.integers(1, 1280))
def test_a_bucket_is_the_narrowest_that_fits(width):
    spec = Spec(charset=("a",))
    assert spec.bucket(width) == min(each for each in spec.widths if each >= width)


def test_an_absurdly_wide_line_is_refused():
    with pytest.raises(InputError, match="times as wide"):
        load_line(np.zeros((1, MAX_ASPECT + 1), np.uint8), Spec(charset=("a",)))
