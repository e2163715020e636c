"""What a board's TensorRT refuses, or builds and then computes wrongly, found before shipping."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from edgeocr.devices.boards import OLDEST_USABLE_JETPACK, Board, JetPack
from edgeocr.errors import InputError, listed
from edgeocr.quantize.survey import RECURRENT
from edgeocr.runtimes.session import Array, Precision

_QDQ = ("QuantizeLinear", "DequantizeLinear")
_UNSUPPORTED = frozenset(
    """
    AffineGrid Bernoulli BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BlackmanWindow
    CenterCropPad Col2Im Compress ConcatFromSequence ConvInteger DFT DeformConv Det
    DynamicQuantizeLinear HammingWindow HannWindow ImageDecoder MatMulInteger MaxRoiPool MaxUnpool
    MelWeightMatrix Multinomial NegativeLogLikelihoodLoss Optional OptionalGetElement
    OptionalHasElement QLinearConv QLinearMatMul RegexFullMatch STFT SequenceAt SequenceConstruct
    SequenceEmpty SequenceErase SequenceInsert SequenceLength SequenceMap SoftmaxCrossEntropyLoss
    SplitToSequence StringConcat StringNormalizer StringSplit TfIdfVectorizer Unique
    """.split()  # noqa: SIM905
)
_FIRST_TENSORRT = {
    **dict.fromkeys(("GridSample", "Mod", "NonZero", "RoiAlign", "Trilu"), (8, 5)),
    **dict.fromkeys(("GroupNormalization", "IsInf", "LayerNormalization"), (8, 6)),
    **dict.fromkeys(("Gelu", "Hardmax"), (10, 0)),
}


def check_graph(model: onnx.ModelProto, board: Board | None, precision: Precision) -> None:
    """Raise InputError unless the board's oldest JetPack takes the graph. None is JetPack 5 to 7.

    With fp16 or int8, the graph must also state that precision.
    """
    if board:
        board.check_precision(precision)
    jetpack = board.oldest_jetpack if board else OLDEST_USABLE_JETPACK
    graph = _Graph(model)
    offenders: dict[str, list[str]] = defaultdict(list)
    for node in graph.nodes:
        for rule in dict.fromkeys(_broken_rules(node, graph, jetpack)):
            offenders[rule].append(node.name or f"the {node.op_type} that gives {node.output[0]}")
    problems = [*_graph_problems(model, graph, jetpack, precision)]
    problems += [f"{rule}: {listed(names)}" for rule, names in offenders.items()]
    if problems:
        where = f"{board.title} with {jetpack}" if board else str(jetpack)
        raise InputError("\n  ".join([f"This graph cannot run on {where}:", *problems]))


def float32_nodes(model: onnx.ModelProto) -> list[str]:
    """For `trtexec_command`: the nodes to keep out of FP16. Empty if the graph has no FP16."""
    graph = _Graph(model)
    if TensorProto.FLOAT16 not in graph.types.values():
        return []
    return [
        node.name
        for node in graph.nodes
        if node.name
        and "," not in node.name  # trtexec's separator
        and node.op_type not in ("Cast", "Constant", *_QDQ)
        and all(graph.types.get(name) == TensorProto.FLOAT for name in node.output if name)
        and all(graph.operator_behind(name) not in _QDQ for name in node.input)
    ]


class _Graph:
    """A model's nodes and tensors, including those inside loops and branches."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.nodes: list[NodeProto] = []
        self.types: dict[str, int] = {}
        self.shapes: dict[str, list[int | None]] = {}
        self.readers: dict[str, list[NodeProto]] = defaultdict(list)
        self.outputs = [value.name for value in model.graph.output]
        self._writers: dict[str, NodeProto] = {}
        self._initializers: dict[str, TensorProto] = {}
        self._add(onnx.shape_inference.infer_shapes(model, data_prop=True).graph)

    def operator_behind(self, name: str) -> str | None:
        return self._writers[name].op_type if name in self._writers else None

    def constant(self, name: str, through: tuple[str, ...] = ("Identity",)) -> Array | None:
        while self.operator_behind(name) in through:
            name = self._writers[name].input[0]
        value = self._initializers.get(name)
        if self.operator_behind(name) == "Constant":
            value = helper.get_attribute_value(self._writers[name].attribute[0])
        if isinstance(value, TensorProto):
            return numpy_helper.to_array(value)
        return None if value is None else np.asarray(value)

    def _add(self, graph: onnx.GraphProto) -> None:
        for value in (*graph.input, *graph.value_info, *graph.output):
            tensor = value.type.tensor_type
            self.types[value.name] = tensor.elem_type
            self.shapes[value.name] = [size.dim_value or None for size in tensor.shape.dim]
        for weights in graph.initializer:
            self._initializers[weights.name] = weights
            self.types[weights.name] = weights.data_type
            self.shapes[weights.name] = list(weights.dims)
        for node in graph.node:
            self.nodes.append(node)
            self._writers.update((name, node) for name in node.output if name)
            for name in node.input:
                self.readers[name].append(node)
            for attribute in node.attribute:
                if attribute.HasField("g"):
                    self._add(attribute.g)


def _graph_problems(
    model: onnx.ModelProto, graph: _Graph, jetpack: JetPack, precision: Precision
) -> Iterator[str]:
    for opset in model.opset_import:
        if opset.domain in ("", "ai.onnx") and opset.version > jetpack.max_opset:
            yield f"it uses opset {opset.version}, and the limit is {jetpack.max_opset}"
    for value in model.graph.input:
        if graph.types[value.name] == TensorProto.UINT8 and jetpack.tensorrt < (8, 5):
            yield f"uint8 input needs JetPack 5; use --target onnx and the CPU: {value.name}"
    for name in graph.outputs:
        if graph.types[name] == TensorProto.INT64 and jetpack.tensorrt < (10, 0):
            yield f"an int64 output comes back as int32, so cast it to int32: {name}"
    is_quantised = any(node.op_type in _QDQ for node in graph.nodes)
    if precision == "int8" and not is_quantised:
        yield "it has no Q/DQ nodes, so nothing would run in INT8"
    if precision == "fp16" and is_quantised:
        yield "it has Q/DQ nodes, so it would not be an FP16 engine"
    if precision == "fp16" and TensorProto.FLOAT16 not in graph.types.values():
        yield "it has no FP16 tensors, so nothing would run in FP16"


def _broken_rules(node: NodeProto, graph: _Graph, jetpack: JetPack) -> Iterator[str]:
    operator = node.op_type
    if node.domain not in ("", "ai.onnx") or operator in _UNSUPPORTED:
        yield f"TensorRT has no {'.'.join(filter(None, (node.domain, operator)))}"
        return
    if jetpack.tensorrt < (first := _FIRST_TENSORRT.get(operator, (0, 0))):
        yield f"{operator} needs TensorRT {first[0]}.{first[1]}"
    attributes = {item.name: helper.get_attribute_value(item) for item in node.attribute}
    if operator in _QDQ:
        yield from _quantisation_rules(node, attributes, graph)
    else:
        yield from _uint8_rules(node, attributes, graph)
    if operator in RECURRENT:
        yield from _recurrence_rules(node, attributes, graph)
    yield from _operator_rules(node, attributes, graph)
    if jetpack.tensorrt < (8, 6):
        yield from _tensorrt_85_rules(node, attributes, graph)


def _uint8_rules(node: NodeProto, attributes: dict[str, Any], graph: _Graph) -> Iterator[str]:
    reads = any(graph.types.get(name) == TensorProto.UINT8 for name in node.input)
    if reads and attributes.get("to") not in (TensorProto.FLOAT, TensorProto.FLOAT16):
        yield "only a Cast to float may read uint8"
    if attributes.get("to") == TensorProto.UINT8 and node.output[0] not in graph.outputs:
        yield "uint8 is allowed only in the graph's inputs and outputs"


def _recurrence_rules(node: NodeProto, attributes: dict[str, Any], graph: _Graph) -> Iterator[str]:
    for name in ("layout", "input_forget"):
        if attributes.get(name):
            yield f"{node.op_type} needs {name}=0"
    activations = attributes.get("activations", [])
    half = len(activations) // 2
    if attributes.get("direction") == b"bidirectional" and activations[:half] != activations[half:]:
        yield "both directions must have the same activations"
    if any(graph.operator_behind(name) in _QDQ for name in node.input[1:3]):
        yield f"{node.op_type} runs only in float, so its weights take no Q/DQ"


def _operator_rules(node: NodeProto, attributes: dict[str, Any], graph: _Graph) -> Iterator[str]:
    match node.op_type:
        case "Resize":
            if attributes.get("mode") == b"cubic" or attributes.get("antialias"):
                yield "Resize must be nearest or linear, with no antialiasing"
            if attributes.get("coordinate_transformation_mode") == b"tf_crop_and_resize":
                yield "Resize cannot crop"
        case "MaxPool" if any(node.output[1:]):
            yield "MaxPool cannot give indices"
        case "Loop" if node.input[1] and len(node.output) > len(node.input) - 2:
            yield "a Loop with a condition gives scan outputs of the wrong length; unroll it"
        case "CumSum" | "Squeeze" | "Unsqueeze" if any(node.input[1:]):
            if graph.constant(node.input[1]) is None:
                yield f"{node.op_type} needs constant axes"


def _tensorrt_85_rules(node: NodeProto, attributes: dict[str, Any], graph: _Graph) -> Iterator[str]:
    shape = graph.shapes.get(node.input[0], []) if node.input else []
    match node.op_type:
        case "Gather" if shape and shape[attributes.get("axis", 0)] is None:
            indices = graph.constant(node.input[1])
            if indices is not None and (indices < 0).any():
                yield "a negative Gather index on a dynamic axis is undefined"
        case "ReverseSequence" if None in shape:
            yield "ReverseSequence with dynamic shapes needs TensorRT 8.6"
        case "TopK" if any(node.input[1:]) and graph.constant(node.input[1]) is None:
            yield "TopK with a computed K needs TensorRT 8.6"
        case "ArgMax" | "ArgMin" | "TopK":
            if graph.types.get(node.input[0]) in (TensorProto.INT32, TensorProto.INT64):
                yield f"{node.op_type} of integers needs TensorRT 8.6"


def _quantisation_rules(
    node: NodeProto, attributes: dict[str, Any], graph: _Graph
) -> Iterator[str]:
    source, scale_name, zero_name = (*node.input, "")[:3]
    if graph.types.get(source) == TensorProto.INT32:
        yield "a bias must stay float, not be dequantised from int32"
        return
    scale, zero = graph.constant(scale_name), graph.constant(zero_name)
    if scale is None or not (np.isfinite(scale) & (scale > 0)).all():
        yield "Q/DQ scales must be positive constants"
    if zero is None or zero.dtype != np.int8 or zero.any():
        yield "Q/DQ needs a constant int8 zero point of 0"
    elif scale is not None and zero.size != scale.size:
        yield "Q/DQ needs as many zero points as scales"
    readers = graph.readers[node.output[0]]
    if node.op_type == "QuantizeLinear":
        if node.output[0] in graph.outputs or any(r.op_type not in _QDQ for r in readers):
            yield "only DequantizeLinear may read a quantised tensor"
        readers = [reader for pair in readers for reader in graph.readers[pair.output[0]]]
    if scale is None or scale.size == 1:
        return
    weights = graph.constant(source, through=("Identity", "QuantizeLinear"))
    if weights is None:
        yield "an activation takes one scale, not one a channel"
    elif "axis" not in attributes:
        yield "per-channel Q/DQ must state its axis"
    else:
        for reader in readers:
            axis = _output_channel_axis(reader, weights.ndim)
            if axis is not None and attributes["axis"] % weights.ndim != axis:
                yield f"{reader.op_type} weights need their scales on axis {axis}"


def _output_channel_axis(node: NodeProto, rank: int) -> int | None:
    transposed = any(item.name == "transB" and item.i for item in node.attribute)
    axes = {"Conv": 0, "ConvTranspose": 1, "MatMul": rank - 1, "Gemm": 0 if transposed else 1}
    return axes.get(node.op_type)
