"""A source from another project, checked against the untouched original."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from onnx import ModelProto

from edgeocr.data.images import Pixels
from edgeocr.data.lines import Line
from edgeocr.export.layer_norm import without_layer_norm_nodes
from edgeocr.export.parity import Parity, checked_and_simplified
from edgeocr.export.scores import Scores, with_log_probabilities
from edgeocr.models.recogniser import Recogniser
from edgeocr.quantize.graphs import copy_of
from edgeocr.reading.pipeline import Pipeline
from edgeocr.runtimes.session import Array, RuntimeInfo
from edgeocr.text.decoded import Outputs
from edgeocr.text.greedy import GreedyDecoder
from edgeocr.text.spec import Spec


@dataclass(frozen=True, kw_only=True)
class ImportedSource:
    spec: Spec
    native_spec: Spec
    exporter: str
    digest: Callable[[], str]
    original: Callable[[Pixels], Array]
    """The model as it came: from our pixels to its scores, in its own form."""
    scores: Scores
    convert: Callable[[], ModelProto]
    """A graph that computes `original`."""
    model: Recogniser | None = None
    """For a state dict: the network, which `save_checkpoint` takes."""
    _checked: list[ModelProto] = field(default_factory=list, repr=False)

    def sha256(self) -> str:
        return self.digest()

    def graph(self, lines: Sequence[Line]) -> ModelProto:
        if not self._checked:
            parity = _ParityOfProbabilities(self._run, self.spec, lines)
            graph = self.scores.with_logits(without_layer_norm_nodes(self.convert()))
            self._checked.append(checked_and_simplified(graph, parity))
        return copy_of(self._checked[0])

    def open_original(self) -> Pipeline:
        """Reads as its own project does, with no export."""
        spec = self.native_spec
        return Pipeline(_OriginalSession(self._run), spec, GreedyDecoder(spec))

    def _run(self, batch: Pixels) -> Outputs:
        return {"logits": self.scores.log_probabilities(self.original(batch))}


class _ParityOfProbabilities(Parity):
    """An original that ends in a softmax has no logits to compare with."""

    def fault(self, graph: ModelProto) -> str | None:
        return super().fault(with_log_probabilities(graph))


class _OriginalSession:
    info = RuntimeInfo("original", "", "CPU", "fp32", 1, 1)

    def __init__(self, run: Callable[[Pixels], Outputs]) -> None:
        self._run = run

    def __call__(self, batch: Array) -> dict[str, Array]:
        logs = self._run(batch)["logits"]
        return {"ids": logs.argmax(2), "confidences": np.exp(logs.max(2))}

    def close(self) -> None:
        """The model belongs to its source."""
