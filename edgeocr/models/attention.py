"""EfficientNet with hierarchical attention (Nguyen, Nguyen and Dinh, 2021), and its variants."""

from collections.abc import Callable
from copy import deepcopy
from typing import Annotated, Literal, NamedTuple

import torch
from msgspec import Meta
from torch import Tensor, nn

from edgeocr.models.alignment import HierarchicalAlignment
from edgeocr.models.backbones import BACKBONES, STRIDE
from edgeocr.models.decoders import AdditiveStep, AlignedStep
from edgeocr.models.layers import recur
from edgeocr.models.recogniser import Options, Recogniser, Size
from edgeocr.models.spelling import BeamLoop, GreedyLoop
from edgeocr.text.spec import DEFAULT_WIDTHS, Spec

_SPARE_STEPS = 3


class AttentionOptions(Options, frozen=True):
    backbone: Literal["efficientnet", "resnet34", "vgg16"] = "efficientnet"
    scale: Annotated[float, Meta(gt=0, le=2)] = 1.0
    """Multiplies the backbone's channels. Pretrained weights need 1."""
    attention: Literal["hierarchical", "additive"] = "hierarchical"
    blocks: Annotated[int, Meta(ge=1, le=3)] = 2
    gate: bool = True
    counting: bool = True
    hidden: Size = 128
    """The hourglasses' channels and the LSTM's units each way. The GRU has twice as many."""
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1


class Encoded(NamedTuple):
    memory: Tensor
    columns: Tensor
    """Where on the line each item of `memory` lies, in input pixels."""
    heat_maps: Tensor | None = None
    counted: Tensor | None = None


class AttentionRecogniser(Recogniser):
    architecture = "attention"
    options_type = AttentionOptions
    class_layers = ("classifier", "ctc_classifier", "embedding")

    def __init__(self, spec: Spec, options: AttentionOptions) -> None:
        super().__init__(spec, options)
        hidden, classes = options.hidden, len(spec.classes)
        self.features = BACKBONES[options.backbone](spec.channels, options.scale)
        channels = self.features.channels
        self.sequence = nn.LSTM(channels, hidden, bidirectional=True)
        self.dropout = nn.Dropout(options.dropout)
        self.step: AlignedStep | AdditiveStep
        self.alignment: HierarchicalAlignment | None = None
        if options.attention == "hierarchical":
            most_steps = self.steps(spec.widths[-1])
            self.alignment = HierarchicalAlignment(
                channels, hidden, options.blocks, options.gate, options.counting, most_steps
            )
            self.step = AlignedStep(2 * hidden, 2 * hidden, classes)
        else:
            self.keys = nn.Linear(2 * hidden, 2 * hidden)
            self.step = AdditiveStep(2 * hidden, 2 * hidden, classes)
        # Teaches the backbone before the decoder can. Only training runs it.
        self.ctc_classifier = nn.Linear(channels * spec.height // STRIDE, 2 * classes)
        self.beam: tuple[int, float] | None = None

    @classmethod
    def default_spec(cls, charset: tuple[str, ...]) -> Spec:
        widths = tuple(width for width in DEFAULT_WIDTHS if width <= 896)
        return Spec(task="attention", charset=charset, colour="rgb", widths=widths)

    def steps(self, width: int) -> int:
        # Tied to the bucket, in training as in export, because the backward LSTM sees them all.
        return width // STRIDE + _SPARE_STEPS

    def encode(self, features: Tensor, steps: int) -> Encoded:
        if self.alignment is None:
            values = self._in_context(features.mean(2).transpose(1, 2))
            columns = torch.ones_like(values[:, :, 0], dtype=torch.float32).cumsum(1) - 0.5
            return Encoded(torch.cat([values, self.keys(values)], 2), columns * STRIDE)
        heat_maps, counted = self.alignment(features, steps)
        glimpses = heat_maps.flatten(2) @ features.flatten(2).transpose(1, 2)
        columns = (heat_maps.sum(2).argmax(2).float() + 0.5) * STRIDE
        return Encoded(self._in_context(glimpses), columns, heat_maps, counted)

    def _in_context(self, sequence: Tensor) -> Tensor:
        context: Tensor = self.dropout(recur(self.sequence, sequence.transpose(0, 1)))
        return context.transpose(0, 1)

    def ctc_logits(self, features: Tensor) -> Tensor:
        """Two steps for each column, since a column can be wider than a character."""
        logits: Tensor = self.ctc_classifier(features.permute(0, 3, 2, 1).flatten(2))
        return logits.view(len(logits), -1, len(self.spec.classes))

    def guided_logits(self, memory: Tensor, targets: Tensor) -> Tensor:
        """Logits for each character of `targets` and the end, given the right ones before it."""
        previous = nn.functional.pad(targets, (1, 0), value=self.spec.blank)
        state = memory.new_zeros(len(memory), 1, self.step.speller.hidden)
        steps = []
        for step in range(previous.shape[1]):
            logits, state, _ = self.step(memory, step, previous[:, step, None], state)
            steps.append(logits)
        return torch.cat(steps, 1)

    def with_beam(self, width: int, length_penalty: float) -> "AttentionRecogniser":
        """A copy that reads by beam search."""
        searching = deepcopy(self)
        searching.beam = (width, length_penalty)
        return searching

    def loop(self) -> GreedyLoop:
        if self.beam:
            return BeamLoop(self.step, self.spec.blank, *self.beam)
        return GreedyLoop(self.step, self.spec.blank)

    def outputs(self, pixels: Tensor) -> dict[str, Tensor]:
        return self.outputs_with(self.loop(), pixels)

    def outputs_with(
        self, loop: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]], pixels: Tensor
    ) -> dict[str, Tensor]:
        images = self.normalise(pixels)
        steps = self.steps(images.shape[3])
        encoded = self.encode(self.features(images), steps)
        spelt, places = loop(encoded.memory, torch.arange(steps, device=pixels.device))
        positions = encoded.columns.gather(1, places)
        if not self.beam:
            return {"logits": spelt, "positions": positions}
        return {"confidences": spelt[:, :, 1], "ids": spelt[:, :, 0].int(), "positions": positions}

    def forward(self, pixels: Tensor) -> Tensor:
        return self.outputs(pixels)["logits"]
