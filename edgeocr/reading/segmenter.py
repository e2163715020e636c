"""Page images in, masks out."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from edgeocr.data.images import ImageSource, Pixels
from edgeocr.reading.batching import Batcher
from edgeocr.text.decoded import Outputs
from edgeocr.text.pieces import overlap_of
from edgeocr.text.spec import Spec

_SKETCH = (24, 16)


class Mask(NamedTuple):
    cells: Pixels
    error: str | None = None

    @property
    def text(self) -> str:
        """A coarse sketch in letters, which a self-check can hold and compare as it does a line."""
        coarse = cv2.resize(self.cells, _SKETCH, interpolation=cv2.INTER_NEAREST)
        return "".join(chr(ord("a") + int(value) % 26) for value in coarse.ravel().tolist())


def mask_decoder(spec: Spec) -> "partial[list[Pixels]]":
    return partial(_masks, spec.height // spec.layout.cell)


def _masks(columns: int, outputs: Outputs, width: int) -> list[Pixels]:
    return list(outputs["ids"].astype(np.uint8).reshape(len(outputs["ids"]), -1, columns))


class Segmenter(Batcher[Pixels]):
    def read(self, images: Iterable[ImageSource]) -> Iterator[Mask]:
        for pieces, length, error in self.run(images, lookahead=2 * self.runtime.requests):
            yield Mask(np.zeros((0, 0), np.uint8), error) if error else self._joined(pieces, length)

    def read_one(self, image: ImageSource) -> Mask:
        return self._joined(*self.run_one(image))

    def _joined(self, pieces: list[Pixels], length: int) -> Mask:
        """Overlapping pieces change over half way, where both see as much around them."""
        cell = self.spec.layout.cell
        seam = overlap_of(self.spec) // 2 // cell
        inner = [piece[seam:-seam] for piece in pieces[:-1]]
        cells = np.vstack([pieces[0][:seam], *inner, pieces[-1][seam:]])
        return Mask(cells[: -(-length // cell)])
