"""CTC beam search, over paths or over prefixes.

They differ in one thing. Where paths that read the same meet, search over paths keeps the
likeliest, and prefix search adds them up.
"""

import math
import operator
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from edgeocr.text.decoded import Decoded, Outputs
from edgeocr.text.greedy import GreedyDecoder
from edgeocr.text.lattice import THRESHOLD, Step, align, prune
from edgeocr.text.ngram import BOUNDARY, NGram
from edgeocr.text.spec import Spec

# A language model charges for every character, which would favour dropping some. Each is paid
# back this share of the text's entropy.
CHARACTER_BONUS = 0.75
MAX_CACHED_FACTORS = 200_000

_Hypothesis: TypeAlias = tuple[float, str, float, float]
"""Its probability; its symbols, after a blank that marks the start; the probability of its paths
that end in a blank; and of those that end in its last symbol."""


class _LanguageFactors(dict[str, float]):
    """What the last of a few symbols multiplies a probability by. A blank is a line's boundary."""

    def __init__(self, model: NGram, weight: float, spec: Spec) -> None:
        self.order = model.order
        self._model = model
        self._weight = weight
        self._bonus = CHARACTER_BONUS * model.entropy
        self._texts = [*spec.classes]
        self._texts[spec.blank] = BOUNDARY

    def __missing__(self, symbols: str) -> float:
        before, score = symbols[:-1].translate(self._texts), 0.0
        for character in self._texts[ord(symbols[-1])]:
            score += self._model.log_probability(before, character)
            score += self._bonus * (character != BOUNDARY)
            before += character
        # Another thread may clear the cache at any time, so the result is not read back from it.
        if len(self) >= MAX_CACHED_FACTORS:
            self.clear()
        self[symbols] = factor = math.exp(min(max(self._weight * score, -300), 300))
        return factor


class BeamDecoder:
    def __init__(
        self,
        spec: Spec,
        *,
        sum_paths: bool,
        beam_width: int,
        length_penalty: float = 0.0,
        language_model: NGram | None = None,
        language_model_weight: float = 0.0,
        threshold: float = THRESHOLD,
    ) -> None:
        self._blank = chr(spec.blank)
        self._merge: Callable[[float, float], float] = operator.add if sum_paths else max
        self._beam_width = beam_width
        self._length_penalty = length_penalty
        self._threshold = threshold
        self._factors = None
        if language_model is not None:
            self._factors = _LanguageFactors(language_model, language_model_weight, spec)
        self._read_paths = GreedyDecoder(spec)

    def __call__(self, outputs: Outputs, width: int) -> list[Decoded]:
        logits = outputs["logits"]
        ids = logits.argmax(axis=2)
        relative = logits - np.take_along_axis(logits, ids[..., None], axis=2)
        np.exp(relative, out=relative)
        totals = relative.sum(axis=2)
        best_path_scores = (-np.log(totals).sum(axis=1, dtype=np.float64)).tolist()
        emits = (np.diff(ids, prepend=-1) != 0) & (ids != ord(self._blank))

        for line, (steps, times) in enumerate(prune(relative, self._threshold)):
            reading = self._search(steps, best_path_scores[line])
            # The best path of all is also the best for its own reading.
            if [*map(ord, reading)] != ids[line, emits[line]].tolist():
                ids[line, times] = [*map(ord, align(steps, reading, self._blank))]

        confidences = np.take_along_axis(relative, ids[..., None], axis=2)[..., 0] / totals
        return self._read_paths({"ids": ids, "confidences": confidences}, width)

    def _search(self, steps: list[Step], log_scale: float) -> str:
        """The best reading. Probabilities are in units of exp(log_scale), to stay in range."""
        beam: list[_Hypothesis] = [(1.0, self._blank, 1.0, 0.0)]
        for step in steps:
            if len(step) == 1 and self._blank in step:
                beam = [(total, prefix, total, 0.0) for total, prefix, _, _ in beam]
                continue
            beam = self._advance(beam, step)
            if not 1e-50 < (top := beam[0][0]) < 1e50:
                log_scale += math.log(top)
                beam = [(a / top, prefix, b / top, c / top) for a, prefix, b, c in beam]

        def final_score(hypothesis: _Hypothesis) -> float:
            total, prefix, _, _ = hypothesis
            score = math.log(total) + log_scale
            if self._factors is not None:
                score += math.log(self._factors[(prefix + self._blank)[-self._factors.order :]])
            return score / math.pow(max(len(prefix) - 1, 1), self._length_penalty)

        return max((each for each in beam if each[0]), key=final_score)[1][1:]

    def _advance(self, beam: list[_Hypothesis], step: Step) -> list[_Hypothesis]:
        blank, merge, factors = self._blank, self._merge, self._factors
        # A symbol is doubled only across a blank.
        grown = {
            prefix + symbol: chance * source
            for symbol, chance in step.items()
            if symbol != blank
            for total, prefix, in_blank, _ in beam
            if (source := in_blank if symbol == prefix[-1] else total)
        }
        if factors is not None:
            start = -factors.order
            grown = {prefix: total * factors[prefix[start:]] for prefix, total in grown.items()}

        blank_chance = step.get(blank, 0.0)
        after = []
        for total, prefix, _, in_symbol in beam:
            in_blank = total * blank_chance
            in_symbol *= step.get(prefix[-1], 0.0)
            if prefix in grown:
                in_symbol = merge(in_symbol, grown.pop(prefix))
            if in_blank or in_symbol:
                after.append((merge(in_blank, in_symbol), prefix, in_blank, in_symbol))
        after += [(total, prefix, 0.0, total) for prefix, total in grown.items()]
        after.sort(key=operator.itemgetter(0), reverse=True)
        return after[: self._beam_width]
