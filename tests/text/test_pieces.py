import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.text.decoded import Decoded
from edgeocr.text.pieces import cut, join
from edgeocr.text.spec import Spec

specs = st.sampled_from([64, 200, 320, 1280]).map(lambda w: Spec(charset=("a",), widths=(w,)))
widths = st.integers(1, 4000)
seeds = st.integers(0, 1 << 30)


def columns_of_pieces(width, spec):
    return [piece[0] for piece in cut(np.arange(width)[None], spec)]


def read_in_pieces(text, centres, width, spec, rng, jitter, cut_letter=None):
    """Each piece places the characters a little differently, and may misread those it cuts."""
    pieces = []
    for columns in columns_of_pieces(width, spec):
        piece = Decoded([], [], [])
        left, right = columns[0], columns[-1] + 1
        for character, centre in zip(text, centres, strict=True):
            if left <= centre < right:
                is_cut = (left and centre - left < 6) or (right < width and right - centre < 6)
                piece.characters.append(cut_letter if cut_letter and is_cut else character)
                piece.confidences.append(centre / width)
                piece.positions.append(centre - left + rng.uniform(-jitter, jitter))
        pieces.append(piece)
    return join(pieces, spec)


@given(widths, specs)
def test_pieces_cover_the_line_and_each_adds_to_it(width, spec):
    pieces = columns_of_pieces(width, spec)
    assert set(np.concatenate(pieces)) == set(range(width))
    assert all(len(piece) == spec.widths[-1] for piece in pieces[:-1])
    assert len(pieces[-1]) <= spec.widths[-1]
    assert len({piece[-1] for piece in pieces}) == len(pieces)


@pytest.mark.parametrize("alphabet", ["abcdefghij", "01", "-"])
@given(width=widths, spec=specs, pitch=st.integers(10, 24), seed=seeds)
def test_joining_neither_doubles_nor_drops_a_character(alphabet, width, spec, pitch, seed):
    rng = np.random.default_rng(seed)
    centres = np.arange(rng.uniform(0, pitch), width, pitch)
    text = rng.choice([*alphabet], len(centres)).tolist()
    whole = read_in_pieces(text, centres, width, spec, rng, jitter=2, cut_letter="?")
    assert whole.characters == text
    assert whole.confidences == pytest.approx(centres / width)
    assert whole.positions == pytest.approx(centres, abs=2)


@given(widths, specs, seeds)
def test_joining_crosses_empty_stretches(width, spec, seed):
    rng = np.random.default_rng(seed)
    centres = np.array([centre for centre in range(7, width, 16) if rng.random() < 0.1])
    text = rng.choice([*"abc"], len(centres)).tolist()
    assert read_in_pieces(text, centres, width, spec, rng, jitter=0).characters == text
