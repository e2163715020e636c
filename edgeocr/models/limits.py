"""The ranges that fine-tuning for INT8 learnt, kept as a clip before each convolution.

Any calibration then finds those ranges, so one checkpoint serves every INT8 target.
"""

from collections.abc import Mapping

from torch import Tensor, nn

_ATTRIBUTE = "input_limit"


def input_limits(model: nn.Module) -> dict[str, float]:
    layers = model.named_modules()
    return {name: limit for name, layer in layers if (limit := getattr(layer, _ATTRIBUTE, None))}


def limit_inputs(model: nn.Module, limits: Mapping[str, float]) -> None:
    layers = dict(model.named_modules())
    for name, limit in limits.items():
        if not isinstance(layer := layers.get(name), nn.Conv2d):
            raise ValueError(f"{name} has an input limit, but is not a convolution")
        if not hasattr(layer, _ATTRIBUTE):
            layer.register_forward_pre_hook(_clip)
        setattr(layer, _ATTRIBUTE, limit)


def _clip(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    limit = getattr(layer, _ATTRIBUTE)
    return inputs[0].clamp(-limit, limit)
