"""One step of each attention decoder.

Both take `memory`, what the encoder made of the lines, as batch x length x channels, and the state
of several hypotheses for each line. They give logits, the next state, and where in `memory` they
looked.
"""

import torch
from torch import Tensor, nn

StepNumber = int | Tensor
"""A tensor while it is traced, so that it does not become a constant."""
_EMBEDDING = 64


class Speller(nn.Module):
    """The GRU and classifier that turn a glimpse and the previous character into the next one."""

    def __init__(self, glimpse: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.embedding = nn.Embedding(classes, _EMBEDDING)
        # nn.GRUCell's arithmetic, written out because that module has no ONNX form in a loop.
        self.from_input = nn.Linear(glimpse + _EMBEDDING, 3 * hidden)
        self.from_state = nn.Linear(hidden, 3 * hidden)
        self.classifier = nn.Linear(hidden, classes)

    def forward(self, glimpse: Tensor, previous: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        fresh = self.from_input(torch.cat([glimpse, self.embedding(previous)], 2))
        old = self.from_state(state)
        size = self.hidden
        gates = torch.sigmoid(fresh[:, :, : 2 * size] + old[:, :, : 2 * size])
        candidate = torch.tanh(fresh[:, :, 2 * size :] + gates[:, :, :size] * old[:, :, 2 * size :])
        state = candidate + gates[:, :, size:] * (state - candidate)
        return self.classifier(state), state


class AlignedStep(nn.Module):
    """Hierarchical attention has already lined `memory` up with the characters."""

    def __init__(self, channels: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.speller = Speller(channels, hidden, classes)

    def forward(
        self, memory: Tensor, step: StepNumber, previous: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        glimpse = memory[:, step].unsqueeze(1).expand(-1, previous.size(1), -1)
        logits, state = self.speller(glimpse, previous, state)
        return logits, state, torch.zeros_like(previous) + step


class AdditiveStep(nn.Module):
    """The attention of Bahdanau et al. `memory` holds each column's values, then its keys."""

    def __init__(self, channels: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.channels = channels
        self.query = nn.Linear(hidden, channels, bias=False)
        self.score = nn.Linear(channels, 1, bias=False)
        self.speller = Speller(channels, hidden, classes)

    def forward(
        self, memory: Tensor, step: StepNumber, previous: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, keys = memory[:, :, : self.channels], memory[:, :, self.channels :]
        match = torch.tanh(keys.unsqueeze(1) + self.query(state).unsqueeze(2))
        weights = self.score(match).flatten(2).softmax(2)
        logits, state = self.speller(weights @ values, previous, state)
        return logits, state, weights.argmax(2)
