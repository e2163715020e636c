"""A graph that an app can use with no other file: it pads its own input and names its classes."""

from pathlib import Path

import msgspec
import numpy as np
import onnx
from onnx import ModelProto, TensorProto, helper

from edgeocr.errors import InputError
from edgeocr.export.tracing import INPUT
from edgeocr.quantize.graphs import Rewrite, int64s
from edgeocr.text.decoding import Decoding
from edgeocr.text.preprocess import FILLS
from edgeocr.text.spec import Spec

FORMAT = 1
_PADDED = "padded"


def check_standalone(spec: Spec, decoding: Decoding) -> None:
    if decoding.needs_logits(spec):
        raise InputError("a mobile graph decodes by itself, and so greedily: drop --decoder")


def make_standalone(path: Path, spec: Spec) -> None:
    model = onnx.load(path)
    if foreign := {node.op_type for node in model.graph.node if node.domain not in ("", "ai.onnx")}:
        raise InputError(f"ONNX Runtime's stock packages may lack {', '.join(sorted(foreign))}")
    if spec.widths[1:] and spec.padding != "stretch":
        model = _with_padding(model, spec)
    standard = [each for each in model.opset_import if each.domain in ("", "ai.onnx")]
    del model.opset_import[:]
    model.opset_import.extend(standard[:1])
    described = {"format": FORMAT, "classes": spec.classes, "spec": spec}
    helper.set_model_props(model, {"edgeocr": msgspec.json.encode(described).decode()})
    onnx.save(model, path)


def _with_padding(model: ModelProto, spec: Spec) -> ModelProto:
    """What `preprocess.stack` does, in integers, so exactly. A padded batch passes unchanged."""
    rewrite = Rewrite(model)

    def add(operator: str, *inputs: str, **attributes: object) -> str:
        return rewrite.add(operator, inputs, f"pad/{len(rewrite.nodes)}", **attributes)

    def numbers(*values: int) -> str:
        return rewrite.constant(
            f"pad/numbers_{len(rewrite.model.graph.initializer)}", int64s(*values)
        )

    width = add("Shape", INPUT, start=2, end=3)
    gaps = add("Sub", numbers(*spec.widths), width)
    fitting = add("Where", add("Less", gaps, numbers(0)), numbers(spec.widths[-1]), gaps)
    gap = add("Mod", add("ReduceMin", fitting), numbers(spec.widths[-1]))  # 0 if none fits.
    if spec.padding == "mean":
        # The rows' sums are exact in float32, where the runtime adds fastest.
        rows = add("ReduceSum", add("Cast", INPUT, to=TensorProto.FLOAT), numbers(1))
        total = add("ReduceSum", add("Cast", rows, to=TensorProto.INT64), numbers(2))
        mean = add("Div", total, add("Mul", width, numbers(spec.height)))
        fill = add("Cast", mean, to=TensorProto.UINT8)
    elif spec.padding == "edge":
        fill = add("Gather", INPUT, numbers(-1), axis=2)
    else:
        fill = rewrite.constant("pad/fill", np.array(FILLS[spec.padding], np.uint8))
    shape = add("Concat", add("Shape", INPUT, end=2), gap, numbers(spec.channels), axis=0)
    rewrite.add("Concat", [INPUT, add("Expand", fill, shape)], _PADDED, axis=2)
    for node in model.graph.node:
        rewrite.keep(node, (_PADDED if name == INPUT else name for name in node.input))
    return rewrite.finish()
