"""CTC logits cut down to the classes worth searching.

A class is written as the symbol `chr(index)`, so a reading is a string, which Python extends
and hashes quickly.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

THRESHOLD = 0.005
"""A class less probable than this, relative to its step's best, is left out."""
MAX_CANDIDATES = 32

Step: TypeAlias = dict[str, float]
"""Each candidate's probability, relative to the step's best."""


class Lattice(NamedTuple):
    steps: list[Step]
    """A run of steps with one and the same candidate reads as one step does, and is one here."""
    times: list[int]
    """Where each step is among the network's."""


def prune(relative: NDArray[Any], threshold: float) -> list[Lattice]:
    """From batch x steps x classes of probabilities, each divided by its step's best."""
    lines, steps, classes = relative.shape
    rows = relative.reshape(-1, classes)
    kept = rows > threshold
    sizes = np.count_nonzero(kept, axis=1)
    for row in np.flatnonzero(sizes > MAX_CANDIDATES):
        kept[row, np.argpartition(rows[row], -MAX_CANDIDATES)[:-MAX_CANDIDATES]] = False
        sizes[row] = MAX_CANDIDATES

    only = np.where(sizes == 1, kept.argmax(axis=1), -1).reshape(lines, steps)
    needed = np.ones((lines, steps), bool)
    needed[:, 1:] = (only[:, 1:] != only[:, :-1]) | (only[:, 1:] < 0)
    kept[~needed.ravel()] = False

    places = np.flatnonzero(kept)
    symbols = map(chr, (places % classes).tolist())
    candidates = list(zip(symbols, rows.ravel()[places].tolist(), strict=True))
    every_step = [dict(candidates[span]) for span in _spans(sizes[needed.ravel()])]
    times = np.nonzero(needed)[1].tolist()
    return [Lattice(every_step[span], times[span]) for span in _spans(needed.sum(axis=1))]


def _spans(sizes: NDArray[Any]) -> list[slice]:
    return [slice(start, end) for start, end in pairwise([0, *sizes.cumsum().tolist()])]


def align(steps: list[Step], reading: str, blank: str) -> str:
    """The likeliest path, one symbol a step, of those that collapse to the reading."""
    # Even states are the blanks around the reading's symbols.
    states = blank.join(["", *reading, ""])
    best = {0: (0.0, "")}
    for step in steps:
        reached: dict[int, tuple[float, str]] = {}
        for state, (score, path) in best.items():
            may_skip_blank = state % 2 and states[state] != states[state + 2 : state + 3]
            for to, symbol in enumerate(states[state : state + 2 + may_skip_blank], state):
                if symbol in step:
                    longer = (score + math.log(step[symbol]), path + symbol)
                    if to not in reached or longer > reached[to]:
                        reached[to] = longer
        best = reached
    return max(end for state, end in best.items() if state >= len(states) - 2)[1]
