"""Constant folding inside loop bodies, which onnxsim leaves alone."""

import numpy as np
from onnx import ModelProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from edgeocr.quantize.graphs import constants_of, names_used_by, subgraphs


def fold_loop_constants(model: ModelProto) -> None:
    """TensorRT 8.5 needs arguments such as TopK's K to be plain constants."""
    for body in (graph for node in model.graph.node for graph in subgraphs(node)):
        known = constants_of(model) | {t.name: numpy_helper.to_array(t) for t in body.initializer}
        for node in body.node:
            if len(node.output) == 1 and all(name in known for name in node.input):
                feeds = {name: known[name] for name in node.input}
                value = np.asarray(next(iter(ReferenceEvaluator(node).run(None, feeds))))
                known[node.output[0]] = value
                tensor = numpy_helper.from_array(value)
                node.CopyFrom(
                    helper.make_node("Constant", [], node.output, node.name, value=tensor)
                )
        # ONNX Runtime warns of each constant that folding left unused.
        used = {name for node in body.node for name in names_used_by(node)}
        used.update(output.name for output in body.output)
        for node in [each for each in body.node if not used.intersection(each.output)]:
            body.node.remove(node)
