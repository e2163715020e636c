import math
import operator
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edgeocr.text import beam
from edgeocr.text.beam import CHARACTER_BONUS, BeamDecoder
from edgeocr.text.decoding import Decoding, make_decoder
from edgeocr.text.lattice import MAX_CANDIDATES, THRESHOLD, prune
from edgeocr.text.ngram import NGram
from edgeocr.text.spec import Spec

SPEC = Spec(charset=tuple("abc"))
specs = st.builds(Spec, charset=st.just(SPEC.charset), blank=st.integers(0, 3))
searches = st.sampled_from(["beam", "prefix"])
penalties = st.sampled_from([0.0, 0.0, 0.6, 1.0, -0.5])
weights = st.sampled_from([0.0, 0.3, 2.0])


@st.composite
def small_logits(draw):
    """From flat to nearly certain, with runs of equal steps."""
    rng = np.random.default_rng(draw(st.integers(0, 1 << 30)))
    steps = draw(st.integers(1, 5))
    rows = rng.normal(size=(steps, 4)) * rng.choice([0.5, 2, 12], (steps, 1))
    return rows.repeat(rng.integers(1, 3, steps), axis=0)[:steps].astype(np.float32)


@pytest.fixture(scope="module")
def ngram(tmp_path_factory):
    path = tmp_path_factory.mktemp("ngram") / "text.txt"
    path.write_text("abc\nabca\nbb\ncab\nabc\n")
    return NGram.from_text_file(path, SPEC, order=3)


def softmax(logits):
    powers = np.exp(logits.astype(np.float64))
    return powers / powers.sum(axis=-1, keepdims=True)


def paths_by_text(logits, spec, threshold=0.0):
    chances = softmax(logits)
    found = {}
    for path in product(*(np.flatnonzero(row > threshold * row.max()) for row in chances)):
        text = "".join(spec.classes[index] for index, _ in groupby(path))
        chance = math.prod(row[index] for row, index in zip(chances, path, strict=True))
        found.setdefault(text, []).append((chance, path))
    return found


def brute_force(logits, spec, search, penalty, ngram=None, weight=0.0, threshold=0.0):
    scores = {}
    for text, paths in paths_by_text(logits, spec, threshold).items():
        merge = operator.add if search == "prefix" else max
        score = math.log(reduce(merge, (chance for chance, _ in paths)))
        if weight:
            line = f"\n{text}\n"
            fit = sum(ngram.log_probability(line[:i], line[i]) for i in range(1, len(line)))
            score += weight * (fit + CHARACTER_BONUS * ngram.entropy * len(text))
        scores[text] = score / max(len(text), 1) ** penalty
    return scores


def texts(decoder, logits):
    return ["".join(line.characters) for line in decoder({"logits": np.asarray(logits)}, 64)]


def decoder_for(spec=SPEC, ngram=None, search="prefix", **options):
    return make_decoder(spec, Decoding(search=search, **options), ngram)


@pytest.mark.parametrize("search", ["beam", "prefix"])
@given(small_logits(), specs, penalties, weights)
def test_unpruned_search_equals_brute_force(ngram, search, logits, spec, penalty, weight):
    decoder = BeamDecoder(
        spec,
        sum_paths=search == "prefix",
        beam_width=1024,
        length_penalty=penalty,
        language_model=ngram if weight else None,
        language_model_weight=weight,
        threshold=0.0,
    )
    scores = brute_force(logits, spec, search, penalty, ngram, weight)
    assert scores[texts(decoder, [logits])[0]] == pytest.approx(max(scores.values()), abs=1e-5)


@given(small_logits(), specs, searches, penalties, weights)
def test_pruned_search_is_exact_over_the_paths_left(ngram, logits, spec, search, penalty, weight):
    decoder = decoder_for(
        spec, ngram, search, beam_width=1024, length_penalty=penalty, language_model_weight=weight
    )
    scores = brute_force(logits, spec, search, penalty, ngram, weight, THRESHOLD)
    assert scores[texts(decoder, [logits])[0]] == pytest.approx(max(scores.values()), abs=1e-5)


@given(small_logits(), specs)
def test_pruning_costs_no_more_than_the_probability_it_drops(logits, spec):
    scores = brute_force(logits, spec, "prefix", 0.0)
    left = sum(map(math.exp, brute_force(logits, spec, "prefix", 0, threshold=THRESHOLD).values()))
    [text] = texts(decoder_for(spec, beam_width=1024), [logits])
    assert math.exp(max(scores.values())) - math.exp(scores[text]) <= 1 - left + 1e-6


def test_default_prefix_search_equals_brute_force_on_random_cases():
    batch = np.random.default_rng(0).normal(0, 3, (100, 4, 4)).astype(np.float32)
    scores = [brute_force(logits, SPEC, "prefix", 0.0) for logits in batch]
    assert texts(decoder_for(), batch) == [max(each, key=each.get) for each in scores]


@given(small_logits(), specs, searches, weights)
def test_characters_are_placed_by_the_best_path_of_the_text(ngram, logits, spec, search, weight):
    decoder = decoder_for(spec, ngram, search, language_model_weight=weight)
    [line] = decoder({"logits": logits[None]}, 4 * len(logits))
    paths = paths_by_text(logits, spec, THRESHOLD)["".join(line.characters)]
    chances, best = softmax(logits), max(paths)[0]

    def placement(path):
        runs = [(i, [*run]) for i, run in groupby(range(len(path)), path.__getitem__)]
        runs = [(i, run) for i, run in runs if i != spec.blank]
        return (
            pytest.approx([chances[run, i].max() for i, run in runs], rel=1e-4),
            pytest.approx([4 * (np.mean(run) + 0.5) for _, run in runs]),
        )

    tied = [placement(path) for chance, path in paths if chance > best * 0.9999]
    assert (line.confidences, line.positions) in tied


def test_summing_paths_can_beat_the_best_path():
    logits = np.log([[[0.6, 0.4, 1e-9, 1e-9]] * 2], dtype=np.float32)
    assert texts(decoder_for(search="beam"), logits) == [""]
    assert texts(decoder_for(), logits) == ["a"]


def test_language_model_settles_a_doubt_but_not_a_certainty(ngram):
    def line(c):
        return np.log(np.array([[0, 1, 0, 0], [0, 0, 1, 0], [0, 1 - c, 0, c]], np.float32) + 1e-9)

    assert texts(decoder_for(), [line(0.45)]) == ["aba"]
    assert texts(decoder_for(ngram=ngram), [line(0.45), line(0.001)]) == ["abc", "aba"]


def test_language_model_reads_classes_of_several_characters(tmp_path):
    spec = Spec(charset=("ch", "sh", "ip"))
    (tmp_path / "text.txt").write_text("ship\n")
    ngram = NGram.from_text_file(tmp_path / "text.txt", spec)
    logits = np.array([[[-20, 0.1, 0, -20], [-20, -20, -20, 0]]], np.float32)
    assert texts(decoder_for(spec, ngram), logits) == ["ship"]


@given(arrays(np.float32, (3, 12, 4), elements=st.integers(-9, 9)), searches, st.integers(1, 8))
def test_a_line_reads_the_same_alone_and_in_a_batch(ngram, batch, search, beam_width):
    decoder = decoder_for(ngram=ngram, search=search, beam_width=beam_width)
    batch.flags.writeable = False
    alone = [decoder({"logits": logits[None]}, 48)[0] for logits in batch]
    assert decoder({"logits": batch}, 48) == alone


def test_forbidden_classes_are_never_read(ngram):
    logits = np.random.default_rng(0).normal(size=(20, 12, 4)).astype(np.float32)
    logits[..., 1] = -1e4
    read = texts(decoder_for(ngram=ngram), logits)
    assert set("".join(read)) == {"b", "c"}


@pytest.mark.parametrize("weight", [0, 10])
def test_a_long_doubtful_line_stays_in_range(ngram, weight):
    logits = np.random.default_rng(0).normal(0, 0.1, (1, 1500, 4)).astype(np.float32)
    decoder = decoder_for(ngram=ngram, beam_width=2, language_model_weight=weight)
    [line] = decoder({"logits": logits}, 6000)
    assert len(line.characters) > 300
    assert line.positions == sorted(line.positions) and line.positions[-1] > 5900


def test_a_large_charset_is_searched_among_its_best_classes():
    spec = Spec(charset=tuple(map(chr, range(0x4E00, 0x4E00 + 18000))), blank=18000)
    logits = np.zeros((1, 3, 18001), np.float32)
    logits[0, range(3), [17999, 18000, 5]] = 2
    assert texts(decoder_for(spec), logits) == [spec.charset[17999] + spec.charset[5]]
    [lattice] = prune(np.exp(logits - 2), THRESHOLD)
    assert [len(step) for step in lattice.steps] == [MAX_CANDIDATES] * 3


def test_threads_share_a_decoder_whose_cache_is_bounded(ngram, monkeypatch):
    batches = np.random.default_rng(0).normal(size=(8, 4, 30, 4)).astype(np.float32)
    expected = [texts(decoder_for(ngram=ngram), batch) for batch in batches]
    monkeypatch.setattr(beam, "MAX_CACHED_FACTORS", 5)
    decoder = decoder_for(ngram=ngram)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda batch: texts(decoder, batch), batches)) == expected
    assert len(decoder._factors) <= 5 + 4
