"""Cutting a graph's classifier down to some of its classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from onnx import ModelProto, NodeProto

from edgeocr.data.lines import Line
from edgeocr.export.parity import Parity, checked_and_simplified
from edgeocr.export.scores import continued, ending_in_logits
from edgeocr.export.source import Source
from edgeocr.progress import say
from edgeocr.quantize.graphs import attribute, constants_of, int64s, open_in_memory
from edgeocr.runtimes.session import Array
from edgeocr.text.spec import Spec

_CLASSIFIERS = ("MatMul", "Gemm", "Conv")


@dataclass(frozen=True)
class CutSource:
    whole: Source
    charset: tuple[str, ...]

    @property
    def spec(self) -> Spec:
        return self._cut(self.whole.spec)

    @property
    def native_spec(self) -> Spec:
        return self._cut(self.whole.native_spec)

    @property
    def exporter(self) -> str:
        return self.whole.exporter

    def sha256(self) -> str:
        return self.whole.sha256()

    def graph(self, lines: Sequence[Line]) -> ModelProto:
        whole, rows, classes = self.whole.graph(lines), self._rows(), len(self.whole.spec.classes)
        run = open_in_memory(whole)
        parity = Parity(lambda batch: {"logits": run(batch)["logits"][..., rows]}, self.spec, lines)
        graph = _with_smaller_classifier(whole, rows, classes)
        if parity.fault(graph):
            say("The classifier's weights cannot be cut, so every class is still computed")
            graph = _with_classes_picked(whole, rows)
        return checked_and_simplified(graph, parity)

    def _rows(self) -> list[int]:
        """Dictionaries may list a character twice, and the model may use either class."""
        kept = {"", *self.charset}
        return [index for index, text in enumerate(self.whole.spec.classes) if text in kept]

    def _cut(self, spec: Spec) -> Spec:
        rows, classes = self._rows(), spec.classes
        charset = tuple(classes[row] for row in rows if row != spec.blank)
        return msgspec.structs.replace(spec, charset=charset, blank=rows.index(spec.blank))


def _with_smaller_classifier(model: ModelProto, rows: list[int], classes: int) -> ModelProto:
    """Cut every constant, from the output back to the last weighted layer, that counts classes."""
    rewrite, output = continued(model, "kept")
    constants = constants_of(model)
    writers = {name: node for node in rewrite.nodes for name in node.output}
    waiting, seen = [output], set()
    while waiting:
        node = writers.get(name := waiting.pop())
        if node is None or name in seen or node.op_type == "Shape":
            continue
        seen.add(name)
        for place, given in enumerate(node.input):
            if given in constants:
                smaller = _cut_constant(constants[given], node, place, rows, classes)
                node.input[place] = rewrite.constant(f"{name}/kept_{place}", smaller)
            elif node.op_type not in _CLASSIFIERS:
                waiting.append(given)
    return ending_in_logits(rewrite, output, len(rows))


def _cut_constant(
    value: Array, node: NodeProto, place: int, rows: list[int], classes: int
) -> Array:
    if value.dtype.kind == "i":  # A shape.
        return np.where(value == classes, len(rows), value).astype(value.dtype)
    axes = [axis for axis, size in enumerate(value.shape) if size == classes]
    if not axes:
        return value
    outputs_first = node.op_type == "Conv" or attribute(node, "transB", 0) or place == 0
    return value.take(rows, axes[0 if outputs_first else -1])


def _with_classes_picked(model: ModelProto, rows: list[int]) -> ModelProto:
    rewrite, output = continued(model, "every_class")
    picked = [output, rewrite.constant("kept/classes", int64s(*rows))]
    return ending_in_logits(rewrite, rewrite.add("Gather", picked, "kept", axis=2), len(rows))
