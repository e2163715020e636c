"""All that is needed to feed a network and read its output."""

import math
from bisect import bisect_left
from typing import Literal

import msgspec

from edgeocr.data.images import Colour

# Fine steps where most lines are, so that padding wastes about 4% of the work.
DEFAULT_WIDTHS = (*range(32, 256, 16), *range(256, 512, 32), *range(512, 1281, 64))


ORDINARY_ASPECT = 6
"""How many times as wide as high a usual line is."""
MOST_REGION_CLASSES = 100


class PageLayout(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a page model's mask is to be read."""

    cell: Literal[2] = 2
    """The side of one cell of the mask, in the network's pixels."""
    holds_lines: bool = True
    """Whether each region is one line. If not, it is split."""


class Spec(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A page is fed as a line is, once mirrored on its diagonal.

    So `height` is the width that a page is scaled to, and `widths` are its padded heights.
    """

    task: Literal["ctc", "attention", "page"] = "ctc"
    charset: tuple[str, ...]
    """The text of every class but the blank, in class order. For pages, the classes' names."""
    blank: int = 0
    """Class index of CTC's blank, or of an attention decoder's end token."""
    height: int = 32
    colour: Colour = "grey"
    resampler: Literal["area", "bilinear", "pil-bilinear", "pil-bicubic"] = "area"
    rounding: Literal["nearest", "up", "down", "nearest-bucket", "next-bucket"] = "nearest"
    """Of a line's width once it is scaled to the height: to a pixel, or to one of `widths`."""
    padding: Literal["mean", "edge", "grey", "black", "stretch"] = "mean"
    """What fills a line up to its bucket's width."""
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    """Per channel, on pixels from 0 to 1. Without them each line is scaled by its own."""
    widths: tuple[int, ...] = DEFAULT_WIDTHS
    """The only widths the network sees."""
    too_wide: Literal["pieces", "squeeze", "shrink"] = "pieces"
    """A line wider than the last is read in pieces, made narrower, or made smaller over black."""
    layout: PageLayout = PageLayout()

    def __post_init__(self) -> None:
        if not self.charset:
            raise ValueError("the charset is empty")
        if not 0 <= self.blank <= len(self.charset):
            raise ValueError(f"blank must be from 0 to {len(self.charset)}, not {self.blank}")
        least, most = (128, 2048) if self.task == "page" else (8, 512)
        if not least <= self.height <= most:
            raise ValueError(f"height must be from {least} to {most}, not {self.height}")
        if self.task == "page" and len(self.charset) > MOST_REGION_CLASSES:
            raise ValueError(f"a page model has at most {MOST_REGION_CLASSES} classes")
        if not self.widths or list(self.widths) != sorted(set(self.widths)):
            raise ValueError("widths must rise")
        if self.widths[0] < 8 or not 2 * self.height <= self.widths[-1] <= 16384:
            raise ValueError("widths must be from 8 to 16384, and reach twice the height")
        if (self.mean, self.std) != (None, None):
            if not len(self.mean or ()) == len(self.std or ()) == self.channels:
                raise ValueError(f"mean and std need {self.channels} value(s) each")
            if not all(map(math.isfinite, (*(self.mean or ()), *(self.std or ())))):
                raise ValueError("mean and std must be finite")
            if min(self.std or ()) <= 0:
                raise ValueError("std must be above 0")

    @property
    def channels(self) -> int:
        return 1 if self.colour == "grey" else 3

    @property
    def classes(self) -> tuple[str, ...]:
        """The text of each class index; the blank's is empty."""
        if self.task == "page":
            return ("", *self.charset, *(f"{name} (rim)" for name in self.charset))
        return (*self.charset[: self.blank], "", *self.charset[self.blank :])

    def bucket(self, width: int) -> int:
        """The padded width of a line or piece that is at most `widths[-1]` wide."""
        return self.widths[bisect_left(self.widths, width)]
