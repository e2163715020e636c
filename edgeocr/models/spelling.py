"""The loops that drive an attention decoder, in a form that exports as one ONNX Loop.

They run every step and carry tensors of fixed shape: TensorRT gets the shapes of a loop that ends
early wrong. The number of steps arrives as the length of `order`, so that it is never a constant.
"""

import torch
from torch import Tensor, nn

from edgeocr.models.decoders import AdditiveStep, AlignedStep, StepNumber

Carried = tuple[Tensor, ...]
_IMPOSSIBLE = -1e9


class GreedyLoop(nn.Module):
    def __init__(self, step: AlignedStep | AdditiveStep, end: int) -> None:
        super().__init__()
        self.step = step
        self.end = end
        self.hidden = step.speller.hidden
        self.classes = step.speller.classifier.out_features

    def forward(self, memory: Tensor, order: Tensor) -> tuple[Tensor, Tensor]:
        carried = self.start(memory, order)
        for step in range(len(order)):
            carried = self.turn(step, memory, order, carried)
        return self.finish(carried)

    def start(self, memory: Tensor, order: Tensor) -> Carried:
        lines, steps = memory.size(0), order.size(0)
        state = torch.zeros(lines, 1, self.hidden, device=memory.device)
        previous = torch.zeros(lines, 1, dtype=torch.long, device=memory.device) + self.end
        all_logits = torch.zeros(lines, steps, self.classes, device=memory.device)
        places = torch.zeros(lines, steps, dtype=torch.long, device=memory.device)
        return state, previous, all_logits, places

    def turn(self, step: StepNumber, memory: Tensor, order: Tensor, carried: Carried) -> Carried:
        state, previous, all_logits, places = carried
        logits, state, place = self.step(memory, step, previous, state)
        now = (order == step).unsqueeze(0)
        all_logits = torch.where(now.unsqueeze(2), logits, all_logits)
        return state, logits.argmax(2), all_logits, torch.where(now, place, places)

    def finish(self, carried: Carried) -> tuple[Tensor, Tensor]:
        """The logits of every step, and where in `memory` each looked."""
        *_, all_logits, places = carried
        return all_logits, places


class BeamLoop(GreedyLoop):
    def __init__(
        self, step: AlignedStep | AdditiveStep, end: int, width: int, length_penalty: float
    ) -> None:
        super().__init__(step, end)
        self.width = width
        self.length_penalty = float(length_penalty)

    def start(self, memory: Tensor, order: Tensor) -> Carried:
        lines, steps, device = memory.size(0), order.size(0), memory.device
        state = torch.zeros(lines, self.width, self.hidden, device=device)
        previous = torch.zeros(lines, self.width, dtype=torch.long, device=device) + self.end
        lengths = torch.zeros(lines, self.width, device=device)
        # All hypotheses start alike, so only one may be extended at first.
        scores = lengths + (torch.arange(self.width, device=device) > 0).float() * _IMPOSSIBLE
        ended = torch.zeros(lines, self.width, device=device)
        history = torch.zeros(lines, self.width, steps, 3, device=device)
        return state, previous, ended, scores, lengths, history

    def turn(self, step: StepNumber, memory: Tensor, order: Tensor, carried: Carried) -> Carried:
        state, previous, ended, scores, lengths, history = carried
        logits, state, place = self.step(memory, step, previous, state)
        stay = (torch.arange(self.classes, device=memory.device) != self.end).float() * _IMPOSSIBLE
        choices = torch.where(ended.unsqueeze(2) > 0, stay, logits.log_softmax(2))
        scores, picked = (scores.unsqueeze(2) + choices).flatten(1).topk(self.width, 1)
        parents = torch.div(picked, self.classes, rounding_mode="trunc")
        previous = picked - parents * self.classes
        probability = choices.flatten(1).gather(1, picked).exp()
        entry = torch.stack([previous.float(), probability, place.float().gather(1, parents)], 2)
        state = state.gather(1, parents.unsqueeze(2).expand_as(state))
        history = history.gather(1, parents.unsqueeze(2).unsqueeze(3).expand_as(history))
        history = torch.where((order == step).unsqueeze(1), entry.unsqueeze(2), history)
        ended = (previous == self.end).float()
        return state, previous, ended, scores, lengths.gather(1, parents) + 1 - ended, history

    def finish(self, carried: Carried) -> tuple[Tensor, Tensor]:
        """The best hypothesis: each step's class and probability, stacked, and where it looked."""
        *_, scores, lengths, history = carried
        best = (scores / lengths.clamp(min=1.0).pow(self.length_penalty)).argmax(1)
        chosen = best.reshape(-1, 1, 1, 1).expand(-1, 1, history.size(2), 3)
        history = history.gather(1, chosen)[:, 0]
        return history[:, :, :2], history[:, :, 2].long()
