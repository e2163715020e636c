"""Line images in, text out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from edgeocr.data.images import ImageSource
from edgeocr.reading.batching import DEFAULT_LOOKAHEAD, Batcher
from edgeocr.text.decoded import Decoded
from edgeocr.text.pieces import join


class Character(NamedTuple):
    text: str
    confidence: float
    position: float
    """Its centre, from 0 at the image's left edge to 1 at the right."""


class Reading(NamedTuple):
    text: str
    confidence: float
    """The probability of the least certain character; 0 when there is none."""
    error: str | None = None
    """Why the image could not be read. The text is then empty."""
    characters: tuple[Character, ...] | None = None


class Pipeline(Batcher[Decoded]):
    def read(
        self,
        images: Iterable[ImageSource],
        *,
        characters: bool = False,
        bgr: bool = False,
        lookahead: int = DEFAULT_LOOKAHEAD,
    ) -> Iterator[Reading]:
        """Yield a reading for each image, in order.

        At most `lookahead` images are taken ahead of the last reading given; use 1 for a live
        source. `characters` adds each character's confidence and position. `bgr` says that
        colour arrays are in OpenCV's order.
        """
        return (
            Reading("", 0.0, error) if error else self._reading(pieces, width, characters)
            for pieces, width, error in self.run(images, bgr, lookahead)
        )

    def read_one(
        self, image: ImageSource, *, characters: bool = False, bgr: bool = False
    ) -> Reading:
        """Read one image. Raises InputError if it cannot be opened."""
        return self._reading(*self.run_one(image, bgr), characters)

    def _reading(self, pieces: list[Decoded], width: int, characters: bool) -> Reading:
        decoded = pieces[0] if len(pieces) == 1 else join(pieces, self.spec)
        text = "".join(decoded.characters).strip()
        if len(text) != len(decoded.characters):
            decoded = _without_outer_spaces(decoded)
        confidence = min(decoded.confidences, default=0.0)
        if not characters:
            return Reading(text, confidence)
        span = self.spec.bucket(width) if self._stretches(width) else width
        each = tuple(
            Character(character, certainty, min(position / span, 1.0))
            for character, certainty, position in zip(*decoded, strict=True)
        )
        return Reading(text, confidence, None, each)

    def _stretches(self, width: int) -> bool:
        return self.spec.padding == "stretch" and width <= self.spec.widths[-1]


def _without_outer_spaces(decoded: Decoded) -> Decoded:
    printed = [index for index, character in enumerate(decoded.characters) if character.strip()]
    kept = slice(printed[0], printed[-1] + 1) if printed else slice(0)
    return Decoded(decoded.characters[kept], decoded.confidences[kept], decoded.positions[kept])
