"""What the networks of other projects have in common."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeAlias

from torch import Tensor, nn

from edgeocr.models.recogniser import Recogniser

Weights: TypeAlias = Mapping[str, Tensor]


class Layout(Recogniser):
    """A recogniser that can be filled from another project's state dict."""

    title: ClassVar[str]
    marker: ClassVar[str]
    """The start of a key that only this layout has."""
    prefixes: ClassVar[dict[str, str]]
    """How our keys start, and how that project's do. The first match counts."""
    presets: ClassVar[tuple[str, ...]]
    """The ways in which such weights are fed. Their keys do not say which."""

    @classmethod
    def options_of(cls, weights: Weights) -> dict[str, Any]:
        """The sizes and variants that these weights have."""
        raise NotImplementedError

    @classmethod
    def first_kernel(cls, options: Mapping[str, Any]) -> str:
        """The key of the weights that meet the image."""
        raise NotImplementedError

    @classmethod
    def their_key(cls, key: str) -> str:
        ours = next(prefix for prefix in cls.prefixes if key.startswith(prefix))
        return cls.prefixes[ours] + key.removeprefix(ours)


class ProjectedLSTM(nn.Module):
    """Both directions, then a linear layer. Steps come first."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.rnn = nn.LSTM(inputs, hidden, bidirectional=True)
        self.linear = nn.Linear(2 * hidden, outputs)

    def forward(self, columns: Tensor) -> Tensor:
        projected: Tensor = self.linear(self.rnn(columns)[0])
        return projected
