"""Building blocks that several architectures use."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

Pair = int | tuple[int, int]


def conv_block(
    inputs: int,
    outputs: int,
    kernel: Pair = 3,
    *,
    stride: Pair = 1,
    padding: Pair = 1,
    dilation: Pair = 1,
    groups: int = 1,
    batch_norm: bool = True,
    activation: Callable[..., nn.Module] = nn.ReLU,
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, groups, bias=not batch_norm),
        nn.BatchNorm2d(outputs) if batch_norm else nn.Identity(),
        activation(inplace=True),
    )


def recur(layer: nn.RNNBase, steps: Tensor) -> Tensor:
    """A recurrent layer's output for each step."""
    # Under any autocast cuDNN would run it in float16, where small gradients vanish.
    with torch.autocast("cuda", enabled=False):
        outputs: Tensor = layer(steps.float() if steps.is_cuda else steps)[0]
    return outputs
