"""The CRNN of Shi, Bai and Yao (2015)."""

from typing import Annotated, Literal

from msgspec import Meta
from torch import Tensor, nn

from edgeocr.models.layers import conv_block, recur
from edgeocr.models.recogniser import Options, Recogniser, Size
from edgeocr.text.spec import Spec

_POOL_AFTER = {0: (2, 2), 1: (2, 2), 3: (2, 1), 5: (2, 1)}
_ALWAYS_NORMALISED = (4, 5)


class CRNNOptions(Options, frozen=True):
    channels: tuple[Size, Size, Size, Size, Size, Size, Size] = (64, 128, 256, 256, 512, 512, 512)
    hidden: Size = 128
    cell: Literal["lstm", "gru"] = "lstm"
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    batch_norm: bool = True
    """On every convolution. The paper has it on the fifth and sixth only."""


class CRNN(Recogniser):
    architecture = "crnn"
    options_type = CRNNOptions

    def __init__(self, spec: Spec, options: CRNNOptions) -> None:
        super().__init__(spec, options)
        sizes = (spec.channels, *options.channels)
        self.features = nn.Sequential()
        for index in range(6):
            normalised = options.batch_norm or index in _ALWAYS_NORMALISED
            self.features.append(conv_block(*sizes[index : index + 2], batch_norm=normalised))
            if index in _POOL_AFTER:
                self.features.append(nn.MaxPool2d(_POOL_AFTER[index]))
        kernel = (spec.height // 16, 2)
        self.features.append(
            conv_block(sizes[6], sizes[7], kernel, padding=0, batch_norm=options.batch_norm)
        )
        cell = nn.LSTM if options.cell == "lstm" else nn.GRU
        self.sequence = cell(sizes[7], options.hidden, num_layers=2, bidirectional=True)
        self.dropout = nn.Dropout(options.dropout)
        self.classifier = nn.Linear(2 * options.hidden, len(spec.classes))

    def steps(self, width: int) -> int:
        return width // 4 - 1

    def logits(self, images: Tensor) -> Tensor:
        columns = self.features(images).flatten(2).permute(2, 0, 1)
        logits: Tensor = self.classifier(self.dropout(recur(self.sequence, columns)))
        return logits.transpose(0, 1)
