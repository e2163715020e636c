"""Layers that pruning made narrower than their architecture builds them."""

from typing import Annotated, TypeAlias

import torch
from msgspec import Meta
from torch import nn

from edgeocr.models.recogniser import Recogniser

_Width = Annotated[int, Meta(ge=1)]
Widths: TypeAlias = dict[str, tuple[_Width | None, _Width | None]]
"""By layer: its inputs and outputs, or None for a side that is as built."""


def _sides(layer: nn.Module) -> tuple[int, int] | None:
    if isinstance(layer, nn.Conv2d):
        return layer.in_channels, layer.out_channels
    if isinstance(layer, nn.BatchNorm2d):
        return layer.num_features, layer.num_features
    if isinstance(layer, nn.Linear):
        return layer.in_features, layer.out_features
    if isinstance(layer, nn.RNNBase):
        return layer.input_size, layer.hidden_size
    return None


def narrowed_widths(model: Recogniser) -> Widths:
    with torch.device("meta"):
        whole = dict(type(model)(model.spec, model.options).named_modules())
    widths: Widths = {}
    for name, layer in model.named_modules():
        if (now := _sides(layer)) and (built := _sides(whole[name])) and now != built:
            inputs, outputs = (a if a != b else None for a, b in zip(now, built, strict=True))
            widths[name] = (inputs, outputs)
    return widths


def narrow(model: Recogniser, widths: Widths) -> None:
    """Replace these layers by narrower ones, whose weights are still to be filled."""
    layers = dict(model.named_modules())
    for name, (inputs, outputs) in widths.items():
        built = _sides(layers[name]) if name in layers else None
        if not built or (inputs or 0) > built[0] or (outputs or 0) > built[1]:
            raise ValueError(f"{name} cannot have the widths {inputs}, {outputs}")
        model.set_submodule(name, resized(layers[name], inputs or built[0], outputs or built[1]))
    if widths:
        _check_fit(model)


def resized(layer: nn.Module, inputs: int, outputs: int) -> nn.Module:
    if isinstance(layer, nn.Conv2d):
        groups = inputs if layer.groups > 1 else 1
        geometry = (layer.kernel_size, layer.stride, layer.padding, layer.dilation)
        return nn.Conv2d(inputs, outputs, *geometry, groups, layer.bias is not None)  # type: ignore[arg-type]
    if isinstance(layer, nn.BatchNorm2d):
        return nn.BatchNorm2d(outputs, layer.eps)
    if isinstance(layer, nn.LSTM | nn.GRU):
        return type(layer)(inputs, outputs, layer.num_layers, bidirectional=layer.bidirectional)
    return nn.Linear(inputs, outputs, layer.bias is not None)


def _check_fit(model: Recogniser) -> None:
    spec = model.spec
    try:
        with torch.no_grad():
            blank = torch.zeros(1, spec.height, spec.widths[0], spec.channels, dtype=torch.uint8)
            classes = model.eval()(blank).shape[2]
    except RuntimeError as error:
        raise ValueError(f"the layers' widths do not fit together: {error}") from error
    if classes != len(spec.classes):
        raise ValueError(f"the last layer has {classes} classes, not {len(spec.classes)}")
