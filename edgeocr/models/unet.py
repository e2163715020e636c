"""The U-Net that finds regions on a page."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeocr.errors import InputError
from edgeocr.models.encoders import ENCODERS
from edgeocr.models.layers import conv_block
from edgeocr.models.recogniser import Options, Recogniser
from edgeocr.text.spec import MOST_REGION_CLASSES, PageLayout, Spec

STRIDE = 32
PAGE_WIDTH = 512
_BACKGROUND_BIAS = 3.0


class UNetOptions(Options, frozen=True):
    encoder: Literal["small", "plain", "vgg16", "resnet50"] = "small"


def page_spec(classes: tuple[str, ...], width: int = PAGE_WIDTH, holds_lines: bool = True) -> Spec:
    if width % STRIDE or not 128 <= width <= 2048:
        raise InputError(f"--page-width must be a multiple of {STRIDE} from 128 to 2048")
    if len(classes) > MOST_REGION_CLASSES:
        raise InputError(
            f"the regions have {len(classes)} labels, and the limit is {MOST_REGION_CLASSES}. "
            "A shape's label is its kind, and its text belongs in its description."
        )
    step = STRIDE * -(-width // 256)
    return Spec(
        task="page",
        charset=classes,
        height=width,
        mean=(0.5,),
        std=(0.25,),
        widths=(*range(2 * step, 16 * step, step), *range(16 * step, 33 * step, 2 * step)),
        layout=PageLayout(holds_lines=holds_lines),
    )


class UNet(Recogniser):
    """Its steps are the cells of the upright page, row by row."""

    architecture = "unet"
    options_type = UNetOptions

    def __init__(self, spec: Spec, options: UNetOptions) -> None:
        super().__init__(spec, options)
        self.features = encoder = ENCODERS[options.encoder](spec.channels)
        *skips, channels = encoder.widths
        self.decoder = nn.ModuleList()
        for skip, outputs in zip(reversed(skips), reversed(encoder.decoder_widths), strict=True):
            more = (conv_block(outputs, outputs) for _ in range(encoder.decoder_depth - 1))
            self.decoder.append(nn.Sequential(conv_block(channels + skip, outputs), *more))
            channels = outputs
        # Where the decoder stops short of the cells, each of its pixels gives several.
        self._cells = (STRIDE >> len(skips)) // spec.layout.cell
        self.classifier = nn.Conv2d(channels, self._cells**2 * len(spec.classes), 1)
        assert self.classifier.bias is not None
        nn.init.constant_(self.classifier.bias[:: len(spec.classes)], _BACKGROUND_BIAS)

    @classmethod
    def default_spec(cls, charset: tuple[str, ...]) -> Spec:
        return page_spec(charset)

    def logits(self, images: Tensor) -> Tensor:
        *skips, maps = self.features(images.transpose(2, 3))
        for block, skip in zip(self.decoder, reversed(skips), strict=True):
            maps = block(torch.cat([functional.interpolate(maps, scale_factor=2.0), skip], 1))
        scores: Tensor = self.classifier(maps).permute(0, 2, 3, 1)
        classes = len(self.spec.classes)
        if self._cells > 1:
            scores = scores.reshape(-1, scores.shape[2], self._cells, self._cells * classes)
            scores = scores.transpose(1, 2)
        return scores.reshape(images.shape[0], -1, classes)
