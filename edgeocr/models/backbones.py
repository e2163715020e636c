"""Image backbones with a total stride of 8. Their weights are named as timm names them."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional

STRIDE = 8


class Backbone(nn.Module):
    channels: int


def _scaled(channels: int, scale: float) -> int:
    return max(8, round(channels * scale / 8) * 8)


def bare_conv(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1
) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)


class _SqueezeExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce = nn.Conv2d(channels, squeezed, 1)
        self.conv_expand = nn.Conv2d(squeezed, channels, 1)

    def forward(self, maps: Tensor) -> Tensor:
        if self.training:
            # The gradient of a sum is a view, where that of a mean is a full-size copy.
            means = maps.sum((2, 3), keepdim=True) / (maps.shape[2] * maps.shape[3])
        else:
            means = functional.adaptive_avg_pool2d(maps, 1)
        gate: Tensor = self.conv_expand(functional.silu(self.conv_reduce(means))).sigmoid()
        return maps * gate


class _SeparableBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv_dw, self.bn1 = (
            bare_conv(inputs, inputs, 3, stride, inputs),
            nn.BatchNorm2d(inputs),
        )
        self.se = _SqueezeExcite(inputs, inputs // 4)
        self.conv_pw, self.bn2 = bare_conv(inputs, outputs, 1), nn.BatchNorm2d(outputs)
        self._residual = inputs == outputs and stride == 1

    def forward(self, maps: Tensor) -> Tensor:
        inner = self.se(functional.silu(self.bn1(self.conv_dw(maps))))
        result: Tensor = self.bn2(self.conv_pw(inner))
        return result + maps if self._residual else result


class _MBConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        wide = 6 * inputs
        self.conv_pw, self.bn1 = bare_conv(inputs, wide, 1), nn.BatchNorm2d(wide)
        self.conv_dw, self.bn2 = bare_conv(wide, wide, 3, stride, wide), nn.BatchNorm2d(wide)
        self.se = _SqueezeExcite(wide, inputs // 4)
        self.conv_pwl, self.bn3 = bare_conv(wide, outputs, 1), nn.BatchNorm2d(outputs)
        self._residual = inputs == outputs and stride == 1

    def forward(self, maps: Tensor) -> Tensor:
        inner = functional.silu(self.bn1(self.conv_pw(maps)))
        inner = self.se(functional.silu(self.bn2(self.conv_dw(inner))))
        result: Tensor = self.bn3(self.conv_pwl(inner))
        return result + maps if self._residual else result


class EfficientNetB2(Backbone):
    """23 blocks, every kernel 3x3, and no stride after the third stage."""

    # Channels, blocks and stride.
    _STAGES = (
        (16, 2, 1),
        (24, 3, 2),
        (48, 3, 2),
        (88, 4, 1),
        (120, 4, 1),
        (208, 5, 1),
        (352, 2, 1),
    )

    def __init__(self, colours: int, scale: float) -> None:
        super().__init__()
        self.channels = _scaled(32, scale)
        self.conv_stem, self.bn1 = (
            bare_conv(colours, self.channels, 3, 2),
            nn.BatchNorm2d(self.channels),
        )
        self.blocks = nn.Sequential()
        for number, (channels, count, stride) in enumerate(self._STAGES):
            block = _MBConv if number else _SeparableBlock
            self.blocks.append(
                stage_of(block, self.channels, _scaled(channels, scale), count, stride)
            )
            self.channels = _scaled(channels, scale)

    def forward(self, images: Tensor) -> Tensor:
        maps: Tensor = self.blocks(functional.silu(self.bn1(self.conv_stem(images))))
        return maps


class _ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = bare_conv(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = bare_conv(outputs, outputs, 3), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if inputs != outputs or stride > 1:
            self.downsample.extend([bare_conv(inputs, outputs, 1), nn.BatchNorm2d(outputs)])
        self._stride = stride

    def forward(self, maps: Tensor) -> Tensor:
        inner = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu()))
        if self._stride > 1:
            # On several CPU threads, torch's gradient of a strided 1x1 convolution can crash.
            maps = maps[:, :, :: self._stride, :: self._stride]
        return functional.relu(inner + self.downsample(maps))


class ResNet34(Backbone):
    def __init__(self, colours: int, scale: float) -> None:
        super().__init__()
        first, second, third, self.channels = (_scaled(n, scale) for n in (64, 128, 256, 512))
        self.conv1, self.bn1 = bare_conv(colours, first, 7, 2), nn.BatchNorm2d(first)
        self.layer1 = stage_of(_ResidualBlock, first, first, 3, 1)
        self.layer2 = stage_of(_ResidualBlock, first, second, 4, 2)
        self.layer3 = stage_of(_ResidualBlock, second, third, 6, 1)
        self.layer4 = stage_of(_ResidualBlock, third, self.channels, 3, 1)

    def forward(self, images: Tensor) -> Tensor:
        maps: Tensor = functional.max_pool2d(self.bn1(self.conv1(images)).relu(), 3, 2, 1)
        for layer in (self.layer1, self.layer2, self.layer3, self.layer4):
            maps = layer(maps)
        return maps


class VGG16(Backbone):
    """With batch norm, and for lines with only the first three poolings."""

    def __init__(self, colours: int, scale: float, poolings: int = 3) -> None:
        super().__init__()
        self.channels = colours
        self.features = nn.Sequential()
        for number, (channels, count) in enumerate(
            ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))
        ):
            outputs = _scaled(channels, scale)
            for _ in range(count):
                convolution = nn.Conv2d(self.channels, outputs, 3, padding=1)
                self.features.extend([convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)])
                self.channels = outputs
            self.features.append(nn.MaxPool2d(2) if number < poolings else nn.Identity())

    def forward(self, images: Tensor) -> Tensor:
        maps: Tensor = self.features(images)
        return maps


def stage_of(
    block: Callable[[int, int, int], nn.Module], inputs: int, outputs: int, count: int, stride: int
) -> nn.Sequential:
    rest = (block(outputs, outputs, 1) for _ in range(count - 1))
    return nn.Sequential(block(inputs, outputs, stride), *rest)


BACKBONES: dict[str, Callable[[int, float], Backbone]] = {
    "efficientnet": EfficientNetB2,
    "resnet34": ResNet34,
    "vgg16": VGG16,
}
