"""The CRNN of meijieru/crnn.pytorch."""

from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor, nn

from edgeocr.errors import InputError
from edgeocr.models.foreign.layout import Layout, ProjectedLSTM, Weights
from edgeocr.models.recogniser import Options, Size
from edgeocr.text.spec import Spec

_HEIGHT = 32
_NORMALISED = (2, 4, 6)
# The stride and padding of the pool that follows a convolution.
_POOLS = {0: ((2, 2), (0, 0)), 1: ((2, 2), (0, 0)), 3: ((2, 1), (0, 1)), 5: ((2, 1), (0, 1))}


class CrnnPytorchOptions(Options, frozen=True):
    channels: tuple[Size, Size, Size, Size, Size, Size, Size] = (64, 128, 256, 256, 512, 512, 512)
    hidden: Size = 256
    leaky: bool = False


class CrnnPytorch(Layout):
    architecture = "crnn-pytorch"
    options_type = CrnnPytorchOptions
    title = "crnn.pytorch"
    marker = "cnn.conv0."
    prefixes: ClassVar = {
        "features.": "cnn.",
        "first.linear.": "rnn.0.embedding.",
        "first.": "rnn.0.",
        "second.": "rnn.1.rnn.",
        "classifier.": "rnn.1.embedding.",
    }
    presets = ("crnn-pytorch", "crnn-pytorch-leaky")

    def __init__(self, spec: Spec, options: CrnnPytorchOptions) -> None:
        super().__init__(spec, options)
        if spec.height != _HEIGHT:
            raise InputError(f"this network takes a height of {_HEIGHT}, not {spec.height}")
        sizes, hidden = (spec.channels, *options.channels), options.hidden
        self.features = nn.Sequential()
        add = self.features.add_module
        for index, outputs in enumerate(options.channels):
            kernel = 2 if index == 6 else 3
            add(f"conv{index}", nn.Conv2d(sizes[index], outputs, kernel, padding=kernel - 2))
            if index in _NORMALISED:
                add(f"batchnorm{index}", nn.BatchNorm2d(outputs))
            add(f"relu{index}", nn.LeakyReLU(0.2) if options.leaky else nn.ReLU())
            if index in _POOLS:
                add(f"pool{index}", nn.MaxPool2d(2, *_POOLS[index]))
        self.first = ProjectedLSTM(sizes[-1], hidden, hidden)
        self.second = nn.LSTM(hidden, hidden, bidirectional=True)
        self.classifier = nn.Linear(2 * hidden, len(spec.classes))

    @classmethod
    def options_of(cls, weights: Weights) -> dict[str, Any]:
        return {
            "channels": [len(weights[f"cnn.conv{index}.weight"]) for index in range(7)],
            "hidden": len(weights["rnn.0.embedding.weight"]),
        }

    @classmethod
    def first_kernel(cls, options: Mapping[str, Any]) -> str:
        return "cnn.conv0.weight"

    def steps(self, width: int) -> int:
        return width // 4 + 1

    def logits(self, images: Tensor) -> Tensor:
        columns = self.features(images).flatten(2).permute(2, 0, 1)
        logits: Tensor = self.classifier(self.second(self.first(columns))[0])
        return logits.transpose(0, 1)
