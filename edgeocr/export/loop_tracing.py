"""A decoder's loop as one ONNX Loop.

Tracing would unroll it. So the model is traced round a gap, one turn is traced alone, and the two
are joined.
"""

from typing import Any

import numpy as np
import torch
from onnx import ModelProto, TensorProto, compose, helper, numpy_helper
from torch import Tensor, nn

from edgeocr.models.spelling import Carried, GreedyLoop

_DOMAIN = "edgeocr"
_PREFIX = "/loop/"


class _Gap(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, steps: Any, memory: Tensor, order: Tensor, *carried: Tensor) -> Carried:
        return tuple(each.clone() for each in carried)

    @staticmethod
    def symbolic(graph: Any, steps: Any, memory: Any, order: Any, *carried: Any) -> tuple[Any, ...]:
        results = graph.op(f"{_DOMAIN}::Gap", steps, memory, order, *carried, outputs=len(carried))
        return tuple(new.setType(old.type()) for new, old in zip(results, carried, strict=True))


class Turn(nn.Module):
    """The body of a loop. Trace it once `leave_gap` has stood in for the loop."""

    def __init__(self, loop: GreedyLoop) -> None:
        super().__init__()
        self.loop = loop

    def forward(self, step: Tensor, memory: Tensor, order: Tensor, *carried: Tensor) -> Carried:
        return self.loop.turn(step, memory, order, carried)

    def leave_gap(self, memory: Tensor, order: Tensor) -> tuple[Tensor, Tensor]:
        self._seen = memory, order
        carried = self.loop.start(memory, order)
        return self.loop.finish(_Gap.apply(order.size(0), memory, order, *carried))

    def example(self) -> tuple[dict[str, Tensor], dict[str, dict[int, str]]]:
        """Its inputs, and those of their axes that follow the batch or the width."""
        memory, order = self._seen
        inputs, smaller = self._inputs(memory, order), self._inputs(memory[1:, 1:], order[1:])
        return inputs, {
            name: {
                axis: f"{name}_{axis}"
                for axis, size in enumerate(value.shape)
                if size != smaller[name].size(axis)
            }
            for name, value in inputs.items()
        }

    def _inputs(self, memory: Tensor, order: Tensor) -> dict[str, Tensor]:
        carried = {f"carried{n}": each for n, each in enumerate(self.loop.start(memory, order))}
        return {"step": torch.tensor(0), "memory": memory, "order": order} | carried


def fill_gap(model: ModelProto, turn: ModelProto) -> None:
    (node,) = (each for each in model.graph.node if each.domain == _DOMAIN)
    steps, memory, order, *carried = node.input
    body = compose.add_prefix(turn, _PREFIX).graph
    step, inner_memory, inner_order, *inner_carried = body.input
    outer = {inner_memory.name: memory, inner_order.name: order}
    for inner in body.node:
        inner.input[:] = [outer.get(name, name) for name in inner.input]
    for result, given in zip(body.output, inner_carried, strict=True):
        result.type.CopyFrom(given.type)
    always, goes_on, went_on = (f"{_PREFIX}{name}" for name in ("always", "goes_on", "went_on"))
    flags = [
        helper.make_tensor_value_info(name, TensorProto.BOOL, []) for name in (went_on, goes_on)
    ]
    looped = helper.make_graph(
        [*body.node, helper.make_node("Identity", [went_on], [goes_on], goes_on)],
        "turn",
        [step, flags[0], *inner_carried],
        [flags[1], *body.output],
    )
    node.CopyFrom(
        helper.make_node("Loop", [steps, always, *carried], node.output, "/loop", body=looped)
    )
    model.graph.initializer.extend(
        [*body.initializer, numpy_helper.from_array(np.array(True), always)]
    )
    model.opset_import.remove(next(each for each in model.opset_import if each.domain == _DOMAIN))
