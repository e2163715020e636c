import msgspec
import pytest

from edgeocr.errors import InputError
from edgeocr.text.decoding import Decoding, make_decoder
from edgeocr.text.greedy import GreedyDecoder
from edgeocr.text.spec import Spec

CTC = Spec(charset=tuple("abc"))
ATTENTION = Spec(task="attention", charset=tuple("abc"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": "best"}, "greedy, beam or prefix"),
        ({"beam_width": 0}, "beam width"),
        ({"beam_width": 10**6}, "beam width"),
        ({"length_penalty": float("nan")}, "length penalty"),
        ({"language_model_weight": -1.0}, "weight"),
        ({"language_model_weight": float("inf")}, "weight"),
    ],
)
def test_bad_values_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Decoding(**options)


@pytest.mark.parametrize(
    ("spec", "decoding", "has_language_model", "message"),
    [
        (ATTENTION, Decoding(search="prefix"), False, "prefix search is for CTC"),
        (ATTENTION, Decoding(search="beam"), True, "language model is for CTC"),
        (CTC, Decoding(), True, "cannot use a language model"),
        (CTC, Decoding(length_penalty=1.0), False, "--decoder prefix"),
        (ATTENTION, Decoding(length_penalty=1.0), False, "--decoder beam"),
    ],
)
def test_senseless_combinations_are_refused(spec, decoding, has_language_model, message):
    with pytest.raises(InputError, match=message):
        decoding.check(spec, has_language_model)


@pytest.mark.parametrize(
    ("spec", "search", "in_graph"),
    [
        (CTC, "greedy", True),
        (CTC, "beam", False),
        (CTC, "prefix", False),
        (ATTENTION, "greedy", True),
        (ATTENTION, "beam", True),
    ],
)
def test_only_ctc_searches_run_outside_the_graph(spec, search, in_graph):
    decoding = Decoding(search=search)
    assert decoding.needs_logits(spec) != in_graph
    assert isinstance(make_decoder(spec, decoding, None), GreedyDecoder) == in_graph


def test_options_survive_json():
    decoding = Decoding(search="prefix", beam_width=3, length_penalty=0.5)
    assert msgspec.json.decode(msgspec.json.encode(decoding), type=Decoding) == decoding
