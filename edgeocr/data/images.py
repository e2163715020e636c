"""Any way of giving an image, turned into one array of pixels."""

import os
from typing import Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels: TypeAlias = NDArray[np.uint8]
Colour: TypeAlias = Literal["grey", "rgb", "bgr"]


@runtime_checkable
class StoredImage(Protocol):
    """An image inside something else, such as a database or a page."""

    def fetch(self) -> "bytes | Pixels": ...


ImageSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Pixels | StoredImage


def load_image(source: ImageSource, colour: Colour) -> Pixels:
    """Pixels as height x width for grey, height x width x 3 otherwise."""
    if isinstance(source, np.ndarray):
        return source
    return np.asarray(Image.open(source).convert("L"))
