"""The end of a graph that decodes greedily: the best class of each step, and its probability."""

from onnx import ModelProto, TensorProto, helper

from edgeocr.quantize.graphs import Rewrite


def with_greedy_head(model: ModelProto, keep_logits: bool = False) -> ModelProto:
    """Replace `logits` by `ids` and `confidences`, so that little leaves the runtime."""
    rewrite = Rewrite(model)
    for node in model.graph.node:
        rewrite.keep(node)
    best = rewrite.add("ArgMax", ["logits"], "head/best", axis=2, keepdims=0)
    # TensorRT 8 has no int64 outputs.
    rewrite.add("Cast", [best], "ids", to=TensorProto.INT32)
    probabilities = rewrite.add("Softmax", ["logits"], "head/probabilities", axis=2)
    rewrite.add("ReduceMax", [probabilities], "confidences", axes=[2], keepdims=0)
    outputs = rewrite.model.graph.output
    if not keep_logits:
        del outputs[[output.name for output in outputs].index("logits")]
    for name, kind in (("ids", TensorProto.INT32), ("confidences", TensorProto.FLOAT)):
        outputs.append(helper.make_tensor_value_info(name, kind, ["batch", "steps"]))
    return rewrite.finish()
