"""torch to ONNX. The choice of exporter is made here and nowhere else."""

import io
import warnings
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import onnx
import torch
from onnx import ModelProto
from torch import Tensor, nn

from edgeocr.errors import InputError
from edgeocr.export.loop_tracing import Turn, fill_gap
from edgeocr.models.attention import AttentionRecogniser
from edgeocr.models.recogniser import Recogniser

OPSET = 17
IR_VERSION = 8
INPUT = "pixels"
# The dynamo exporter fixes the width of a stacked LSTM at that of the example.
EXPORTER = "torchscript"
TRACED_BATCH = 3


class _Outputs(nn.Module):
    def __init__(self, model: Recogniser, outputs: Callable[[Tensor], dict[str, Tensor]]) -> None:
        super().__init__()
        self.model = model
        self._outputs = outputs

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(self._outputs(pixels).values())


def trace(model: Recogniser) -> ModelProto:
    """A graph from `pixels` to the model's outputs, for any batch size and width."""
    with warnings.catch_warnings(), torch.no_grad():
        # It warns of what may have been frozen. The parity check finds what was.
        warnings.simplefilter("ignore")
        try:
            if isinstance(model, AttentionRecogniser):
                return _with_loop(model)
            exportable = model.exportable()
            return _from_pixels(exportable, exportable.outputs)
        except RuntimeError as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(f"torch cannot export this model to ONNX: {reason}") from error


def _with_loop(model: AttentionRecogniser) -> ModelProto:
    turn = Turn(model.loop()).eval()
    graph = _from_pixels(model, partial(model.outputs_with, turn.leave_gap))
    fill_gap(graph, _exported(turn, *turn.example()))
    return graph


def _from_pixels(model: Recogniser, outputs: Callable[[Tensor], dict[str, Tensor]]) -> ModelProto:
    spec, module = model.spec, _Outputs(model, outputs).eval()
    width = spec.widths[len(spec.widths) // 3]
    example = torch.zeros(TRACED_BATCH, spec.height, width, spec.channels, dtype=torch.uint8)
    names = list(outputs(example))
    axes = {name: {0: "batch", 1: "steps"} for name in names}
    axes[INPUT] = {0: "batch"} | ({2: "width"} if spec.widths[1:] else {})
    graph = _exported(module, {INPUT: example}, axes, names)
    for node in graph.graph.node:
        node.name = _plain_name(node.name)
    return graph


def _plain_name(name: str) -> str:
    """Without the wrapper, and with /features/features.0/Conv as /features/0/Conv."""
    parts = name.replace("/model/", "/", 1).split("/")
    return "/".join(part.removeprefix(f"{parent}.") for parent, part in pairwise(["", *parts]))


def _exported(
    module: nn.Module,
    inputs: dict[str, Tensor],
    axes: dict[str, dict[int, str]],
    outputs: list[str] | None = None,
) -> ModelProto:
    file = io.BytesIO()
    torch.onnx.export(
        module,
        tuple(inputs.values()),
        file,  # type: ignore[arg-type]
        input_names=list(inputs),
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=OPSET,
        dynamo=False,
    )
    return onnx.load_from_string(file.getvalue())
