"""A small recogniser of dense convolutions only, which INT8 kernels run well everywhere."""

from typing import Annotated

from msgspec import Meta
from torch import Tensor, nn

from edgeocr.models.layers import conv_block
from edgeocr.models.recogniser import Options, Recogniser, Size
from edgeocr.text.spec import Spec


class StudentOptions(Options, frozen=True):
    channels: tuple[Size, Size, Size, Size] = (16, 48, 48, 96)
    hidden: Size = 160
    dilations: tuple[Size, ...] = (1, 2, 4, 8, 1)
    """One residual block each. They stand in for recurrence, so together they set the context."""
    depth: Annotated[int, Meta(ge=0, le=16)] = 0
    """Residual blocks after the third convolution. They cost much time and few weights."""


class _Residual(nn.Sequential):
    def forward(self, maps: Tensor) -> Tensor:
        change: Tensor = super().forward(maps)  # type: ignore[no-untyped-call]
        return maps + change


class Student(Recogniser):
    architecture = "student"
    options_type = StudentOptions
    options: StudentOptions

    def __init__(self, spec: Spec, options: StudentOptions) -> None:
        super().__init__(spec, options)
        first, second, third, fourth = options.channels
        hidden = options.hidden
        self.features = nn.Sequential(
            conv_block(spec.channels, first, stride=2),
            conv_block(first, second, stride=2),
            conv_block(second, third),
            *(_Residual(*conv_block(third, third)) for _ in range(options.depth)),
            conv_block(third, fourth, stride=(2, 1)),
            conv_block(fourth, hidden, (-(-spec.height // 8), 1), padding=0),
        )
        blocks = (
            conv_block(hidden, hidden, (1, 3), padding=(0, dilation), dilation=(1, dilation))
            for dilation in options.dilations
        )
        self.context = nn.Sequential(*(_Residual(*block) for block in blocks))
        self.classifier = nn.Conv2d(hidden, len(spec.classes), 1)

    def steps(self, width: int) -> int:
        return -(-width // 4)

    def logits(self, images: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.context(self.features(images)))
        # Runtimes compute with channels last, and see that this permutation moves nothing.
        return logits.permute(0, 2, 3, 1).flatten(1, 2)
