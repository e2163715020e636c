"""Lines a second, from decoded images to text."""

import time
from collections import deque
from collections.abc import Sequence

from edgeocr.data.images import Colour, Pixels, load_image
from edgeocr.data.lines import Line
from edgeocr.reading.pipeline import Pipeline
from edgeocr.text.spec import Spec


def spread(lines: Sequence[Line], count: int) -> list[Line]:
    """Up to `count` lines from all over the set, so that their widths are its real mix."""
    count = min(count, len(lines))
    return [lines[step * len(lines) // count] for step in range(count)]


def array_colour(spec: Spec) -> Colour:
    """What to decode an image to before a pipeline gets it, which takes an array as RGB."""
    return "grey" if spec.colour == "grey" else "rgb"


def decoded_sample(lines: Sequence[Line], spec: Spec, count: int) -> list[Pixels]:
    return [load_image(line.image, array_colour(spec)) for line in spread(lines, count)]


def lines_per_second(pipeline: Pipeline, images: Sequence[Pixels], seconds: float = 0.5) -> float:
    """The rate over at least `seconds`, after one pass in which the runtime meets each shape."""
    deque(pipeline.read(images), maxlen=0)
    passes, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds or not passes:
        deque(pipeline.read(images), maxlen=0)
        passes += 1
    return passes * len(images) / elapsed
