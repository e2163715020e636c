"""Freeing the batch size of a graph that was exported with a fixed one."""

from math import prod

import numpy as np
from onnx import ModelProto, NodeProto, ValueInfoProto

from edgeocr.data.images import Pixels
from edgeocr.errors import InputError
from edgeocr.export.tracing import INPUT
from edgeocr.quantize.graphs import Rewrite, int64s, open_in_memory
from edgeocr.quantize.survey import RECURRENT
from edgeocr.runtimes.session import Array, Shape

_FIRST_STATE = 5


def with_free_batch(model: ModelProto, batch: Pixels) -> ModelProto:
    """The size is frozen into reshapes and into the first state of recurrent layers.

    Each is found by running the graph up to it on `batch`, which has that size, and on twice as
    many lines. Whatever else may be frozen is left for the parity check to find.
    """
    rewrite = Rewrite(model)
    # TensorRT lets only the Cast read uint8, so the size is taken from what that gives.
    cast = rewrite.keep(next(node for node in model.graph.node if INPUT in node.input))
    shape = rewrite.add("Shape", [cast.output[0]], "batch/shape")
    size = rewrite.add("Gather", [shape, rewrite.constant("batch/axis", int64s(0))], "batch/size")
    for node in (node for node in model.graph.node if INPUT not in node.input):
        inputs = list(node.input)
        if node.op_type in RECURRENT and (states := [*filter(None, inputs[_FIRST_STATE:][:2])]):
            if not any(state.any() for state in _values(rewrite, states, batch)):
                inputs[_FIRST_STATE:] = ["" if x in states else x for x in inputs[_FIRST_STATE:]]
        elif node.op_type == "Reshape":
            inputs[1] = _following_target(rewrite, node, batch, size)
        rewrite.keep(node, inputs)
    return rewrite.finish()


def _following_target(rewrite: Rewrite, node: NodeProto, batch: Pixels, size: str) -> str:
    """A Reshape's target shape, made to grow with the batch."""
    data, target = _values(rewrite, list(node.input), batch)
    doubled, doubled_target = _values(rewrite, list(node.input), np.concatenate([batch, batch]))
    grown = [axis for axis, length in enumerate(data.shape) if doubled.shape[axis] != length]
    if not grown or (target != doubled_target).any():
        return str(node.input[1])
    result = data.reshape([each or data.shape[axis] for axis, each in enumerate(target)]).shape
    copied = [axis for axis in grown if axis < len(target) and target[axis] == 0]
    axis = copied[0] if copied else _batch_axis(data.shape, grown[0], result, len(batch))
    if target[axis] <= 0:
        return str(node.input[1])
    name, here = f"{node.output[0]}/batch", (np.arange(len(target)) == axis).astype(np.int64)
    growth = rewrite.constant(f"{name}/growth", here * (target[axis] // len(batch)))
    others = rewrite.add("Mul", [node.input[1], rewrite.constant(f"{name}/not", 1 - here)], name)
    return rewrite.add(
        "Add", [others, rewrite.add("Mul", [size, growth], f"{name}/is")], name + "ed"
    )


def _batch_axis(before: Shape, axis: int, after: Shape, size: int) -> int:
    """Where the lines, which lie along `axis`, end up: on an axis of their own, or merged."""
    outer = prod(before[:axis])
    for index, length in enumerate(after):
        if length == size and outer <= prod(after[:index]) <= outer * before[axis] // size:
            return index
    reaching = (index for index in range(len(after)) if prod(after[: index + 1]) >= outer * size)
    return next(reaching, 0)


def _values(rewrite: Rewrite, names: list[str], batch: Pixels) -> list[Array]:
    so_far = Rewrite(rewrite.model)
    so_far.nodes = list(rewrite.nodes)
    del so_far.model.graph.output[:]
    copies = [so_far.add("Identity", [name], f"batch/{index}") for index, name in enumerate(names)]
    so_far.model.graph.output.extend(ValueInfoProto(name=name) for name in copies)
    try:
        return list(open_in_memory(so_far.finish())(batch).values())
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise InputError(
            "the model's batch size is fixed in a way that cannot be undone. "
            "Export it again with a dynamic first axis."
        ) from error
