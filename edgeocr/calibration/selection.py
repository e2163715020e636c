"""Which lines set the INT8 scales, and which choose the layers."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from edgeocr.data.images import Pixels, fingerprint
from edgeocr.data.lines import Line
from edgeocr.data.pages import Page
from edgeocr.data.shuffling import drawn_at_random
from edgeocr.data.split import split_off
from edgeocr.errors import InputError
from edgeocr.text.pieces import cut
from edgeocr.text.preprocess import load_line, stack
from edgeocr.text.spec import Spec

CALIBRATION_LINES = 128
TUNING_LINES = 1000
_PAGES = 36
_LEAST_LINES, _LEAST_PAGES = 16, 4
_GREY_LEVELS_PER_BAND = 48


@dataclass(frozen=True)
class Selection:
    calibration: list[Line]
    tuning: list[Line]

    def sha256(self) -> str:
        marks = "".join(fingerprint(line.image) for line in self.calibration)
        return hashlib.sha256(marks.encode()).hexdigest()


def pool_size(lines: Sequence[Line]) -> int:
    """How many to calibrate and tune on."""
    return _PAGES if isinstance(lines[0], Page) else CALIBRATION_LINES + TUNING_LINES


def set_aside(lines: Sequence[Line], seed: int) -> tuple[list[Line], list[Line]]:
    """Divide one set into lines to select from and lines for the gate."""
    return split_off(lines, min(len(lines) // 3, pool_size(lines)), seed)


def draw(lines: Sequence[Line], count: int, seed: int) -> list[Line]:
    """Up to `count` different pictures, in random order."""
    drawn: dict[str, Line] = {}
    for line in drawn_at_random(lines, seed, count):
        drawn.setdefault(fingerprint(line.image), line)
        if len(drawn) == count:
            break
    are_pages = any(isinstance(line, Page) for line in lines[:1])
    least, unit = (_LEAST_PAGES, "page") if are_pages else (_LEAST_LINES, "line")
    if len(drawn) < least:
        raise InputError(
            f"there are {len(drawn)} different {unit}(s) to calibrate and tune on, "
            f"and it takes {least}: give more {unit}s"
        )
    return list(drawn.values())


def select(
    pool: Sequence[Line], readings: Sequence[str], spec: Spec, count: int = CALIBRATION_LINES
) -> Selection:
    """Calibrate on a line for each character, width and contrast, then on the pool's first lines.

    `readings` are the model's, and stand in for labels that are missing.
    """
    count = min(count, len(pool) // 3)
    traits = [traits_of(*pair, spec) for pair in zip(pool, readings, strict=True)]
    holders: dict[Hashable, int] = {}
    for index, each in enumerate(traits):
        for trait in each:
            holders.setdefault(trait, index)
    chosen: dict[int, None] = {}
    covered: set[Hashable] = set()
    for trait, _ in Counter(trait for each in traits for trait in each).most_common():
        if trait not in covered:
            chosen[holders[trait]] = None
            covered.update(traits[holders[trait]])
    picked = sorted([*(chosen | dict.fromkeys(range(count)))][:count])
    rest = sorted(set(range(len(pool))).difference(picked))[:TUNING_LINES]
    return Selection([pool[index] for index in picked], [pool[index] for index in rest])


def traits_of(line: Line, reading: str, spec: Spec) -> list[tuple[str, str | int]]:
    """What the line would add to a calibration set."""
    pixels = load_line(line.image, spec)
    dark, paper, light = np.percentile(pixels, (2, 50, 98))
    return [
        *(
            ("character", each)
            for each in dict.fromkeys(reading if line.text is None else line.text)
        ),
        ("width", spec.bucket(min(pixels.shape[1], spec.widths[-1]))),
        ("contrast", int(light - dark) // _GREY_LEVELS_PER_BAND),
        ("paper", int(paper) // _GREY_LEVELS_PER_BAND),
    ]


def batches_of(lines: Sequence[Line], spec: Spec, size: int = 1) -> list[Pixels]:
    """The graph's inputs for these lines, exactly as `Reader` makes them."""
    buckets: defaultdict[int, list[Pixels]] = defaultdict(list)
    for line in lines:
        for piece in cut(load_line(line.image, spec), spec):
            buckets[spec.bucket(piece.shape[1])].append(piece)
    return [
        stack(pieces[start : start + size], width, spec)
        for width, pieces in sorted(buckets.items())
        for start in range(0, len(pieces), size)
    ]
