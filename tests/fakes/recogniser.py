"""A pretend recogniser whose lines are bar codes: each 4 columns' grey level is a class index."""

import threading

import numpy as np

from edgeocr.reading.pipeline import Pipeline
from edgeocr.runtimes.session import RuntimeInfo
from edgeocr.text.greedy import GreedyDecoder
from edgeocr.text.spec import Spec

SPEC = Spec(charset=tuple("abcdefgh "), padding="black", widths=(32, 64, 128, 256))


def bars(text):
    ids = [index for character in text for index in (SPEC.classes.index(character), 0)] or [0]
    return np.tile(np.repeat(np.array(ids, np.uint8), 4), (SPEC.height, 1))


class BarSession:
    info = RuntimeInfo("fake", "1", "CPU", "fp32", 2, 2)

    def __init__(self, confidence=1.0):
        self.shapes = set()
        self.closed = False
        self._confidence = confidence
        self._lock = threading.Lock()

    def __call__(self, batch):
        with self._lock:
            self.shapes.add(batch.shape)
        ids = batch[:, 0, ::4, 0].astype(np.int32) % len(SPEC.classes)
        return {"ids": ids, "confidences": np.full(ids.shape, self._confidence, np.float32)}

    def close(self):
        self.closed = True


def bar_pipeline(session=None):
    return Pipeline(session or BarSession(), SPEC, GreedyDecoder(SPEC))
