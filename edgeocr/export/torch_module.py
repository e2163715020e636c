"""Any torch module as a source."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from edgeocr.data.images import Pixels
from edgeocr.errors import InputError
from edgeocr.export.imported import ImportedSource
from edgeocr.export.scores import Scores, probe_batch
from edgeocr.export.tracing import EXPORTER, trace
from edgeocr.models.checkpoint import weights_sha256
from edgeocr.models.recogniser import Options, Recogniser
from edgeocr.runtimes.session import Array
from edgeocr.text.spec import Spec

_ADAPTIVE_POOLS: dict[Any, Callable[..., Tensor]] = {
    nn.functional.adaptive_avg_pool2d: torch.mean,
    nn.functional.adaptive_max_pool2d: torch.amax,
}


def module_source(module: nn.Module, spec: Spec, native_spec: Spec | None = None) -> ImportedSource:
    """A CTC recogniser that takes normalised images, batch x channels x height x width.

    Further required arguments of `forward` get None. It may give logits, log-probabilities or
    probabilities, with steps or lines first: as a tensor, first in a tuple, or under "logits".
    `native_spec`, for the gate's baseline, may differ from `spec` in how lines are resized.
    """
    native_spec = native_spec or spec
    for name in ("task", "charset", "blank", "height", "colour", "mean", "std"):
        if getattr(spec, name) != getattr(native_spec, name):
            raise InputError(f"spec and native_spec must have the same {name}")
    if spec.task != "ctc":
        raise InputError("only a CTC module can be imported")
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        module = module.module
    return recogniser_source(_Fed(copy.deepcopy(module).cpu().float(), spec).eval(), native_spec)


def recogniser_source(model: Recogniser, native_spec: Spec) -> ImportedSource:
    def original(pixels: Pixels) -> Array:
        try:
            with torch.no_grad():
                scores: Array = model(torch.from_numpy(pixels)).numpy()
        except RuntimeError as error:
            size = f"{pixels.shape[2]}x{pixels.shape[1]}"
            raise InputError(f"the model does not run on lines of {size}: {error}") from error
        return scores

    batch = probe_batch(native_spec)
    return ImportedSource(
        spec=model.spec,
        native_spec=native_spec,
        exporter=EXPORTER,
        digest=lambda: weights_sha256(model),
        original=original,
        scores=Scores.of(original(batch), len(batch)),
        convert=lambda: trace(model),
        model=None if isinstance(model, _Fed) else model,
    )


class _Fed(Recogniser):
    def __init__(self, module: nn.Module, spec: Spec) -> None:
        super().__init__(spec, Options())
        self.module = module
        _, *others = inspect.signature(module.forward).parameters.values()
        self._unused = {
            each.name: None
            for each in others
            if each.default is each.empty
            and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }

    def logits(self, images: Tensor) -> Tensor:
        output = self.module(images.contiguous(), **self._unused)
        if isinstance(output, Mapping):
            output = output.get("logits")
        elif isinstance(output, tuple | list):
            output = output[0]
        if not isinstance(output, Tensor):
            raise InputError('the module must give a tensor: alone, first, or under "logits"')
        return output

    def exportable(self) -> Recogniser:
        return _Traceable(self.module, self.spec).eval()


class _Traceable(_Fed):
    def logits(self, images: Tensor) -> Tensor:
        with _PoolsAsReductions():
            return super().logits(images)


class _PoolsAsReductions(TorchFunctionMode):
    """ONNX has no adaptive pooling, but pooling one axis to 1 and leaving the other reduces it."""

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        is_pool = func in _ADAPTIVE_POOLS and isinstance(args[1], tuple | list)
        if is_pool and (axis := {(None, 1): -1, (1, None): -2}.get(tuple(args[1]))):
            return _ADAPTIVE_POOLS[func](args[0], args[0].ndim + axis, keepdim=True)
        return func(*args, **(kwargs or {}))
