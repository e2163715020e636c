"""Lines in random order, without decoding a whole page for each crop of it."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from edgeocr.data.crops import Crop
from edgeocr.data.images import load_image
from edgeocr.data.lines import Line


def drawn_at_random(lines: Sequence[Line], seed: int, at_once: int) -> Iterator[Line]:
    """A crop comes with its pixels, and `at_once` lines are cut out together."""
    order = random.Random(seed).sample(range(len(lines)), len(lines))
    for start in range(0, len(order), at_once):
        part = order[start : start + at_once]
        ready = {index: _cut_out(lines[index]) for index in sorted(part)}
        yield from map(ready.__getitem__, part)


def shuffled_by_file(lines: Sequence[Line], seed: int) -> list[Line]:
    """The crops of one page stay together."""
    files: dict[object, list[Line]] = {}
    for index, line in enumerate(lines):
        files.setdefault(line.page if isinstance(line.image, Crop) else index, []).append(line)
    groups = [*files.values()]
    random.Random(seed).shuffle(groups)
    return [line for group in groups for line in group]


def _cut_out(line: Line) -> Line:
    if isinstance(line.image, Crop):
        return replace(line, image=load_image(line.image, "rgb"))
    return line
