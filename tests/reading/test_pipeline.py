import gc
import itertools
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.errors import GateError, InputError
from edgeocr.reading.batching import input_shapes
from tests.fakes.recogniser import SPEC, BarSession, bar_pipeline, bars

texts = st.text("abcdefgh", max_size=120)


@given(st.lists(texts, max_size=60), st.sampled_from([1, 2, 5, 1024]))
def test_any_lines_come_back_whole_and_in_order_from_a_bounded_set_of_shapes(lines, lookahead):
    session = BarSession()
    with bar_pipeline(session) as pipeline:
        readings = pipeline.read(map(bars, lines), lookahead=lookahead)
        assert [reading.text for reading in readings] == lines
    assert session.shapes <= set(input_shapes(SPEC))
    assert session.closed


@pytest.mark.parametrize("lookahead", [1, 16])
def test_an_endless_source_is_taken_no_further_ahead_than_asked(lookahead):
    counter = itertools.count()
    with bar_pipeline() as pipeline:
        readings = pipeline.read((bars("ab") for _ in counter), lookahead=lookahead)
        assert [next(readings).text for _ in range(10)] == ["ab"] * 10
    assert next(counter) == 9 + lookahead


def test_memory_does_not_grow_with_the_number_of_lines():
    images = [bars("abc" * count) for count in range(1, 9)]

    def peak(count):
        gc.collect()
        tracemalloc.start()
        with bar_pipeline() as pipeline:
            read = sum(
                1
                for _ in pipeline.read(
                    itertools.islice(itertools.cycle(images), count), lookahead=64
                )
            )
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert read == count
        return size

    assert peak(5000) < 2 * peak(500)


def test_a_source_may_reuse_its_buffer():
    frame = np.zeros_like(bars("aa"))

    def camera():
        for text in ("ab", "cd", "ef"):
            frame[:] = bars(text)
            yield frame

    with bar_pipeline() as pipeline:
        assert [reading.text for reading in pipeline.read(camera())] == ["ab", "cd", "ef"]


def test_threads_that_share_a_pipeline_get_their_own_results():
    jobs = [[letter * count for count in range(1, 40)] for letter in "abcdefgh"]
    with bar_pipeline() as pipeline, ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda job: [r.text for r in pipeline.read(map(bars, job))], jobs)
        assert list(results) == jobs


def test_a_bad_image_is_reported_and_the_rest_are_read(tmp_path):
    images = [bars("ab"), np.zeros((0, 9), np.uint8), tmp_path / "absent.png", bars("c")]
    with bar_pipeline() as pipeline:
        readings = list(pipeline.read(images))
        with pytest.raises(InputError, match=r"absent\.png"):
            pipeline.read_one(images[2])
    assert [reading.text for reading in readings] == ["ab", "", "", "c"]
    assert [bool(reading.error) for reading in readings] == [False, True, True, False]


@pytest.mark.parametrize(
    "single", ["line.png", b"bytes", bars("ab"), np.zeros((9, 9, 3), np.uint8)]
)
def test_one_image_is_not_mistaken_for_several(single):
    with bar_pipeline() as pipeline, pytest.raises(InputError, match="read_one"):
        pipeline.read(single)


def test_non_finite_output_is_an_error_and_never_empty_text():
    with bar_pipeline(BarSession(np.nan)) as pipeline, pytest.raises(GateError, match="NaN"):
        list(pipeline.read([bars("ab")]))


def test_characters_have_positions_and_outer_spaces_are_dropped():
    with bar_pipeline() as pipeline:
        reading = pipeline.read_one(bars(" ab "), characters=True)
    assert reading.text == "ab"
    assert reading.characters == (("a", 1.0, 10 / 32), ("b", 1.0, 18 / 32))


def test_arrays_from_opencv_read_as_their_rgb_twins():
    rgb = np.stack([bars("hgfe") * 3, bars("hgfe") * 0, bars("hgfe") * 0], axis=2)
    with bar_pipeline() as pipeline:
        expected = pipeline.read_one(rgb)
        assert pipeline.read_one(rgb[..., ::-1]) != expected
        assert list(pipeline.read([rgb[..., ::-1]], bgr=True)) == [expected]


def test_a_closed_pipeline_says_so():
    (pipeline := bar_pipeline()).close()
    with pytest.raises(InputError, match="closed"):
        pipeline.read_one(bars("a"))


def test_warming_up_meets_every_shape():
    with bar_pipeline(session := BarSession()) as pipeline:
        pipeline.warm_up()
    assert session.shapes == set(input_shapes(SPEC))


@pytest.mark.parametrize(("width", "sent"), [(31, 32), (33, 64), (256, 256), (257, 256)])
def test_widths_just_outside_the_buckets_are_padded_or_cut_before_the_runtime(width, sent):
    image = np.pad(bars("abc"), ((0, 0), (0, width - 24)))
    with bar_pipeline(session := BarSession()) as pipeline:
        assert pipeline.read_one(image).text == "abc"
    assert session.shapes <= set(input_shapes(SPEC))
    assert max(shape[2] for shape in session.shapes) == sent
