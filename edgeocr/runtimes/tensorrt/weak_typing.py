"""Making TensorRT 8.6 and 10 follow the precisions written in the graph.

Their FP16 flag lets any layer run in FP16, so the layers that the graph leaves in float32 are
pinned there one by one.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from edgeocr.runtimes.session import Precision


class _Layer(NamedTuple):
    handle: Any
    kind: str
    inputs: frozenset[str]
    outputs: dict[str, str]
    """The data type of each tensor, by name and in order."""

    def gives(self, dtype: str) -> bool:
        return dtype in self.outputs.values()


def follow_graph_precisions(trt: Any, network: Any, config: Any, precision: Precision) -> None:
    layers = [_describe(network.get_layer(index)) for index in range(network.num_layers)]
    if precision == "int8":
        config.set_flag(trt.BuilderFlag.INT8)
    if not any(layer.gives("HALF") for layer in layers):
        return
    config.set_flag(trt.BuilderFlag.FP16)
    config.set_flag(trt.BuilderFlag.OBEY_PRECISION_CONSTRAINTS)
    for layer in _float32_layers(layers):
        if layer.handle.get_output(0).is_shape_tensor:  # Computed on the CPU; it takes no pin.
            continue
        layer.handle.precision = trt.DataType.FLOAT
        # Without this, a result computed in float32 may still be stored in FP16.
        for index, dtype in enumerate(layer.outputs.values()):
            if dtype == "FLOAT":
                layer.handle.set_output_type(index, trt.DataType.FLOAT)


def _describe(layer: Any) -> _Layer:
    inputs = map(layer.get_input, range(layer.num_inputs))
    outputs = map(layer.get_output, range(layer.num_outputs))
    return _Layer(
        layer,
        layer.type.name,
        frozenset(tensor.name for tensor in inputs if tensor is not None),
        {tensor.name: tensor.dtype.name for tensor in outputs},
    )


def _float32_layers(layers: Sequence[_Layer]) -> list[_Layer]:
    lowered = _half_tensors(layers) | _quantised_tensors(layers)
    candidates = [
        layer
        for layer in layers
        if layer.gives("FLOAT")
        and layer.kind != "CAST"  # It states its type already, and may read integers.
        and lowered.isdisjoint(layer.outputs)
    ]
    # Weights, and whatever reshapes them, go with the layer that reads them.
    free = {name for layer in layers if lowered & layer.outputs.keys() for name in layer.inputs}
    constant: set[str] = set()
    for layer in layers:
        if layer.inputs <= constant:
            constant.update(layer.outputs)
    for layer in reversed(layers):
        if free & constant & layer.outputs.keys():
            free |= layer.inputs
    return [layer for layer in candidates if not free & constant & layer.outputs.keys()]


def _half_tensors(layers: Sequence[_Layer]) -> set[str]:
    """All that lies between a cast to FP16 and the next cast.

    A weakly typed network does not promise that an inner tensor reports the type it has in ONNX,
    so the type is followed from layer to layer.
    """
    half: set[str] = set()
    known = -1
    while known < len(half):  # A loop feeds later layers back into earlier ones.
        known = len(half)
        for layer in layers:
            inherits = layer.kind != "CAST" and not half.isdisjoint(layer.inputs)
            half.update(
                name
                for name, dtype in layer.outputs.items()
                if dtype == "HALF" or (dtype == "FLOAT" and inherits)
            )
    return half


def _quantised_tensors(layers: Sequence[_Layer]) -> set[str]:
    """Outputs of the layers that TensorRT fuses into INT8 kernels, which a pin would prevent."""
    pairs = [layer for layer in layers if layer.kind in ("QUANTIZE", "DEQUANTIZE")]
    paired = {name for layer in pairs for name in layer.outputs}
    readers = {name for layer in layers if layer.inputs & paired for name in layer.outputs}
    after, before = set(paired), set(paired)
    for layer in layers:
        if layer.inputs & after and layer.kind != "CAST":
            after.update(layer.outputs)
    for layer in reversed(layers):
        if before & layer.outputs.keys() and layer.kind != "CAST":
            before |= layer.inputs
    return readers | (after & before)
