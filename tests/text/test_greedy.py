from itertools import groupby, takewhile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from edgeocr.text.greedy import GreedyDecoder
from edgeocr.text.spec import Spec

batches = arrays(
    st.sampled_from([np.int32, np.int64]),
    array_shapes(min_dims=2, max_dims=2, max_side=8),
    elements=st.integers(0, 3),
    fill=st.nothing(),
)


@given(batches, st.integers(0, 3))
def test_ctc_merges_repeats_and_then_drops_blanks(ids, blank):
    spec = Spec(charset=("a", "b", "ch"), blank=blank)
    confidences = np.random.default_rng(0).random(ids.shape, np.float32)
    steps = ids.shape[1]
    lines = GreedyDecoder(spec)({"ids": ids, "confidences": confidences}, 4 * steps)
    for line, path, chances in zip(lines, ids, confidences, strict=True):
        runs = [(i, [*run]) for i, run in groupby(range(steps), path.__getitem__) if i != blank]
        assert line.characters == [spec.classes[i] for i, _ in runs]
        assert line.confidences == [chances[run].max() for _, run in runs]
        assert line.positions == pytest.approx([2 * (run[0] + run[-1] + 1) for _, run in runs])


@given(batches, st.integers(0, 3))
def test_attention_keeps_repeats_and_stops_at_the_end_token(ids, end):
    spec = Spec(task="attention", charset=tuple("abc"), blank=end)
    confidences, positions = np.random.default_rng(0).random((2, *ids.shape))
    lines = GreedyDecoder(spec)(
        {"ids": ids, "confidences": confidences, "positions": positions}, 64
    )
    for line, path, chances, places in zip(lines, ids, confidences, positions, strict=True):
        text = [spec.classes[i] for i in takewhile(lambda i: i != end, path)]
        # Only a line that never ended has a character at the last step.
        expected = [*chances[:-1], 0.0][: len(text)]
        assert line == (text, expected, [*places[: len(text)]])
