"""Lines a second, from decoded images to text."""

import time
from collections import deque
from collections.abc import Sequence

from edgeocr.data.images import Colour, Pixels, load_image
from edgeocr.data.lines import Line
from edgeocr.reading.pipeline import Pipeline
from edgeocr.text.spec import Spec


def decoded_sample(lines: Sequence[Line], spec: Spec, count: int) -> list[Pixels]:
    """Up to `count` images from all over the set, so that their widths are its real mix."""
    colour: Colour = "grey" if spec.colour == "grey" else "rgb"
    return [load_image(line.image, colour) for line in lines[:: -(-len(lines) // count)]]


def lines_per_second(pipeline: Pipeline, images: Sequence[Pixels], seconds: float = 0.5) -> float:
    """The rate over at least `seconds`, after one pass in which the runtime meets each shape."""
    deque(pipeline.read(images), maxlen=0)
    passes, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds or not passes:
        deque(pipeline.read(images), maxlen=0)
        passes += 1
    return passes * len(images) / elapsed
