"""Small tools for reading and rewriting ONNX graphs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, helper, numpy_helper

from edgeocr.runtimes.onnxruntime import OnnxSession
from edgeocr.runtimes.session import SessionOptions


def copy_of(model: ModelProto) -> ModelProto:
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy


def constants_of(model: ModelProto) -> dict[str, NDArray[Any]]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


def attribute(node: NodeProto, name: str, default: Any) -> Any:
    values = (helper.get_attribute_value(each) for each in node.attribute if each.name == name)
    return next(values, default)


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    return (each.g for each in node.attribute if each.type == onnx.AttributeProto.GRAPH)


def names_used_by(node: NodeProto) -> Iterator[str]:
    """Its inputs, and whatever its loop body takes from outside."""
    yield from node.input
    for graph in subgraphs(node):
        for inner in graph.node:
            yield from names_used_by(inner)


def open_in_memory(model: ModelProto) -> OnnxSession:
    options = SessionOptions("fp32", (), requests=1)
    return OnnxSession(model.SerializeToString(), options, simulate=True)


class Rewrite:
    """A new version of a graph, written node by node in running order."""

    def __init__(self, model: ModelProto) -> None:
        self.model = copy_of(model)
        self.nodes: list[NodeProto] = []

    def constant(self, name: str, value: NDArray[Any]) -> str:
        self.model.graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    def add(self, operator: str, inputs: Sequence[str], output: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [output], output, **attributes))
        return output

    def keep(self, node: NodeProto, inputs: Iterable[str] | None = None) -> NodeProto:
        kept = NodeProto()
        kept.CopyFrom(node)
        if inputs is not None:
            kept.input[:] = list(inputs)
        self.nodes.append(kept)
        return kept

    def finish(self) -> ModelProto:
        """The graph, without whatever its outputs no longer need."""
        graph = self.model.graph
        needed = {output.name for output in graph.output}
        live = []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                live.append(node)
                needed.update(name for name in names_used_by(node) if name)
        for index in reversed(range(len(graph.initializer))):
            if graph.initializer[index].name not in needed:
                del graph.initializer[index]
        del graph.node[:], graph.value_info[:]
        graph.node.extend(reversed(live))
        return self.model


def int64s(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)
