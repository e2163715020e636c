"""What every network has in common."""

from typing import Annotated, ClassVar

import msgspec
import torch
from torch import Tensor, nn

from edgeocr.text.spec import Spec

# Keeps the noise of an empty line from being stretched into something like print.
_LEAST_VARIANCE = (6 / 255) ** 2

Size = Annotated[int, msgspec.Meta(ge=1, le=4096)]


class Options(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An architecture's sizes and variants, saved in its checkpoints."""


class Recogniser(nn.Module):
    """Takes uint8 pixels as `preprocess.stack` lays them out; gives batch x steps x classes."""

    architecture: ClassVar[str]
    options_type: ClassVar[type[Options]]
    class_layers: ClassVar[tuple[str, ...]] = ("classifier",)
    """The last names of the layers whose weights have a row for each class."""
    features: nn.Module

    def __init__(self, spec: Spec, options: Options) -> None:
        super().__init__()
        self.spec = spec
        self.options = options

    @classmethod
    def default_spec(cls, charset: tuple[str, ...]) -> Spec:
        return Spec(charset=charset)

    def steps(self, width: int) -> int:
        """How many steps the output has for an input of this width."""
        raise NotImplementedError

    def logits(self, images: Tensor) -> Tensor:
        """The network itself, on normalised batch x channels x height x width."""
        raise NotImplementedError

    def normalise(self, pixels: Tensor) -> Tensor:
        images = pixels.float().permute(0, 3, 1, 2) * (1 / 255)
        if self.spec.mean is None or self.spec.std is None:
            centred = images - images.mean(dim=(1, 2, 3), keepdim=True)
            variance = (centred * centred).mean(dim=(1, 2, 3), keepdim=True)
            return centred / torch.sqrt(variance + _LEAST_VARIANCE)
        mean, std = (
            torch.tensor(values, device=images.device).view(1, -1, 1, 1)
            for values in (self.spec.mean, self.spec.std)
        )
        return (images - mean) / std

    def forward(self, pixels: Tensor) -> Tensor:
        return self.logits(self.normalise(pixels))

    def outputs(self, pixels: Tensor) -> dict[str, Tensor]:
        """What the exported graph gives: `logits`, and whatever else the decoder needs."""
        return {"logits": self(pixels)}

    def exportable(self) -> "Recogniser":
        """The model in a form that tracing does not freeze."""
        return self
