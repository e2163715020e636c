"""What every decoder gives."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray


class Decoded(NamedTuple):
    """One line or piece, character by character."""

    characters: list[str]
    confidences: list[float]
    """Probabilities, from 0 to 1."""
    positions: list[float]
    """Each character's centre, in columns of the network's input."""


Outputs: TypeAlias = dict[str, NDArray[Any]]
Decoder: TypeAlias = Callable[[Outputs, int], list[Decoded]]
"""Takes a graph's outputs for one batch, and that batch's width."""
