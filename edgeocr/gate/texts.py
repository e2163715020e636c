"""The gate's measure for text: word F1."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.gate.analysis import confusions
from edgeocr.gate.compare import Baseline, Breakdown, Change, Counts, Group
from edgeocr.gate.evaluate import ignores_case, remark_on_charset
from edgeocr.text.metrics import count_lines, word_f1
from edgeocr.text.spec import Spec

MIN_WORDS = 500
MIN_SOURCE_F1 = 30.0
_KINDS: dict[str, Callable[[str], bool]] = {
    "With digits": lambda text: any(map(str.isdigit, text)),
    "With accented letters": lambda text: any(each.isalpha() and each > "~" for each in text),
    "Over 20 characters": lambda text: len(text) > 20,
}


def require_words(words: int) -> None:
    if words < MIN_WORDS:
        raise InputError(
            f"the gate has {words:,} words and needs {MIN_WORDS} to tell a loss from luck. "
            "Give more lines: those used to calibrate or tune do not count."
        )


class TextBaseline(Baseline[str]):
    def __init__(
        self, lines: Sequence[Line], readings: Sequence[str], spec: Spec, ignore_case: bool | None
    ) -> None:
        self._spec = spec
        self.ignore_case = ignores_case(lines, ignore_case)
        self.metric = "agreement" if any(line.text is None for line in lines) else "f1"
        self._references = [
            reading if line.text is None else line.text
            for line, reading in zip(lines, readings, strict=True)
        ]
        super().__init__(lines, readings)
        self.words = int(self._counts[:, 2].sum())

    def require_evidence(self) -> None:
        require_words(self.words)
        labelled = [index for index, line in enumerate(self.lines) if line.text is not None]
        if labelled and (f1 := word_f1(self._counts[labelled].sum(0))) < MIN_SOURCE_F1:
            remark_on_charset(self.lines, self._spec, self.ignore_case)
            label, text = self._references[labelled[0]][:80], self.outputs[labelled[0]][:80]
            raise InputError(
                f"the source model barely reads these lines (F1 {f1:.1f}; "
                f"{label!r} came out as {text!r}), so a gate would prove nothing. "
                "Check its charset and preprocessing, and that the labels match the images."
            )

    def blanks(self) -> list[str]:
        return [""] * len(self.lines)

    def break_down(self, outputs: Sequence[str]) -> Breakdown:
        both, groups = np.stack([self._counts, self._count(outputs)], axis=1), []
        for name, belongs in _KINDS.items():
            if len(rows := both[[*map(belongs, self._references)]]):
                groups.append(Group(name, len(rows), *word_f1(rows.sum(0)).tolist()))
        return Breakdown(tuple(groups), tuple(confusions(outputs, self.outputs, self.ignore_case)))

    def _count(self, outputs: Sequence[str]) -> Counts:
        return count_lines(outputs, self._references, self.ignore_case)[:, :3]

    def _score(self, totals: NDArray[Any]) -> NDArray[np.float64]:
        return word_f1(totals)

    def _changes(self, outputs: Sequence[str], counts: Counts) -> list[Change]:
        lost = (self._counts[:, 0] - counts[:, 0]).tolist()
        rows = zip(self.lines, self.outputs, outputs, lost, strict=True)
        return [
            Change(line.name, line.text, before, after, words)
            for line, before, after, words in rows
            if before != after
        ]
