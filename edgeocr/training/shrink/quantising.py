"""Quantisation-aware fine-tuning: NNCF's rounding while the model learns, and none left after."""

import io
import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import redirect_stdout
from copy import deepcopy
from functools import partial
from types import SimpleNamespace
from typing import Any

import nncf
import torch
from nncf.torch.quantization import extensions, reference
from nncf.torch.quantization.layers import SymmetricQuantizer
from torch import Tensor, nn

from edgeocr.data.images import Pixels
from edgeocr.models.limits import limit_inputs
from edgeocr.models.recogniser import Recogniser

_WEIGHT_BITS = 7
_ROUNDING = nncf.AdvancedQuantizationParameters(
    overflow_fix=nncf.OverflowFix.DISABLE, disable_bias_correction=True
)


class RoundingModel:
    """`model` rounds the input and weights of each dense convolution, as INT8 will.

    It takes the coarser of each: TensorRT's signed activations, and the CPUs' 7-bit weights.
    """

    def __init__(self, original: Recogniser, batches: Sequence[Pixels]) -> None:
        self._original = original
        self.model = deepcopy(original).eval()
        inputs = _convolution_inputs(self.model, batches)
        self._rounded = list(inputs)
        nncf.set_log_level(logging.ERROR)
        _use_plain_kernels()
        # One layer at a time, since NNCF would place a whole model's quantisers to suit itself.
        with redirect_stdout(io.StringIO()):
            for name, samples in inputs.items():
                rounding = nncf.quantize(
                    self.model.get_submodule(name),
                    nncf.Dataset(samples),
                    subset_size=len(samples),
                    preset=nncf.QuantizationPreset.PERFORMANCE,
                    advanced_parameters=_ROUNDING,
                )
                of_input, of_weights = _quantisers(rounding)
                of_input.signed, of_weights.num_bits = True, _WEIGHT_BITS
                self.model.set_submodule(name, rounding)

    @torch.no_grad()
    def plain(self) -> Recogniser:
        """An ordinary model with the rounded weights, which clips where the rounding did."""
        plain, learnt = deepcopy(self._original), self.model.state_dict()
        weights = {name: learnt[name] for name in plain.state_dict()}
        limits = {}
        for name in self._rounded:
            of_input, of_weights = _quantisers(self.model.get_submodule(name))
            weights[f"{name}.weight"] = of_weights(weights[f"{name}.weight"].contiguous())
            limits[name] = float(of_input.scale.abs())
        plain.load_state_dict(weights)
        limit_inputs(plain, limits)
        return plain


def _use_plain_kernels() -> None:
    """NNCF would compile its own on first use, which needs a compiler and can time out."""
    plain = reference.ReferenceQuantize(reference.ReferenceBackendType.TORCH)
    kernels = SimpleNamespace(Quantize_forward=plain.forward, Quantize_backward=plain.backward)
    for device in (extensions.QuantizedFunctionsCPU, extensions.QuantizedFunctionsCUDA):
        device._loaded_namespace = kernels


def _quantisers(layer: nn.Module) -> list[Any]:
    """That of its input, and that of its weights, which has a scale for each channel."""
    found = (each for each in layer.modules() if isinstance(each, SymmetricQuantizer))
    return sorted(found, key=lambda each: each.per_channel)


@torch.no_grad()
def _convolution_inputs(model: Recogniser, batches: Sequence[Pixels]) -> dict[str, list[Tensor]]:
    seen: defaultdict[str, list[Tensor]] = defaultdict(list)

    def note(name: str, layer: nn.Module, inputs: tuple[Tensor]) -> None:
        # A gate's convolution, on a single pixel, stays in float.
        if inputs[0][0, 0].numel() > 1:
            seen[name].append(inputs[0].clone())

    hooks = [
        layer.register_forward_pre_hook(partial(note, name))
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Conv2d) and layer.groups == 1
    ]
    for batch in batches:
        model(torch.from_numpy(batch))
    for hook in hooks:
        hook.remove()
    return seen
