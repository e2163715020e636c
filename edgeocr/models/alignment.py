"""Hierarchical attention: from the image alone, one heat map for each character position."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeocr.models.layers import conv_block

_SCALES = 3
_USUAL_CHARACTERS_PER_COLUMN = 0.5


def _separable(channels: int) -> nn.Sequential:
    depthwise = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
    return nn.Sequential(depthwise, conv_block(channels, channels, 1, padding=0))


class ChannelGate(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = max(4, channels // 8)
        self.mlp = nn.Sequential(
            nn.Linear(channels, narrow), nn.ReLU(), nn.Linear(narrow, channels)
        )

    def forward(self, maps: Tensor) -> Tensor:
        pooled = torch.stack([maps.mean((2, 3)), maps.amax((2, 3))])
        gate: Tensor = self.mlp(pooled).sum(0).sigmoid()
        return maps * gate[:, :, None, None]


class Hourglass(nn.Module):
    def __init__(self, channels: int, gated: bool) -> None:
        super().__init__()
        self.down = nn.ModuleList(_separable(channels) for _ in range(_SCALES + 1))
        self.up = nn.ModuleList(_separable(channels) for _ in range(_SCALES))
        self.gates = nn.ModuleList(
            ChannelGate(channels) if gated else nn.Identity() for _ in range(_SCALES)
        )

    def forward(self, maps: Tensor) -> Tensor:
        skips = []
        for scale in range(_SCALES):
            skips.append(self.down[scale](maps))
            # Overlapping windows take any size, down to one pixel, and leave no edge unseen.
            maps = functional.max_pool2d(skips[-1], 3, 2, 1)
        merged: Tensor = self.down[_SCALES](maps)
        for up, gate, skip in zip(self.up, self.gates, reversed(skips), strict=True):
            merged = up(functional.interpolate(merged, size=skip.shape[2:]) + gate(skip))
        return merged


class HierarchicalAlignment(nn.Module):
    """Stacked hourglasses, with an optional counting prior.

    Left to themselves the heat maps lose count on long lines. With the prior, one more channel
    gives the characters in each column, and heat map t is drawn to where their sum is t + 0.5.
    """

    def __init__(
        self, inputs: int, channels: int, blocks: int, gated: bool, counting: bool, most_steps: int
    ) -> None:
        super().__init__()
        self.project = conv_block(inputs, channels, 1, padding=0)
        self.blocks = nn.Sequential(*(Hourglass(channels, gated) for _ in range(blocks)))
        self.heat_classifier = nn.Conv2d(channels, most_steps, 1)
        self.count_classifier = nn.Conv2d(channels, 1, 1) if counting else None
        self.log_sharpness = nn.Parameter(torch.tensor([0.7])) if counting else None

    def forward(self, features: Tensor, steps: int) -> tuple[Tensor, Tensor | None]:
        """Heat maps as batch x steps x height x width, and the characters counted in each line."""
        maps = self.blocks(self.project(features))
        # Half precision cannot hold a running count finely enough.
        with torch.autocast(maps.device.type, enabled=False):
            maps = maps.float()
            scores = self.heat_classifier(maps).log_softmax(1)[:, :steps]
            counted = None
            if self.count_classifier is not None and self.log_sharpness is not None:
                evidence = self.count_classifier(maps).mean(2, keepdim=True)
                density = (evidence - 1).sigmoid() * (4 * _USUAL_CHARACTERS_PER_COLUMN)
                so_far = density.cumsum(3) - density / 2
                places = torch.arange(steps, device=maps.device).float().view(1, -1, 1, 1) + 0.5
                distance = so_far - places
                scores = scores - self.log_sharpness.exp() * distance * distance
                counted = density.sum((1, 2, 3))
            return scores.flatten(2).softmax(2).view_as(scores), counted
