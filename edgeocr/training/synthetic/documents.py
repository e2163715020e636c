"""Pages of any layout, for a model that finds text lines: prose, tables, receipts and clutter."""

from random import Random

import cv2
import numpy as np

from edgeocr.training.synthetic.corpus import Corpus
from edgeocr.training.synthetic.fonts import FontShelf
from edgeocr.training.synthetic.phrases import Phrasebook
from edgeocr.training.synthetic.sheet import SetLine, Sheet, set_line


class Document:
    """Each block of it is set from `top`, and gives the next one's."""

    def __init__(self, texts: Phrasebook | Corpus, shelf: FontShelf, rng: Random) -> None:
        self._texts, self._shelf, self._rng = texts, shelf, rng
        width = rng.choice((480, 640, 900, 1100))
        self.sheet = Sheet(np.zeros((round(width * rng.uniform(1, 1.6)), width), np.uint8))
        self._size, self._stretch = rng.uniform(10, 18), rng.uniform(0.7, 1.15)
        self._face = shelf.choose(self._text(), rng)
        self._left = rng.uniform(0.02, 0.1) * width
        self._right = width - self._left
        blocks = (self._prose, self._table, self._heading, self._rule, self._picture)
        top = rng.uniform(10, 80)
        while top < len(self.sheet.ink) - 40:
            if rng.random() < 0.15:
                self._face = shelf.choose(self._text(), rng)
            top = rng.choices(blocks, (3, 4, 2, 2, 1))[0](top) + self._size * rng.uniform(0.2, 2)

    def _text(self) -> str:
        return self._texts.line(self._rng.randrange(1 << 30), self._rng)

    def _line(self, room: float, size: float, fills: bool = False) -> SetLine | None:
        words = " ".join(self._text() for _ in range(12 if fills else 1)).split()
        fitting = max(1, round(room / (size * self._stretch * 5.5)))
        for count in range(min(len(words), fitting), 0, -1):
            line = set_line(" ".join(words[:count]), self._face, size, self._stretch, self._rng)
            if line is None or line.width <= room:
                return line
        return None

    def _prose(self, top: float) -> float:
        rng, size = self._rng, self._size
        columns = 2 if self._right > 700 and rng.random() < 0.4 else 1
        step, pitch = (self._right - self._left + 3 * size) / columns, size * rng.uniform(1.55, 2.3)
        rows = rng.randint(2, 7)
        for row in range(rows):
            for column in range(columns):
                if line := self._line(step - 3 * size, size, fills=True):
                    self.sheet.write([line], self._left + column * step, top + size + row * pitch)
        return top + rows * pitch

    def _table(self, top: float) -> float:
        rng, size = self._rng, self._size
        columns, rows, is_ruled = rng.randint(2, 5), rng.randint(1, 7), rng.random() < 0.3
        step = (self._right - self._left) / columns
        pitch = size * (rng.uniform(2.1, 3) if is_ruled else rng.uniform(1.55, 2.4))
        for row in range(rows):
            y = top + row * pitch
            for column in range(columns):
                x = self._left + column * step
                if is_ruled:
                    self.sheet.frame(x, y, x + step, y + pitch)
                if rng.random() < 0.85 and (line := self._line(step - 2.6 * size, size)):
                    left = (
                        x + step - line.width - size / 2 if column == columns - 1 else x + size / 2
                    )
                    self.sheet.write([line], left, y + (pitch + size) / 2)
        return top + rows * pitch

    def _heading(self, top: float) -> float:
        rng = self._rng
        size, room = self._size * rng.choice((1, rng.uniform(1, 2.8))), self._right - self._left
        if line := self._line(room, size):
            left = self._left + rng.choice((0, 0.5, rng.random())) * (room - line.width)
            self.sheet.write([line], left, top + 1.3 * size)
            if rng.random() < 0.15:  # Light on dark.
                bar = self.sheet.ink[
                    round(top) : round(top + 1.9 * size), round(self._left) - 6 : round(self._right)
                ]
                np.subtract(255, bar, out=bar)
        return top + 1.9 * size

    def _rule(self, top: float) -> float:
        rule = self.sheet.ink[round(top) + 3 : round(top) + self._rng.randint(4, 6)]
        period = self._rng.choice((1, self._rng.randint(4, 14)))
        rule[:, np.arange(rule.shape[1]) % period <= period // 2] = 255
        return top + 8

    def _picture(self, top: float) -> float:
        """A bar code, a matrix code or blots."""
        rng = self._rng
        noise = np.random.default_rng(rng.getrandbits(32))
        y, x = round(top), round(rng.uniform(self._left, self._right * 0.6))
        slot = self.sheet.ink[y : y + rng.randint(30, 160), x : x + rng.randint(60, 320)]
        height, width = slot.shape
        shape, method = rng.choice(
            (
                ((1, width // 2), cv2.INTER_NEAREST),
                ((height // 5, width // 5), cv2.INTER_NEAREST),
                ((rng.randint(2, 8), rng.randint(2, 8)), cv2.INTER_CUBIC),
            )
        )
        pattern = cv2.resize(noise.random(shape, np.float32), (width, height), interpolation=method)
        slot[:] = 255 * (pattern.clip(0, 1) if rng.random() < 0.3 else pattern > 0.5)
        return top + len(slot)
