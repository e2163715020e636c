"""The U-Net's encoders. Each gives its maps from the finest to a stride of 32."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional

from edgeocr.models.backbones import VGG16, bare_conv, stage_of
from edgeocr.models.layers import conv_block


class Encoder(nn.Module):
    widths: tuple[int, ...]
    """The channels of each of its maps."""
    decoder_widths: tuple[int, ...] = (32, 64, 128, 256)
    """Those that suit it on the way back up, from the finest."""
    decoder_depth = 2


class _Staged(Encoder):
    stages: nn.ModuleList

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [images]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[-len(self.widths) :]


class Plain(_Staged):
    """Two convolutions and a pooling at each scale, as Ronneberger et al. (2015) have."""

    widths = (32, 64, 128, 256, 512)

    def __init__(self, colours: int) -> None:
        super().__init__()
        sizes = (colours, 16, *self.widths)
        self.stages = nn.ModuleList(
            nn.Sequential(
                nn.MaxPool2d(2) if number else nn.Identity(),
                conv_block(sizes[number], outputs),
                conv_block(outputs, outputs),
            )
            for number, outputs in enumerate(sizes[1:])
        )


class Small(_Staged):
    """For the edge: it strides at once, and its last layers are dilated to see a whole form."""

    widths = (32, 48, 64, 64)
    decoder_widths = (32, 32, 48)
    decoder_depth = 1

    def __init__(self, colours: int) -> None:
        super().__init__()
        sizes = (16, *self.widths)
        self.stages = nn.ModuleList([conv_block(colours, sizes[0], stride=2)])
        for number, outputs in enumerate(self.widths):
            dilations = (2, 4) if number == len(self.widths) - 1 else (1,)
            self.stages.append(
                nn.Sequential(
                    conv_block(sizes[number], outputs, stride=2),
                    *(conv_block(outputs, outputs, padding=n, dilation=n) for n in dilations),
                )
            )


class Vgg(Encoder):
    widths = (128, 256, 512, 512, 512)

    def __init__(self, colours: int) -> None:
        super().__init__()
        self.features = VGG16(colours, 1, poolings=5).features

    def forward(self, images: Tensor) -> list[Tensor]:
        maps, tapped = images, []
        for layer in self.features:
            if isinstance(layer, nn.MaxPool2d):
                tapped.append(maps)
            maps = layer(maps)
        return [*tapped[1:], maps]


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        narrow = outputs // 4
        self.conv1, self.bn1 = bare_conv(inputs, narrow, 1), nn.BatchNorm2d(narrow)
        self.conv2, self.bn2 = bare_conv(narrow, narrow, 3, stride), nn.BatchNorm2d(narrow)
        self.conv3, self.bn3 = bare_conv(narrow, outputs, 1), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if inputs != outputs:
            self.downsample.extend([bare_conv(inputs, outputs, 1), nn.BatchNorm2d(outputs)])
        self._stride = stride

    def forward(self, maps: Tensor) -> Tensor:
        inner = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu())).relu()
        if self._stride > 1:  # As in ResNet-34's block.
            maps = maps[:, :, :: self._stride, :: self._stride]
        return functional.relu(self.bn3(self.conv3(inner)) + self.downsample(maps))


class ResNet50(Encoder):
    widths = (64, 256, 512, 1024, 2048)
    decoder_widths = (32, 48, 64, 128)

    def __init__(self, colours: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = bare_conv(colours, 64, 7, 2), nn.BatchNorm2d(64)
        self.layer1 = stage_of(_Bottleneck, 64, 256, 3, 1)
        self.layer2 = stage_of(_Bottleneck, 256, 512, 4, 2)
        self.layer3 = stage_of(_Bottleneck, 512, 1024, 6, 2)
        self.layer4 = stage_of(_Bottleneck, 1024, 2048, 3, 2)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [self.bn1(self.conv1(images)).relu()]
        maps.append(self.layer1(functional.max_pool2d(maps[0], 3, 2, 1)))
        for layer in (self.layer2, self.layer3, self.layer4):
            maps.append(layer(maps[-1]))
        return maps


ENCODERS: dict[str, Callable[[int], Encoder]] = {
    "small": Small,
    "plain": Plain,
    "vgg16": Vgg,
    "resnet50": ResNet50,
}
