"""A teacher's readings of the training lines, computed once and kept on disk."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
import numpy as np
import safetensors.numpy

from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.export.head import with_greedy_head
from edgeocr.export.source import Source
from edgeocr.files import write_atomically
from edgeocr.progress import say, track
from edgeocr.quantize.openvino import write_float
from edgeocr.reading.batching import Batcher, input_shapes
from edgeocr.runtimes.openvino import OpenVINOSession, has_bf16
from edgeocr.runtimes.session import Precision, SessionOptions
from edgeocr.text.decoded import Decoded, Outputs
from edgeocr.text.greedy import GreedyDecoder
from edgeocr.text.pieces import join
from edgeocr.training.taught import Choices, likeliest

LINES_PER_FILE = 2000
_CACHE_FORMAT = 1
_TRIAL_LINES = 100
_LEAST_BF16_AGREEMENT = 0.97

_Piece = tuple[Decoded, Choices | None]


class Lesson(NamedTuple):
    text: str
    confidence: float
    choices: Choices | None


class Teacher(ExitStack):
    """With `logits`, each lesson also has the teacher's likeliest classes at each step."""

    def __init__(self, source: Source, samples: Sequence[Line], cache: Path, logits: bool) -> None:
        super().__init__()
        self._source, self._samples, self._cache, self._logits = source, samples, cache, logits
        self._identity = (_CACHE_FORMAT, source.sha256(), source.spec, logits)

    def teach(self, lines: Sequence[Line], marks: Sequence[str], seconds: float) -> list[Lesson]:
        """Lessons for the first lines: all that are cached, and more while the time lasts.

        `marks` are the lines' fingerprints.
        """
        lessons: list[Lesson] = []
        deadline = time.monotonic() + seconds
        starts = range(0, len(lines), LINES_PER_FILE)
        for start in track(starts, "The teacher reads, in parts", len(starts)):
            part = slice(start, start + LINES_PER_FILE)
            key = hashlib.sha256(msgspec.json.encode((self._identity, marks[part]))).hexdigest()
            path = self._cache / f"{key[:24]}.safetensors"
            if not path.exists():
                if lessons and time.monotonic() > deadline:
                    say(f"The teacher had time for {start:,} of {len(lines):,} lines")
                    break
                write_atomically(path, _packed(self._read(self._batcher, lines[part])))
            lessons += _unpacked(path)
        return lessons

    @cached_property
    def _batcher(self) -> Batcher[_Piece]:
        """In bf16, which is up to twice as fast, where that reads as float32 does."""
        folder = Path(self.enter_context(TemporaryDirectory(prefix="edgeocr-")))
        graph = with_greedy_head(self._source.graph(self._samples), self._logits)
        path = folder / write_float(graph, folder).graph
        exact = self._open(path, "fp32")
        if not has_bf16():
            return exact
        quick, trial = self._open(path, "bf16"), self._samples[:_TRIAL_LINES]
        pairs = zip(self._read(exact, trial), self._read(quick, trial), strict=True)
        agreement = np.mean([first.text == second.text for first, second in pairs])
        return quick if agreement >= _LEAST_BF16_AGREEMENT else exact

    def _open(self, graph: Path, precision: Precision) -> Batcher[_Piece]:
        spec = self._source.spec
        greedy = GreedyDecoder(spec)

        def decode(outputs: Outputs, width: int) -> list[_Piece]:
            decoded = greedy(outputs, width)
            choices = likeliest(outputs["logits"]) if self._logits else [None] * len(decoded)
            return list(zip(decoded, choices, strict=True))

        session = OpenVINOSession(graph, SessionOptions(precision, input_shapes(spec)))
        return self.enter_context(Batcher(session, spec, decode))

    def _read(self, batcher: Batcher[_Piece], lines: Sequence[Line]) -> list[Lesson]:
        lessons = []
        for pieces, _, error in batcher.run(line.image for line in lines):
            if error:
                raise InputError(error)
            decoded = join([each for each, _ in pieces], batcher.spec)
            text = " ".join("".join(decoded.characters).split())
            lessons.append(Lesson(text, min(decoded.confidences, default=0.0), pieces[0][1]))
        return lessons


def _packed(lessons: Sequence[Lesson]) -> bytes:
    tensors = {"confidences": np.array([lesson.confidence for lesson in lessons])}
    if choices := [lesson.choices for lesson in lessons if lesson.choices is not None]:
        tensors |= {"choices": np.concatenate(choices), "ends": np.cumsum([*map(len, choices)])}
    texts = msgspec.json.encode([lesson.text for lesson in lessons]).decode()
    return safetensors.numpy.save(tensors, {"model-labelled": texts})


def _unpacked(path: Path) -> list[Lesson]:
    try:
        with safetensors.safe_open(path, "np") as file:
            texts = msgspec.json.decode(file.metadata()["model-labelled"])
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged: delete it, and the teacher reads again") from error
    choices: list[Choices | None] = [None] * len(texts)
    if "ends" in tensors:
        choices = [tensors["choices"][start:end] for start, end in pairwise([0, *tensors["ends"]])]
    return list(map(Lesson, texts, tensors["confidences"].tolist(), choices))
