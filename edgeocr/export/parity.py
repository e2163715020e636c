"""Checking that a graph computes what its model does, at shapes it was not traced at."""

from collections.abc import Callable, Sequence

import numpy as np
import onnxsim
from onnx import ModelProto
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors

from edgeocr.data.images import Pixels
from edgeocr.data.lines import Line
from edgeocr.errors import GateError, InputError
from edgeocr.export.loops import fold_loop_constants
from edgeocr.export.tracing import IR_VERSION
from edgeocr.progress import say
from edgeocr.quantize.graphs import open_in_memory
from edgeocr.text.decoded import Outputs
from edgeocr.text.preprocess import load_line, stack
from edgeocr.text.spec import Spec

_TOLERANCE = 1e-3
_UNWANTED_FUSIONS = (
    "fuse_layer_norm",  # JetPack 5 has no LayerNormalization.
    "fuse_matmul_add_bias_into_gemm_batched",  # It hides the layer among computed reshapes.
    "fuse_preceding_mul_into_conv",  # It takes the 0.5 out of GELU, which then cannot be fused.
)
_RUN_FAILURES = (
    runtime_errors.Fail,
    runtime_errors.InvalidArgument,
    runtime_errors.RuntimeException,
)


class Parity:
    """A model's outputs on real lines: narrowest, widest and an odd width, at batch 1, 2 and 7."""

    def __init__(self, model: Callable[[Pixels], Outputs], spec: Spec, lines: Sequence[Line]):
        self._spec = spec
        spread = [lines[index * len(lines) // 7] for index in range(7)]
        images = [load_line(line.image, spec) for line in spread]
        odd = spec.widths[len(spec.widths) // 4] + 5 if spec.widths[1:] else spec.widths[0]
        odd = spec.widths[1] if spec.task == "page" else odd  # A U-Net halves it five times.
        try:
            model(stack([_filled(images[0], odd)], odd, spec))
        except InputError:  # Some models take only the widths that their Spec lists.
            odd = spec.widths[len(spec.widths) // 2]
        self._batches = [
            stack([_filled(image, width) for image in images[:size]], width, spec)
            for size, width in ((2, spec.widths[0]), (1, spec.widths[-1]), (7, odd))
        ]
        self._expected = [model(batch) for batch in self._batches]
        last, lines_differ = self._expected[-1], np.ptp(self._batches[-1], axis=0).any()
        if "logits" in last and (classes := last["logits"].shape[-1]) != len(spec.classes):
            raise InputError(
                f"the model has {classes:,} classes, but its charset has {len(spec.charset):,} "
                f"entries, which with the blank make {len(spec.classes):,}"
            )
        if lines_differ and not np.ptp(next(iter(last.values())), axis=0).any():
            raise InputError("the model gives the same output for every image")

    def fault(self, graph: ModelProto) -> str | None:
        """How the graph differs from the model, or None."""
        try:
            session = open_in_memory(graph)
        except InputError as error:
            return str(error)
        for batch, expected in zip(self._batches, self._expected, strict=True):
            where = f"at batch {len(batch)}, width {batch.shape[2]}"
            try:
                got = session(batch)
            except _RUN_FAILURES as error:
                return f"it fails {where}: {error}"
            name = "logits" if "logits" in expected else "confidences"
            if got[name].shape != expected[name].shape:
                return f"{where} it gives {got[name].shape} values, not {expected[name].shape}"
            error_size = np.abs(got[name] - expected[name])[self._comparable(got, expected)].max()
            if not error_size <= _TOLERANCE * max(1.0, np.abs(expected[name]).max()):
                return f"{where} its {name} are off by {error_size:.3g}"
        return None

    def _comparable(
        self, got: Outputs, expected: Outputs
    ) -> np.ndarray[tuple[int, ...], np.dtype[np.bool_]]:
        """A decoder that feeds on its own choices may fairly part ways after a near tie."""
        ours, theirs = (
            each["logits"].argmax(2) if "logits" in each else each["ids"]
            for each in (got, expected)
        )
        comparable = np.ones(ours.shape, bool)
        if self._spec.task == "attention":
            comparable[:, 1:] = np.logical_and.accumulate(ours == theirs, axis=1)[:, :-1]
        return comparable


def _filled(image: Pixels, width: int) -> Pixels:
    """The line repeated to this width, so that a wide input holds a long text."""
    return image.take(np.arange(width), axis=1, mode="wrap")


def checked_and_simplified(graph: ModelProto, parity: Parity) -> ModelProto:
    if fault := parity.fault(graph):
        raise GateError(f"the ONNX graph does not compute what the model does: {fault}")
    try:
        simplified: ModelProto = onnxsim.simplify(graph, skipped_optimizers=[*_UNWANTED_FUSIONS])[0]
        fold_loop_constants(simplified)
        fault = parity.fault(simplified)
    except RuntimeError as error:
        fault = str(error)
    if fault:
        say(f"Keeping the graph as exported, because simplifying broke it: {fault}")
    result = graph if fault else simplified
    result.ir_version = IR_VERSION
    _name_every_node(result)
    return result


def _name_every_node(model: ModelProto) -> None:
    """Plans and reports refer to layers by name."""
    seen = set()
    for node in model.graph.node:
        if not node.name or node.name in seen:
            node.name = f"{node.output[0]}/{node.op_type}"
        seen.add(node.name)
