"""Filled-in forms of one fixed layout: printed keys, and values that differ on each."""

from random import Random
from typing import NamedTuple

import numpy as np

from edgeocr.errors import InputError
from edgeocr.training.synthetic.fonts import FontShelf
from edgeocr.training.synthetic.phrases import Phrasebook, ValueKind
from edgeocr.training.synthetic.sheet import SetLine, Sheet, set_line

_WIDTH, _HEIGHT, _EDGE = 1040, 1200, 50
_KEY_SIZE, _PITCH = 19, 38
_TRIES = 200
# Each field's name, kind of value and lines.
_FIELDS: tuple[tuple[str, ValueKind, int], ...] = (
    ("sender", "name", 1),
    ("recipient", "name", 1),
    ("address", "address", 2),
    ("city", "word", 1),
    ("phone", "phone", 1),
    ("date", "date", 1),
    ("reference", "reference", 1),
    ("amount", "price", 1),
    ("contents", "words", 2),
)


class _Slot(NamedTuple):
    name: str
    kind: ValueKind
    lines: int
    left: float
    right: float
    baseline: float


class Form:
    """The blank form follows from `layout` alone."""

    def __init__(self, layout: int, texts: Phrasebook, shelf: FontShelf) -> None:
        self._texts, self._shelf = texts, shelf
        rng = Random(f"layout/{layout}")
        self._blank = sheet = Sheet(np.zeros((_HEIGHT, _WIDTH), np.uint8))
        self._slots: list[_Slot] = []
        face, is_boxed = shelf.choose("Parcel:", rng), rng.random() < 0.5
        fields, top = rng.sample(_FIELDS, len(_FIELDS)), float(_EDGE)
        while fields:
            shares_row = all(each[2] == 1 for each in fields[:2]) and rng.random() < 0.7
            row = [fields.pop(0) for _ in fields[: 1 + shares_row]]
            step, height = (_WIDTH - 2 * _EDGE) / len(row), row[0][2] * _PITCH + 34
            for column, (name, kind, lines) in enumerate(row):
                left, baseline = _EDGE + column * step, top + 46
                key = set_line(f"{name.title()}:", face, _KEY_SIZE, 0.85, rng)
                if key is None:
                    raise InputError(
                        f"{face.family} cannot print a form's keys: give other --fonts"
                    )
                sheet.write([key], left + 14, baseline, label=f"{name}_key")
                slot = _Slot(name, kind, lines, left + key.width + 44, left + step - 16, baseline)
                self._slots.append(slot)
                if is_boxed:
                    sheet.frame(left, top, left + step, top + height)
                else:
                    rule = baseline + (lines - 1) * _PITCH + 16
                    sheet.frame(slot.left - 8, rule, slot.right, rule)
            top += height + rng.uniform(4, 16)
        sheet.ink = sheet.ink[: round(top) + _EDGE]
        sheet.frame(_EDGE / 2, _EDGE / 2, _WIDTH - _EDGE / 2, top + _EDGE / 2, 3)

    def filled(self, rng: Random) -> Sheet:
        sheet = Sheet(self._blank.ink.copy(), [*self._blank.regions])
        for slot in self._slots:
            if rng.random() < 0.95:
                lines = self._value(slot, rng)
                spare = slot.right - slot.left - max(line.width for line in lines)
                left, baseline = (
                    slot.left + rng.uniform(0, min(spare, 40)),
                    slot.baseline + rng.uniform(-4, 3),
                )
                sheet.write(lines, left, baseline, _PITCH, f"{slot.name}_value")
        return sheet

    def _value(self, slot: _Slot, rng: Random) -> list[SetLine]:
        for _ in range(_TRIES):
            texts = [self._texts.value(slot.kind, rng) for _ in range(rng.randint(1, slot.lines))]
            face, size = self._shelf.choose("".join(texts), rng), rng.uniform(17, 22)
            lines = [set_line(text, face, size, 0.9, rng) for text in texts]
            fitting = [line for line in lines if line and line.width < slot.right - slot.left]
            if len(fitting) == len(lines):
                return fitting
        raise InputError(f"no font fits a value in the field {slot.name}: give other --fonts")
