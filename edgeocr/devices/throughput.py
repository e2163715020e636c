"""Lines a second, from decoded images to text."""

import timeit
from collections import deque
from collections.abc import Sequence

from edgeocr.data.images import Colour, load_image
from edgeocr.data.lines import Line
from edgeocr.reading.pipeline import Pipeline
from edgeocr.text.spec import Spec

_SAMPLE, _WIDTHS, _REPEATS = 256, 8, 32


def spread(lines: Sequence[Line], count: int) -> list[Line]:
    """Up to `count` lines from all over the set, so that their widths are its real mix."""
    count = min(count, len(lines))
    return [lines[step * len(lines) // count] for step in range(count)]


def array_colour(spec: Spec) -> Colour:
    """What to decode an image to before a pipeline gets it, which takes an array as RGB."""
    return "grey" if spec.colour == "grey" else "rgb"


def lines_per_second(pipeline: Pipeline, lines: Sequence[Line]) -> float:
    """A quick figure for a long stream of such lines, to choose between graphs by.

    A short pass over many widths would mostly time the runtime meeting new shapes. So a few lines,
    from the narrow end to the wide, are repeated into full batches. `bench` is thorough.
    """
    colour = array_colour(pipeline.spec)
    sample = [load_image(line.image, colour) for line in spread(lines, _SAMPLE)]
    sample.sort(key=lambda image: image.shape[1] / image.shape[0])
    typical = [sample[(2 * n + 1) * len(sample) // (2 * _WIDTHS)] for n in range(_WIDTHS)]
    images = typical[::-1] * _REPEATS
    seconds = timeit.repeat(lambda: deque(pipeline.read(images), maxlen=0), repeat=4, number=1)
    return len(images) / min(seconds)
