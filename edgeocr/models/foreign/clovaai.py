"""The CTC models of deep-text-recognition-benchmark, which EasyOCR's two generations also are."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta
from torch import Tensor, nn

from edgeocr.errors import InputError
from edgeocr.models.foreign.layout import Layout, ProjectedLSTM, Weights
from edgeocr.models.layers import conv_block
from edgeocr.models.recogniser import Options, Size
from edgeocr.text.spec import Spec

_BACKBONE = "FeatureExtraction.ConvNet."


class ClovaaiOptions(Options, frozen=True):
    backbone: Literal["vgg", "resnet"] = "vgg"
    channels: Annotated[int, Meta(ge=16, le=4096)] = 256
    hidden: Size | None = 256
    """None leaves out the LSTMs."""


def _vgg(inputs: int, channels: int) -> nn.Sequential:
    def plain(inputs: int, outputs: int, kernel: int = 3) -> tuple[nn.Module, ...]:
        return nn.Conv2d(inputs, outputs, kernel, padding=kernel - 2), nn.ReLU()

    eighth, quarter, half = channels // 8, channels // 4, channels // 2
    # One flat list, since a layer's place in it is its key.
    return nn.Sequential(
        *(*plain(inputs, eighth), nn.MaxPool2d(2)),
        *(*plain(eighth, quarter), nn.MaxPool2d(2)),
        *(*plain(quarter, half), *plain(half, half), nn.MaxPool2d((2, 1))),
        *(*conv_block(half, channels), *conv_block(channels, channels), nn.MaxPool2d((2, 1))),
        *plain(channels, channels, kernel=2),
    )


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1, self.bn1, _ = conv_block(inputs, outputs)
        self.conv2, self.bn2, _ = conv_block(outputs, outputs)
        self.downsample = conv_block(inputs, outputs, 1, padding=0)[: 2 * (inputs != outputs)]

    def forward(self, maps: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu()))
        summed: Tensor = change + self.downsample(maps)
        return summed.relu()


def _resnet(inputs: int, channels: int) -> nn.Sequential:
    layers = nn.Sequential()

    def convolve(name: str, *sizes: int, **geometry: Any) -> None:
        block = conv_block(*sizes, **geometry)
        for kind, layer in zip(("conv", "bn", "relu"), block, strict=True):
            layers.add_module(kind + name, layer)

    convolve("0_1", inputs, channels // 16)
    convolve("0_2", channels // 16, size := channels // 8)
    stages = (
        (nn.MaxPool2d(2), channels // 4, 1),
        (nn.MaxPool2d(2), channels // 2, 2),
        (nn.MaxPool2d(2, (2, 1), (0, 1)), channels, 5),
        (nn.Identity(), channels, 3),
    )
    for number, (pool, outputs, depth) in enumerate(stages, 1):
        blocks = [_Residual(outputs if index else size, outputs) for index in range(depth)]
        layers.add_module(f"pool{number}", pool)
        layers.add_module(f"layer{number}", nn.Sequential(*blocks))
        size = outputs
        if number < len(stages):
            convolve(str(number), size, size)
    convolve("4_1", size, size, 2, stride=(2, 1), padding=(0, 1))
    convolve("4_2", size, size, 2, padding=0)
    return layers


class Clovaai(Layout):
    architecture = "clovaai"
    options_type = ClovaaiOptions
    title = "EasyOCR or deep-text-recognition-benchmark"
    marker = _BACKBONE
    prefixes: ClassVar = {
        "features.": _BACKBONE,
        "sequence.": "SequenceModeling.",
        "classifier.": "Prediction.",
    }
    presets = ("easyocr", "dtrb", "dtrb-pad")

    def __init__(self, spec: Spec, options: ClovaaiOptions) -> None:
        super().__init__(spec, options)
        is_vgg, size = options.backbone == "vgg", options.channels
        self._extra_steps = -1 if is_vgg else 1
        self.features = (_vgg if is_vgg else _resnet)(spec.channels, size)
        self.sequence = nn.Sequential()
        if hidden := options.hidden:
            self.sequence.extend(ProjectedLSTM(each, hidden, hidden) for each in (size, hidden))
        self.classifier = nn.Linear(hidden or size, len(spec.classes))

    @classmethod
    def options_of(cls, weights: Weights) -> dict[str, Any]:
        unsupported = {
            "Transformation.": "a TPS transformation",
            "Prediction.attention_cell.": "an attention head",
            f"{_BACKBONE}3.wgf_u.": "an RCNN backbone",
        }
        for prefix, part in unsupported.items():
            if any(key.startswith(prefix) for key in weights):
                raise InputError(
                    f"it has {part}. Only None-VGG and None-ResNet models with a CTC head import"
                )
        is_vgg = f"{_BACKBONE}conv0_1.weight" not in weights
        has_lstm = any(key.startswith("SequenceModeling.") for key in weights)
        return {
            "backbone": "vgg" if is_vgg else "resnet",
            "channels": len(weights[_BACKBONE + ("18.weight" if is_vgg else "conv4_2.weight")]),
            "hidden": len(weights["SequenceModeling.0.linear.weight"]) if has_lstm else None,
        }

    @classmethod
    def first_kernel(cls, options: Mapping[str, Any]) -> str:
        return _BACKBONE + ("0.weight" if options["backbone"] == "vgg" else "conv0_1.weight")

    def steps(self, width: int) -> int:
        return width // 4 + self._extra_steps

    def logits(self, images: Tensor) -> Tensor:
        columns = self.features(images).mean(2).permute(2, 0, 1)
        logits: Tensor = self.classifier(self.sequence(columns))
        return logits.transpose(0, 1)
