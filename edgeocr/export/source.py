"""The model to export, whatever it came as."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import torch
from onnx import ModelProto

from edgeocr.data.images import Pixels
from edgeocr.data.lines import Line
from edgeocr.export.parity import Parity, checked_and_simplified
from edgeocr.export.tracing import EXPORTER, trace
from edgeocr.models.attention import AttentionRecogniser
from edgeocr.models.checkpoint import weights_sha256
from edgeocr.models.recogniser import Recogniser
from edgeocr.models.transfer import with_charset
from edgeocr.quantize.graphs import copy_of
from edgeocr.text.decoded import Outputs
from edgeocr.text.decoding import Decoding
from edgeocr.text.spec import Spec


class Source(Protocol):
    @property
    def spec(self) -> Spec:
        """How a bundle will feed it: with a bounded set of widths."""

    @property
    def native_spec(self) -> Spec:
        """How its own project feeds it. The gate's baseline is read this way."""

    @property
    def exporter(self) -> str: ...

    def sha256(self) -> str: ...

    def graph(self, lines: Sequence[Line]) -> ModelProto:
        """A float graph from `pixels` to `logits`, checked on some of these lines."""


def network_of(source: Source) -> Recogniser | None:
    """None for a model that came as a graph."""
    return getattr(source, "model", None)


@dataclass(frozen=True)
class TorchSource:
    model: Recogniser
    exporter = EXPORTER
    _checked: list[ModelProto] = field(default_factory=list, repr=False, compare=False)

    @property
    def spec(self) -> Spec:
        return self.model.spec

    @property
    def native_spec(self) -> Spec:
        return self.model.spec

    def sha256(self) -> str:
        return weights_sha256(self.model)

    def graph(self, lines: Sequence[Line]) -> ModelProto:
        if not self._checked:
            parity = Parity(self._run, self.spec, lines)
            self._checked.append(checked_and_simplified(trace(self.model), parity))
        return copy_of(self._checked[0])

    def keeping(self, charset: tuple[str, ...]) -> "TorchSource":
        return TorchSource(with_charset(self.model, charset))

    def searching(self, decoding: Decoding) -> "TorchSource":
        """With beam search in its graph."""
        assert isinstance(self.model, AttentionRecogniser)
        return TorchSource(self.model.with_beam(decoding.beam_width, decoding.length_penalty))

    def _run(self, batch: Pixels) -> Outputs:
        with torch.inference_mode():
            outputs = self.model.eval().outputs(torch.from_numpy(batch))
        return {name: tensor.numpy() for name, tensor in outputs.items()}
