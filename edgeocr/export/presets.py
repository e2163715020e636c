"""How other projects feed their recognisers, and the charsets that their files leave out."""

import string
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from edgeocr.errors import InputError
from edgeocr.text.spec import DEFAULT_WIDTHS


def bucket_widths(height: int) -> list[int]:
    """Our own buckets, scaled to the height. Multiples of 8 suit every network's strides."""
    return sorted({-(-width * height // (32 * 8)) * 8 for width in DEFAULT_WIDTHS})


@dataclass(frozen=True, kw_only=True)
class Preset:
    fields: Mapping[str, Any]
    """Of the Spec that feeds a line, read alone, as the project does."""
    widths: Callable[[int], Iterable[int]] = bucket_widths
    """The widths it pads to, for a height."""
    least_width: int = 0
    """A bundle's narrowest bucket. The model misreads a short line that has no margin."""
    shipped: Mapping[str, Any] = field(default_factory=dict)
    """Other fields that a bundle changes, having been measured to read better."""
    charsets: Mapping[str, str] = field(default_factory=dict)
    """The project's usual charsets, told apart by their length."""
    adds_space: bool = False
    """Whether a class for the space may follow the dictionary's entries."""
    variant: Mapping[str, Any] = field(default_factory=dict)
    """Options of the network that its weights do not show."""


_PLAIN = {
    "height": 32,
    "colour": "grey",
    "resampler": "bilinear",
    "padding": "edge",
    "mean": 0.5,
    "std": 0.5,
    "blank": "first",
}
_LOWER_CASE = {"digits and lower case": string.digits + string.ascii_lowercase}
_LATIN = string.digits + string.ascii_letters + string.punctuation
_ENGLISH_G2 = (
    f"{string.digits}{string.punctuation} €{string.ascii_uppercase}{string.ascii_lowercase}"
)

PLAIN = Preset(fields=_PLAIN)
"""What a Spec file starts from when nothing names the model's project."""

_DTRB = Preset(
    fields=_PLAIN | {"resampler": "pil-bicubic", "padding": "stretch", "too_wide": "squeeze"},
    widths=lambda height: [100],
    least_width=100,
    charsets=_LOWER_CASE | {"case-sensitive": _LATIN},
)
_CRNN_PYTORCH = replace(
    _DTRB, fields={**_DTRB.fields, "resampler": "pil-bilinear"}, charsets=_LOWER_CASE
)

PRESETS = {
    "ppocr": Preset(
        fields=_PLAIN | {"height": 48, "colour": "bgr", "rounding": "up", "padding": "grey"},
        widths=lambda height: range(320, 2401),
        least_width=96,
        # Padding makes it drop spaces, and takes time.
        shipped={"rounding": "nearest-bucket"},
        adds_space=True,
    ),
    "easyocr": Preset(
        fields=_PLAIN | {"height": 64, "rounding": "down"},
        widths=lambda height: range(height, min(64 * height, 16384) + 1, height),
        least_width=128,
        shipped={"rounding": "next-bucket"},
        charsets={"english_g2": _ENGLISH_G2},
    ),
    "dtrb": _DTRB,
    "dtrb-pad": replace(_DTRB, fields={**_DTRB.fields, "rounding": "up", "padding": "edge"}),
    "crnn-pytorch": _CRNN_PYTORCH,
    "crnn-pytorch-leaky": replace(_CRNN_PYTORCH, variant={"leaky": True}),
    "doctr": Preset(
        fields={
            "height": 32,
            "colour": "rgb",
            "resampler": "pil-bilinear",
            "rounding": "down",
            "padding": "black",
            "too_wide": "shrink",
            "mean": (0.694, 0.695, 0.693),
            "std": (0.299, 0.296, 0.301),
            "blank": "last",
        },
        widths=lambda height: [4 * height],
        least_width=128,
        charsets={"french": f"{_LATIN}°£€¥¢฿àâéèêëîïôùûüçÀÂÉÈÊËÎÏÔÙÛÜÇ"},
    ),
}


def preset_name(name: str) -> str:
    if (known := name.lower().replace("_", "-")) not in PRESETS:
        raise InputError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
    return known
