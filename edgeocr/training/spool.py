"""Images kept in a temporary file, so that a training set larger than memory fits."""

import math
import tempfile
from array import array

import numpy as np

from edgeocr.data.images import Pixels


class Spool:
    """Add images inside a `with` block, and take them by number after it."""

    def __enter__(self) -> "Spool":
        self._file = tempfile.TemporaryFile()
        self._starts = array("q", [0])
        self._shapes: list[tuple[int, ...]] = []
        return self

    def add(self, pixels: Pixels) -> None:
        self._file.write(pixels.tobytes())
        self._starts.append(self._starts[-1] + math.prod(pixels.shape))
        self._shapes.append(pixels.shape)

    def __exit__(self, failure: object, *_: object) -> None:
        with self._file as file:
            if not failure:
                file.flush()
                self._bytes = np.asarray(np.memmap(file, np.uint8, "r"))

    def __getitem__(self, index: int) -> Pixels:
        flat = self._bytes[self._starts[index] : self._starts[index + 1]]
        return flat.reshape(self._shapes[index])
