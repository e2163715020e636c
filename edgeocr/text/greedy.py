"""Greedy decoding, from the best class of each step, which the graph has already picked."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeocr.text.decoded import Decoded, Outputs
from edgeocr.text.spec import Spec


class GreedyDecoder:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._classes = np.array(spec.classes, dtype=object)

    def __call__(self, outputs: Outputs, width: int) -> list[Decoded]:
        ids, confidences = outputs["ids"], outputs["confidences"]
        if self._spec.task == "attention":
            kept = np.logical_and.accumulate(ids != self._spec.blank, axis=1)
            # A line with no end token may go on, so nothing can be said for its last character.
            confidences = confidences.copy()
            confidences[:, -1] = 0
            return self._gather(ids, kept, confidences[kept], outputs["positions"][kept])

        starts_run = np.ones(ids.shape, bool)
        starts_run[:, 1:] = ids[:, 1:] != ids[:, :-1]
        starts = np.flatnonzero(starts_run)
        kept = starts_run & (ids != self._spec.blank)
        is_character = kept.ravel()[starts]
        peaks = np.maximum.reduceat(confidences.ravel(), starts)
        steps = ids.shape[1]
        centres = (starts % steps + np.diff(starts, append=ids.size) / 2) * (width / steps)
        return self._gather(ids, kept, peaks[is_character], centres[is_character])

    def _gather(
        self,
        ids: NDArray[Any],
        kept: NDArray[np.bool_],
        confidences: NDArray[Any],
        positions: NDArray[Any],
    ) -> list[Decoded]:
        characters = self._classes[ids[kept]].tolist()
        certainty, centres = confidences.tolist(), positions.tolist()
        return [
            Decoded(characters[start:end], certainty[start:end], centres[start:end])
            for start, end in pairwise([0, *kept.sum(axis=1).cumsum().tolist()])
        ]
