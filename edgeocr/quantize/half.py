"""FP16 written into an ONNX graph, wherever it cannot overflow."""

from collections.abc import Collection

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto

from edgeocr.quantize.graphs import Rewrite, constants_of
from edgeocr.quantize.survey import Survey

# float16 ends at 65,504. The rest is room for lines unlike the calibration lines.
LARGEST_SAFE = 65504 / 16

# These stay in FP16 when their input is. Sums, powers and softmaxes are left out on purpose.
_FOLLOWERS = frozenset(
    "Add AveragePool BatchNormalization Clip Concat Div Erf Expand Flatten Gather "  # noqa: SIM905
    "GlobalAveragePool HardSigmoid HardSwish Identity LeakyRelu MatMul MaxPool Mul Pad ReduceMax "
    "Relu Reshape Resize Shape Sigmoid Slice Split Squeeze Sub Tanh Transpose Unsqueeze".split()
)


def half_nodes(
    model: ModelProto, survey: Survey, layers: Collection[str], after: Collection[str] = ()
) -> set[str]:
    """The nodes that can run in FP16: the layers, and the cheap nodes that follow them.

    The tensors named in `after` are read in float32.
    """
    largest = {name: max(-low, high) for name, (low, high) in survey.ranges.items()}
    for name, value in constants_of(model).items():
        if value.dtype == np.float32 and value.size:
            largest[name] = float(np.abs(value).max())
    weighted = {layer.name for layer in survey.layers}
    nodes: set[str] = set()
    halved: set[str] = set()
    for node in model.graph.node:
        follows = node.op_type in _FOLLOWERS and node.name not in weighted
        wanted = node.name in layers or (follows and not halved.isdisjoint(node.input))
        if wanted and all(
            largest.get(name, 0) <= LARGEST_SAFE for name in (*node.input, *node.output)
        ):
            nodes.add(node.name)
            halved.update(name for name in node.output if name in largest and name not in after)
    return nodes


def to_half(
    model: ModelProto, survey: Survey, nodes: Collection[str], simulate: bool = False
) -> ModelProto:
    """The graph with these nodes in FP16, between casts.

    A CPU would run FP16 nodes in float32 and skip the rounding between them, so `simulate` has
    each compute in float32 and then round, and overflow, in a cast of its own.
    """
    constants = constants_of(model)
    floats = {*survey.ranges, *(k for k, value in constants.items() if value.dtype == np.float32)}
    rewrite = Rewrite(model)
    halves: dict[str, str] = {}
    widened: dict[str, str] = {}

    def half(name: str) -> str:
        if name in constants and name not in halves:
            halves[name] = rewrite.constant(f"{name}/fp16", constants[name].astype(np.float16))
        elif name not in halves:
            halves[name] = rewrite.add("Cast", [name], f"{name}/fp16", to=TensorProto.FLOAT16)
        if simulate and name not in widened:
            widened[name] = rewrite.add(
                "Cast", [halves[name]], f"{name}/fp32", to=TensorProto.FLOAT
            )
        return widened[name] if simulate else halves[name]

    for node in model.graph.node:
        if node.name not in nodes:
            rewrite.keep(node)
            continue
        inputs = [
            half(name) if name in floats and _may_be_half(node, index) else name
            for index, name in enumerate(node.input)
        ]
        kept = rewrite.keep(node, inputs)
        for index, name in enumerate(node.output):
            if name not in floats:
                continue
            halves[name] = f"{name}/fp16"
            kept.output[index] = f"{name}/exact" if simulate else halves[name]
            if simulate:
                rewrite.add("Cast", [kept.output[index]], halves[name], to=TensorProto.FLOAT16)
            widened[name] = rewrite.add("Cast", [halves[name]], name, to=TensorProto.FLOAT)
            rewrite.nodes[-1].name = f"{name}/fp32"
    return rewrite.finish()


def _may_be_half(node: NodeProto, index: int) -> bool:
    # Resize's scales are float32 whatever it resizes.
    return node.op_type != "Resize" or index == 0
