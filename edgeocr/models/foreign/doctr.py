"""docTR's CRNN, on VGG-16 or MobileNetV3."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal

from torch import Tensor, nn

from edgeocr.errors import InputError
from edgeocr.models.foreign.layout import Layout, Weights
from edgeocr.models.layers import Pair, conv_block
from edgeocr.models.recogniser import Options, Size
from edgeocr.text.spec import Spec

_VGG_STAGES = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))
_ROWS = (2, 1)
# Each block's kernel, inner channels, outputs, squeezed channels (0 for no gate) and stride.
# From Howard et al. (2019), with docTR's strides, which spare the width.
_MOBILENETS: dict[str, tuple[tuple[int, int, int, int, Pair], ...]] = {
    "mobilenet-small": (
        (3, 16, 16, 8, 2),
        (3, 72, 24, 0, _ROWS),
        (3, 88, 24, 0, 1),
        (5, 96, 40, 24, _ROWS),
        *[(5, 240, 40, 64, 1)] * 2,
        (5, 120, 48, 32, 1),
        (5, 144, 48, 40, 1),
        (5, 288, 96, 72, _ROWS),
        *[(5, 576, 96, 144, 1)] * 2,
    ),
    "mobilenet-large": (
        (3, 16, 16, 0, 1),
        (3, 64, 24, 0, 2),
        (3, 72, 24, 0, 1),
        (5, 72, 40, 24, _ROWS),
        *[(5, 120, 40, 32, 1)] * 2,
        (3, 240, 80, 0, _ROWS),
        (3, 200, 80, 0, 1),
        *[(3, 184, 80, 0, 1)] * 2,
        (3, 480, 112, 120, 1),
        (3, 672, 112, 168, 1),
        (5, 672, 160, 168, _ROWS),
        *[(5, 960, 160, 240, 1)] * 2,
    ),
}
_BLOCKS_WITH_RELU = {"mobilenet-small": 3, "mobilenet-large": 6}


class DoctrOptions(Options, frozen=True):
    backbone: Literal["vgg", "mobilenet-small", "mobilenet-large"] = "vgg"
    hidden: Size = 128


def _vgg(inputs: int) -> tuple[nn.Sequential, int]:
    layers = nn.Sequential()
    for stage, (outputs, depth) in enumerate(_VGG_STAGES):
        for _ in range(depth):
            convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
            layers.extend([convolution, nn.BatchNorm2d(outputs), nn.ReLU()])
            inputs = outputs
        layers.append(nn.MaxPool2d(2 if stage < 2 else _ROWS))
    return layers, inputs


def _mobile_conv(
    inputs: int, outputs: int, kernel: int, activation: Callable[..., nn.Module], **geometry: Any
) -> nn.Sequential:
    block = conv_block(
        inputs, outputs, kernel, padding=kernel // 2, activation=activation, **geometry
    )
    block[1] = nn.BatchNorm2d(outputs, eps=1e-3)
    return block


class _Gate(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(channels, squeezed, 1)
        self.fc2 = nn.Conv2d(squeezed, channels, 1)

    def forward(self, maps: Tensor) -> Tensor:
        summary = self.fc1(maps.mean((2, 3), keepdim=True)).relu()
        return maps * nn.functional.hardsigmoid(self.fc2(summary))


class _Bottleneck(nn.Module):
    def __init__(
        self, inputs: int, row: tuple[int, int, int, int, Pair], activation: type[nn.Module]
    ) -> None:
        super().__init__()
        kernel, inner, outputs, squeezed, stride = row
        self._is_residual = stride == 1 and inputs == outputs
        self.block = nn.Sequential()
        if inner != inputs:
            self.block.append(_mobile_conv(inputs, inner, 1, activation))
        self.block.append(
            _mobile_conv(inner, inner, kernel, activation, stride=stride, groups=inner)
        )
        if squeezed:
            self.block.append(_Gate(inner, squeezed))
        self.block.append(_mobile_conv(inner, outputs, 1, nn.Identity))

    def forward(self, maps: Tensor) -> Tensor:
        result: Tensor = self.block(maps)
        return maps + result if self._is_residual else result


def _mobilenet(inputs: int, name: str) -> tuple[nn.Sequential, int]:
    layers = nn.Sequential(_mobile_conv(inputs, size := 16, 3, nn.Hardswish, stride=2))
    for index, row in enumerate(_MOBILENETS[name]):
        activation = nn.ReLU if index < _BLOCKS_WITH_RELU[name] else nn.Hardswish
        layers.append(_Bottleneck(size, row, activation))
        size = row[2]
    return layers.append(_mobile_conv(size, 6 * size, 1, nn.Hardswish)), 6 * size


class Doctr(Layout):
    architecture = "doctr"
    options_type = DoctrOptions
    title = "docTR's CRNN"
    marker = "feat_extractor."
    prefixes: ClassVar = {"features.": marker, "sequence.": "decoder.", "classifier.": "linear."}
    presets = ("doctr",)

    def __init__(self, spec: Spec, options: DoctrOptions) -> None:
        super().__init__(spec, options)
        if spec.height % 32:
            raise InputError(f"this network's height is a multiple of 32, not {spec.height}")
        self._is_vgg = options.backbone == "vgg"
        self.features, channels = (
            _vgg(spec.channels) if self._is_vgg else _mobilenet(spec.channels, options.backbone)
        )
        column = channels * spec.height // 32
        self.sequence = nn.LSTM(column, options.hidden, num_layers=2, bidirectional=True)
        self.classifier = nn.Linear(2 * options.hidden, len(spec.classes))

    @classmethod
    def options_of(cls, weights: Weights) -> dict[str, Any]:
        if not any(key.startswith("decoder.weight_") for key in weights):
            raise InputError("of docTR's recognisers, only the CRNNs import")
        if "feat_extractor.0.weight" in weights:
            backbone = "vgg"
        else:
            is_large = any(key.startswith("feat_extractor.16.") for key in weights)
            backbone = "mobilenet-large" if is_large else "mobilenet-small"
        return {"backbone": backbone, "hidden": weights["decoder.weight_hh_l0"].shape[1]}

    @classmethod
    def first_kernel(cls, options: Mapping[str, Any]) -> str:
        return cls.marker + ("0.weight" if options["backbone"] == "vgg" else "0.0.weight")

    def steps(self, width: int) -> int:
        return width // 4 if self._is_vgg else -(-width // 4)

    def logits(self, images: Tensor) -> Tensor:
        columns = self.features(images).flatten(1, 2).permute(2, 0, 1)
        logits: Tensor = self.classifier(self.sequence(columns)[0])
        return logits.transpose(0, 1)
