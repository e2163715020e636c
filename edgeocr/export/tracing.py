"""torch to ONNX. The choice of exporter is made here and nowhere else."""

import io
import warnings

import onnx
import torch
from onnx import ModelProto
from torch import Tensor, nn

from edgeocr.errors import InputError
from edgeocr.models.recogniser import Recogniser

OPSET = 17
IR_VERSION = 8
INPUT = "pixels"
# The dynamo exporter fixes the width of a stacked LSTM at that of the example.
EXPORTER = "torchscript"
TRACED_BATCH = 3


class _Outputs(nn.Module):
    def __init__(self, model: Recogniser) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.model.outputs(pixels).values())


def trace(model: Recogniser) -> ModelProto:
    """A graph from `pixels` to the model's outputs, for any batch size and width."""
    spec = model.spec
    width = spec.widths[len(spec.widths) // 3]
    example = torch.zeros(TRACED_BATCH, spec.height, width, spec.channels, dtype=torch.uint8)
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # It warns of what may have been frozen. The parity check finds what was.
        warnings.simplefilter("ignore")
        try:
            exportable = model.exportable()
            names = list(exportable.outputs(example))
            axes = {name: {0: "batch", 1: "steps"} for name in names}
            # Traced first, because only a trace of its own may call a scripted loop.
            traced = torch.jit.trace(  # type: ignore[no-untyped-call]
                _Outputs(exportable).eval(), example, check_trace=False
            )
            torch.onnx.export(
                traced,
                (example,),
                file,  # type: ignore[arg-type]
                input_names=[INPUT],
                output_names=names,
                dynamic_axes={INPUT: {0: "batch"} | ({2: "width"} if spec.widths[1:] else {})}
                | axes,
                opset_version=OPSET,
                dynamo=False,
            )
        except RuntimeError as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(f"torch cannot export this model to ONNX: {reason}") from error
    graph = onnx.load_from_string(file.getvalue())
    # The wrapper in every name would mean nothing to users.
    for node in graph.graph.node:
        node.name = node.name.replace("/model/", "/", 1)
    return graph
