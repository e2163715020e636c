"""The forms that a CTC network's output comes in, and how each becomes our `logits`."""

from dataclasses import dataclass

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from edgeocr.data.images import Pixels
from edgeocr.errors import InputError
from edgeocr.quantize.graphs import Rewrite, attribute
from edgeocr.runtimes.session import Array
from edgeocr.text.spec import Spec

# Far below any probability that a decoder heeds, and where float32 is still exact enough.
_LEAST_LOG = -16.0
_REARRANGING = ("Identity", "Transpose", "Reshape", "Squeeze", "Unsqueeze", "Cast")


@dataclass(frozen=True)
class Scores:
    classes: int
    steps_first: bool = False
    are_probabilities: bool = False

    @classmethod
    def of(cls, output: Array, batch: int) -> "Scores":
        """The form of what a network gave for a batch of this size."""
        if output.ndim != 3 or batch not in output.shape[:2] or output.dtype.kind != "f":
            raise InputError(
                f"for {batch} line(s) the model gives {output.dtype} of shape {output.shape}, "
                "but a CTC recogniser gives a score for each line, step and class"
            )
        sum_to_one = output.min() >= 0 and np.allclose(output.sum(2), 1, atol=1e-3)
        return cls(output.shape[2], output.shape[0] != batch, bool(sum_to_one))

    def log_probabilities(self, output: Array) -> Array:
        """Batch x steps x classes, as `with_log_probabilities` gives them."""
        logs = output.swapaxes(0, 1) if self.steps_first else output
        if self.are_probabilities:
            logs = np.log(np.maximum(logs, np.finfo(np.float32).tiny))
        logs = logs - logs.max(2, keepdims=True)
        floored: Array = np.maximum(logs - np.log(np.exp(logs).sum(2, keepdims=True)), _LEAST_LOG)
        return floored

    def with_logits(self, model: ModelProto) -> ModelProto:
        """A graph with one output in this form, made to give logits: batch x steps x classes."""
        rewrite, scores = continued(model, "scores")
        had_softmax = _bypass_softmax(rewrite.nodes, scores)
        if self.are_probabilities and not had_softmax:
            least = rewrite.constant("scores/least", np.array(np.exp(_LEAST_LOG - 1), np.float32))
            floored = rewrite.add("Max", [scores, least], "scores/floored")
            scores = rewrite.add("Log", [floored], "scores/logs")
        if self.steps_first:
            scores = rewrite.add("Transpose", [scores], "scores/by_line", perm=[1, 0, 2])
        return ending_in_logits(rewrite, scores, self.classes)


def with_log_probabilities(model: ModelProto) -> ModelProto:
    rewrite, logits = continued(model, "unnormalised")
    logs = rewrite.add("LogSoftmax", [logits], "unnormalised/logs", axis=2)
    least = rewrite.constant("unnormalised/least", np.array(_LEAST_LOG, np.float32))
    return ending_in_logits(rewrite, rewrite.add("Max", [logs, least], "floored"), None)


def ending_in_logits(rewrite: Rewrite, tensor: str, classes: int | None) -> ModelProto:
    rewrite.add("Identity", [tensor], "logits")
    rewrite.nodes[-1].name = f"{tensor}/logits"
    outputs = rewrite.model.graph.output
    del outputs[:]
    shape = ["batch", "steps", classes]
    outputs.append(helper.make_tensor_value_info("logits", TensorProto.FLOAT, shape))
    return rewrite.finish()


def continued(model: ModelProto, name: str) -> tuple[Rewrite, str]:
    """The whole graph, with its output given this name so that more nodes can follow.

    Constant nodes, in which some exporters keep every weight, become initializers.
    """
    rewrite, output = Rewrite(model), model.graph.output[0].name
    for node in model.graph.node:
        if node.op_type == "Constant" and (value := attribute(node, "value", None)):
            rewrite.constant(node.output[0], numpy_helper.to_array(value))
            continue
        kept = rewrite.keep(node, (name if each == output else each for each in node.input))
        kept.output[:] = [name if each == output else each for each in node.output]
    return rewrite, name


def _bypass_softmax(nodes: list[NodeProto], output: str) -> bool:
    """Take out a last Softmax or LogSoftmax, and a Log after it, if only rearranging follows."""
    writers = {name: node for node in nodes for name in node.output}
    tail = []
    while (node := writers.get(output)) and node.op_type in (*_REARRANGING, "Log"):
        tail.append(node)
        output = node.input[0]
    if not node or node.op_type not in ("Softmax", "LogSoftmax"):
        return False
    for each in (node, *(each for each in tail if each.op_type == "Log")):
        each.op_type = "Identity"
        del each.attribute[:]
    return True


def probe_batch(spec: Spec, size: int | None = None) -> Pixels:
    """Noise to show a network's form: wide enough for more steps than there are lines."""
    width = spec.bucket(min(4 * spec.height, spec.widths[-1]))
    shape = (size or 2, spec.height, width, spec.channels)
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
