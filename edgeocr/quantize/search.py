"""Choosing which layers stay in float. One search serves every back end."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from edgeocr.quantize.backend import Backend, Plan
from edgeocr.quantize.sensitivity import Sensitivity

# Each try keeps at most this part of the damage that the one before had.
_DAMAGE_KEPT = 0.5
_MOST_TRIES = 6


class Measured(Protocol):
    @property
    def risk(self) -> float:
        """The drop on the tuning lines, with a margin for their being a sample."""


Trial = TypeVar("Trial", bound=Measured)


def search(
    backend: Backend,
    attempt: Callable[[Plan], Trial],
    rank: Callable[[], Sequence[Sensitivity]],
    allowed: Callable[[frozenset[str]], bool],
    max_drop: float,
) -> Trial:
    """Lower every layer that gains by it; if that loses too much, return the worst to float.

    Gives the first plan that holds or, if none that is `allowed` does, the nearest miss.
    """
    everything = frozenset(layer.name for layer in backend.layers)
    by_method = {}
    for method in backend.methods:
        by_method[method] = trial = attempt(Plan(everything, method))
        if trial.risk <= max_drop or not allowed(everything):
            return trial
    method, best = min(by_method.items(), key=lambda pair: pair[1].risk)
    for lowered in retreats(rank(), allowed):
        trial = attempt(Plan(lowered, method))
        if trial.risk <= max_drop:
            return trial
        if trial.risk <= best.risk:
            best = trial
    return best


def retreats(
    ranking: Sequence[Sensitivity], allowed: Callable[[frozenset[str]], bool]
) -> Iterator[frozenset[str]]:
    """Ever smaller sets of layers to lower, ending with the smallest that is allowed."""
    damage = {each.layer: each.damage for each in ranking}
    steps = [frozenset(damage)]
    for each in ranking:
        if (fewer := steps[-1] - {each.layer}) and allowed(fewer):
            steps.append(fewer)
    left = [sum(damage[layer] for layer in sorted(step)) for step in steps]
    # Spread the tries so that the last step is always reached.
    kept = min(_DAMAGE_KEPT, (left[-1] / left[0]) ** (1 / _MOST_TRIES) if left[0] else 0)
    goal = left[0] * kept
    for number, step in enumerate(steps[1:], 1):
        if left[number] <= goal or number == len(steps) - 1:
            goal = left[number] * kept
            yield step
