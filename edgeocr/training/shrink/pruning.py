"""Removing whole channels from a recogniser's convolutions."""

from copy import deepcopy
from typing import Any

import torch
import torch_pruning
from torch import Tensor, nn

from edgeocr.errors import InputError
from edgeocr.models.recogniser import Recogniser
from edgeocr.models.widths import narrowed_widths, resized

# INT8 kernels work on this many channels at once, so a width in between costs as the next does.
CHANNEL_BLOCK = 16


def in_blocks(channels: float) -> int:
    return max(1, round(channels / CHANNEL_BLOCK)) * CHANNEL_BLOCK


def pruned(whole: Recogniser, share: float) -> Recogniser:
    """A copy with about this share of each convolution's channels: those with the most weight."""
    model = deepcopy(whole).eval().requires_grad_()
    spec = model.spec
    images = torch.randn(2, spec.channels, spec.height, spec.widths[0])
    # Torch-Pruning mishandles LSTMs, so it sees only what comes before one.
    reader = next(
        (name for name, layer in model.named_modules() if isinstance(layer, nn.RNNBase)), None
    )
    trunk = model.features if reader else model.logits
    graph = torch_pruning.DependencyGraph().build_dependency(
        model, images, forward_fn=lambda _, images: trunk(images), verbose=False
    )
    importance = torch_pruning.importance.GroupMagnitudeImportance()
    classes = [layer for name, layer in model.named_modules() if name in model.class_layers]
    last = _last_convolution(model, images) if reader else None
    for group in list(graph.get_all_groups(classes, (nn.Conv2d,))):
        root, cut = group[0].dep.target.module, group[0].dep.handler
        channels = root.out_channels
        if (wanted := in_blocks(channels * share)) >= channels:
            continue
        # Earlier cuts have made this group's own indices stale.
        order = importance(graph.get_pruning_group(root, cut, list(range(channels)))).argsort()
        feeds_reader = reader and any(_makes(each, last, graph) for each in group)
        if feeds_reader and not _keep_inputs(model, reader, channels, order[-wanted:].sort()[0]):
            continue
        graph.get_pruning_group(root, cut, order[:-wanted].tolist()).prune()
    if narrowed_widths(model) == narrowed_widths(whole):
        raise InputError(f"--size {share:g} removes no channel from this model: give a smaller one")
    return model


def _last_convolution(model: Recogniser, images: Tensor) -> nn.Module:
    called: list[nn.Module] = []
    hooks = [
        layer.register_forward_hook(lambda layer, *_: called.append(layer))
        for layer in model.features.modules()
        if isinstance(layer, nn.Conv2d)
    ]
    model.features(images)
    for hook in hooks:
        hook.remove()
    return called[-1]


def _makes(member: Any, layer: nn.Module | None, graph: Any) -> bool:
    """Whether this member of a group is the layer's output channels."""
    dependency = member.dep
    return dependency.target.module is layer and graph.is_out_channel_pruning_fn(dependency.handler)


def _keep_inputs(model: Recogniser, name: str | None, channels: int, kept: Tensor) -> bool:
    """Narrow the recurrent layer that reads the features, unless others read them too."""
    layer = model.get_submodule(name or "")
    assert isinstance(layer, nn.RNNBase)
    if model.spec.task != "ctc" or layer.input_size != channels:
        return False
    narrower = resized(layer, len(kept), layer.hidden_size)
    narrower.load_state_dict(
        {
            key: weight[:, kept] if key.startswith("weight_ih_l0") else weight
            for key, weight in layer.state_dict().items()
        }
    )
    model.set_submodule(name or "", narrower)
    return True
