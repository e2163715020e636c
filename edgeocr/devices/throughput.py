"""Lines a second, from decoded images to text."""

import timeit
from collections import deque
from collections.abc import Sequence
from functools import partial

import numpy as np

from edgeocr.data.images import Colour, Pixels, load_image
from edgeocr.data.lines import Line
from edgeocr.gate.evaluate import Readable
from edgeocr.text.spec import Spec

PERCENTILES = (*range(0, 100, 5), 99)
_SAMPLE, _WIDTHS, _REPEATS = 256, 8, 32
_LATENCY_SECONDS, _STEADY_SECONDS = 0.3, 0.5


def spread(lines: Sequence[Line], count: int) -> list[Line]:
    """Up to `count` lines from all over the set, so that their widths are its real mix."""
    count = min(count, len(lines))
    return [lines[step * len(lines) // count] for step in range(count)]


def array_colour(spec: Spec) -> Colour:
    """What to decode an image to before a pipeline gets it, which takes an array as RGB."""
    return "grey" if spec.colour == "grey" else "rgb"


def lines_per_second(pipeline: Readable, lines: Sequence[Line]) -> float:
    """A quick figure for a long stream of such lines, to choose between graphs by.

    A short pass over many widths would mostly time the runtime meeting new shapes. So a few lines,
    from the narrow end to the wide, are repeated into full batches. `bench` is thorough.
    """
    is_page = pipeline.spec.task == "page"
    images = _typical(pipeline.spec, lines) * (1 if is_page else _REPEATS)
    one_pass = partial(timeit.timeit, lambda: deque(pipeline.read(images), maxlen=0), number=1)
    seconds = [one_pass(), one_pass()]
    # Only short passes are noisy enough to need more.
    if not is_page and min(seconds) < _STEADY_SECONDS:
        seconds += [one_pass(), one_pass()]
    return len(images) / min(seconds)


def latencies(pipeline: Readable, lines: Sequence[Line]) -> tuple[float, ...]:
    """Milliseconds at each of `PERCENTILES`, for the same few lines one at a time."""
    images, milliseconds = _typical(pipeline.spec, lines), list[float]()
    deque(map(pipeline.read_one, images), maxlen=0)
    while sum(milliseconds) < 1000 * _LATENCY_SECONDS:
        for image in images:
            milliseconds.append(1000 * timeit.timeit(partial(pipeline.read_one, image), number=1))
    return percentiles_of(milliseconds)


def percentiles_of(milliseconds: Sequence[float]) -> tuple[float, ...]:
    return tuple(np.percentile(milliseconds, PERCENTILES).round(3).tolist())


def _typical(spec: Spec, lines: Sequence[Line]) -> list[Pixels]:
    count = _WIDTHS // 2 if spec.task == "page" else _SAMPLE
    sample = [load_image(line.image, array_colour(spec)) for line in spread(lines, count)]
    sample.sort(key=lambda image: image.shape[1] / image.shape[0], reverse=True)
    kept = min(count, _WIDTHS)
    return [sample[(2 * n + 1) * len(sample) // (2 * kept)] for n in range(kept)]
