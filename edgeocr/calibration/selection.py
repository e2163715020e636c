"""Which lines set the INT8 scales, and which choose the layers."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from edgeocr.data.images import Pixels, fingerprint
from edgeocr.data.lines import Line
from edgeocr.data.split import split_off
from edgeocr.errors import InputError
from edgeocr.text.pieces import cut
from edgeocr.text.preprocess import load_line, stack
from edgeocr.text.spec import Spec

CALIBRATION_LINES = 128
TUNING_LINES = 1000
_LEAST_LINES = 16


@dataclass(frozen=True)
class Selection:
    calibration: list[Line]
    tuning: list[Line]

    def fingerprints(self) -> tuple[str, ...]:
        return tuple(sorted({fingerprint(line.image) for line in self.calibration + self.tuning}))

    def sha256(self) -> str:
        marks = "".join(fingerprint(line.image) for line in self.calibration)
        return hashlib.sha256(marks.encode()).hexdigest()


def set_aside(lines: Sequence[Line], seed: int) -> tuple[list[Line], list[Line]]:
    """Divide one set into lines to select from and lines for the gate."""
    return split_off(lines, min(len(lines) // 3, CALIBRATION_LINES + TUNING_LINES), seed)


def select(lines: Sequence[Line], seed: int) -> Selection:
    if len(lines) < _LEAST_LINES:
        raise InputError(
            f"only {len(lines)} line(s) are there to calibrate and tune on, "
            f"and it takes {_LEAST_LINES}: give more lines"
        )
    shuffled = random.Random(seed).sample(lines, min(len(lines), CALIBRATION_LINES + TUNING_LINES))
    count = min(CALIBRATION_LINES, len(shuffled) // 3)
    return Selection(shuffled[:count], shuffled[count:])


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
