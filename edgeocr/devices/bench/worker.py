"""The process under measurement. It holds one `Reader` and little else, like a user's program."""

import json
import random
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, cycle, repeat
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, cast

from edgeocr.data.images import load_image
from edgeocr.devices.bench.result import Stages
from edgeocr.devices.replies import reply, replying_with_failure
from edgeocr.devices.sysfs import text_in
from edgeocr.devices.throughput import array_colour
from edgeocr.errors import InputError
from edgeocr.reading.reader import Reader
from edgeocr.runtimes.session import Session
from edgeocr.text.preprocess import load_line

_FEWEST_SINGLE_LINES = 50


class Streamed(NamedTuple):
    lines: int
    seconds: float
    memory_mb: float | None
    peak_memory_mb: float | None


class _Stopwatch:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.seconds = 0.0

    def __call__(self, *arguments: object) -> Any:
        start = perf_counter()
        result = self._function(*arguments)
        self.seconds += perf_counter() - start
        return result


class Subject(Reader):
    def __init__(
        self, bundle: str, images: Sequence[str], threads: int | None, requests: int | None
    ) -> None:
        super().__init__(bundle, threads=threads, requests=requests)
        self._images = images
        self._singles = cycle(random.Random(0).sample(images, len(images)))
        self._passes_per_second = 0.0

    def first_pass(self) -> list[str]:
        """Run every shape that these lines can take, and give their texts."""
        widest = self.spec.widths[-1]
        widths = (load_line(image, self.spec).shape[1] for image in self._images)
        self.warm_up({self.spec.bucket(min(width, widest)) for width in widths})
        start = perf_counter()
        readings = list(self.read(self._images))
        self._passes_per_second = 1 / (perf_counter() - start)
        if error := next((reading.error for reading in readings if reading.error), None):
            raise InputError(error)
        return [reading.text for reading in readings]

    def stream(self, seconds: float) -> Streamed:
        """Whole passes, so that every bundle and round gets the same mix of widths."""
        passes, elapsed, start = 0, 0.0, perf_counter()
        while not passes or elapsed < 0.75 * seconds:
            more = max(1, round((seconds - elapsed) * self._passes_per_second))
            deque(self.read(chain.from_iterable(repeat(self._images, more))), maxlen=0)
            passes, elapsed = passes + more, perf_counter() - start
            self._passes_per_second = passes / elapsed
        return Streamed(passes * len(self._images), elapsed, _memory("VmRSS"), _memory("VmHWM"))

    def latencies(self, seconds: float) -> list[float]:
        milliseconds = []
        for image in self._one_by_one(seconds):
            start = perf_counter()
            self.read_one(image)
            milliseconds.append(1000 * (perf_counter() - start))
        return milliseconds

    def stages(self, seconds: float) -> Stages:
        images = self._one_by_one(seconds)
        load, read, colour = (
            _Stopwatch(load_image),
            _Stopwatch(self.read_one),
            array_colour(self.spec),
        )
        with self._stopwatches() as (network, decode):
            scale = 1000 / len([read(load(image, colour)) for image in images])
        return Stages(
            image_decoding=scale * load.seconds,
            preprocessing=scale * (read.seconds - network.seconds - decode.seconds),
            network=scale * network.seconds,
            text_decoding=scale * decode.seconds,
        )

    def _one_by_one(self, seconds: float) -> Iterator[str]:
        count, deadline = 0, perf_counter() + seconds
        while count < _FEWEST_SINGLE_LINES or perf_counter() < deadline:
            count += 1
            yield next(self._singles)

    @contextmanager
    def _stopwatches(self) -> Iterator[tuple[_Stopwatch, _Stopwatch]]:
        """Put in for a moment only, so that no other figure pays for them."""
        session, decoder = self._session, self._decoder
        network, decode = _Stopwatch(session), _Stopwatch(decoder)
        self._session, self._decoder = cast(Session, network), decode
        try:
            yield network, decode
        finally:
            self._session, self._decoder = session, decoder


def _memory(field: str) -> float | None:
    # getrusage will not do: a new process starts with its parent's peak.
    found = re.search(rf"^{field}:\s*(\d+) kB", text_in(Path("/proc/self/status")), re.MULTILINE)
    return int(found[1]) * 1024 / 1e6 if found else None


def main() -> None:
    """Each line of stdin is a JSON list: first `Subject`'s arguments, then a method and its own."""
    requests = map(json.loads, sys.stdin)
    with replying_with_failure():
        bundle, images, *options = next(requests)
        with Subject(bundle, images, *options) as subject:
            subject.read_one(images[0])
            reply((subject.machine, subject.runtime))
            for method, *arguments in requests:
                reply(getattr(subject, method)(*arguments))
