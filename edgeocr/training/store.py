"""Training lines, decoded and spelt once."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from unicodedata import normalize

import numpy as np

from edgeocr.data.images import Pixels
from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.gate.evaluate import labels_of
from edgeocr.models.recogniser import Recogniser
from edgeocr.progress import say, track
from edgeocr.text.charset import describe_characters, unknown_characters
from edgeocr.text.metrics import has_one_case
from edgeocr.text.preprocess import load_line
from edgeocr.text.spec import Spec
from edgeocr.training.prefetch import Prefetcher
from edgeocr.training.spool import Spool

_LINES_AT_ONCE = 256


def _decoded(lines: Sequence[Line], spec: Spec, workers: int) -> Iterator[Pixels]:
    def decode(start: int) -> list[Pixels]:
        return [load_line(line.image, spec) for line in lines[start : start + _LINES_AT_ONCE]]

    starts = range(0, len(lines), _LINES_AT_ONCE)
    return chain.from_iterable(Prefetcher(decode, workers).map(starts))


class LineStore:
    """The lines of several sets that the model can learn from, numbered from 0.

    `knows_case` says that the model has letter case from earlier training, or from a teacher.
    """

    def __init__(
        self, sets: Sequence[Sequence[Line]], model: Recogniser, knows_case: bool, workers: int = 0
    ) -> None:
        self._spec = spec = model.spec
        self.classes = len(spec.classes)
        self.targets: list[list[int]] = []
        self.caseless: list[bool] = []
        """Whether either case of the line's letters counts as right."""
        widths: list[int] = []
        least_widths: list[int] = []
        set_numbers: list[int] = []
        self.lines: list[Line] = []
        too_narrow: list[str] = []
        too_wide: list[str] = []
        steps = [model.steps(width) for width in spec.widths]
        one_case = [has_one_case(labels_of(lines)) for lines in sets]
        # With nothing else to teach it case, a model that may say either would mix the two.
        forgives_case = knows_case or not all(one_case)
        with Spool() as self._pixels:
            for number, lines in enumerate(sets):
                targets = self._encode(labels_of(lines), one_case[number])
                loaded = zip(lines, targets, _decoded(lines, spec, workers), strict=True)
                for line, target, pixels in track(loaded, "Loading lines", len(lines)):
                    width = pixels.shape[1]
                    least_bucket = bisect_left(steps, self._steps_needed(target))
                    if width > spec.widths[-1]:
                        too_wide.append(line.name)
                    elif spec.widths.index(spec.bucket(width)) < least_bucket:
                        too_narrow.append(line.name)
                    else:
                        self._pixels.add(pixels)
                        self.lines.append(line)
                        widths.append(width)
                        least_widths.append(min(width, spec.widths[least_bucket]))
                        set_numbers.append(number)
                        self.targets.append(target)
                        self.caseless.append(one_case[number] and forgives_case)
            for names, why in (
                (too_narrow, "too narrow for their label"),
                (too_wide, f"over {spec.widths[-1] // spec.height} times as wide as high"),
            ):
                if names:
                    say(f"Left out {len(names):,} line(s) {why}, such as {names[0]}")
            if not widths:
                raise InputError("no line is left to train on")
        self.widths = np.array(widths)
        self.least_widths = np.array(least_widths)
        """How far each line can be squeezed and still have a step for each character."""
        self.set_numbers = np.array(set_numbers)

    def pixels(self, index: int) -> Pixels:
        return self._pixels[index]

    def _encode(self, labels: Sequence[str], caseless: bool) -> list[list[int]]:
        classes = {text: index for index, text in enumerate(self._spec.classes)}
        if caseless:
            classes = {text.swapcase(): index for text, index in classes.items()} | classes
        # A charset with combining marks as classes spells an accented letter in parts.
        spelt = [
            "".join(each if each in classes else normalize("NFD", each) for each in label)
            for label in labels
        ]
        if unknown := Counter(each for label in spelt for each in label if each not in classes):
            unknown = unknown_characters(labels, self._spec.charset, caseless) or unknown
            raise InputError(
                f"the labels hold characters outside the charset: {describe_characters(unknown)}"
            )
        return [[classes[character] for character in label] for label in spelt]

    def _steps_needed(self, target: Sequence[int]) -> int:
        if self._spec.task == "attention":
            return len(target) + 1
        return len(target) + sum(first == second for first, second in pairwise(target))
