"""A small recogniser of dense convolutions only, which INT8 kernels run well everywhere."""

from torch import Tensor, nn

from edgeocr.models.layers import conv_block
from edgeocr.models.recogniser import Options, Recogniser, Size
from edgeocr.text.spec import Spec


class StudentOptions(Options, frozen=True):
    channels: tuple[Size, Size, Size, Size] = (16, 48, 48, 96)
    hidden: Size = 160
    dilations: tuple[Size, ...] = (1, 2, 4, 8, 1)
    """One residual block each. They stand in for recurrence, so together they set the context."""


class Student(Recogniser):
    architecture = "student"
    options_type = StudentOptions

    def __init__(self, spec: Spec, options: StudentOptions) -> None:
        super().__init__(spec, options)
        first, second, third, fourth = options.channels
        hidden = options.hidden
        self.features = nn.Sequential(
            conv_block(spec.channels, first, stride=2),
            conv_block(first, second, stride=2),
            conv_block(second, third),
            conv_block(third, fourth, stride=(2, 1)),
            conv_block(fourth, hidden, (-(-spec.height // 8), 1), padding=0),
        )
        self.context = nn.ModuleList(
            conv_block(hidden, hidden, (1, 3), padding=(0, dilation), dilation=(1, dilation))
            for dilation in options.dilations
        )
        self.classifier = nn.Conv2d(hidden, len(spec.classes), 1)

    def steps(self, width: int) -> int:
        return -(-width // 4)

    def logits(self, images: Tensor) -> Tensor:
        columns = self.features(images)
        for block in self.context:
            columns = columns + block(columns)
        logits: Tensor = self.classifier(columns)
        # Runtimes compute with channels last, and see that this permutation moves nothing.
        return logits.permute(0, 2, 3, 1).flatten(1, 2)
