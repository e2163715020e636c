"""Images in, text out: batches of equal width, run on every core while more are prepared."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from types import TracebackType
from typing import NamedTuple, TypeVar

import numpy as np

from edgeocr.data.images import ImageSource, Pixels
from edgeocr.errors import GateError, InputError
from edgeocr.runtimes.session import RuntimeInfo, Session, Shape
from edgeocr.text.decoded import Decoded, Decoder
from edgeocr.text.pieces import cut, join
from edgeocr.text.preprocess import load_line, stack
from edgeocr.text.spec import Spec

# A change of shape costs OpenVINO up to a millisecond, which only a large batch hides.
PIXELS_PER_BATCH = 32 * 8192
# Few, because OpenVINO spends about 20 ms and 2 MB on each shape, on each core.
BATCH_SIZES = (24, 6, 1)
DEFAULT_LOOKAHEAD = 1024

AnyPipeline = TypeVar("AnyPipeline", bound="Pipeline")


class Character(NamedTuple):
    text: str
    confidence: float
    position: float
    """Its centre, from 0 at the image's left edge to 1 at the right."""


class Reading(NamedTuple):
    text: str
    confidence: float
    """The probability of the least certain character; 0 when there is none."""
    error: str | None = None
    """Why the image could not be read. The text is then empty."""
    characters: tuple[Character, ...] | None = None


def batch_sizes(width: int, spec: Spec) -> list[int]:
    """The only batch sizes for this width, largest first."""
    fitting = [size for size in BATCH_SIZES if size * width * spec.height <= PIXELS_PER_BATCH]
    return fitting or [1]


def input_shapes(spec: Spec) -> list[Shape]:
    """Every shape a pipeline sends to its graph."""
    return [
        (size, spec.height, width, spec.channels)
        for width in spec.widths
        for size in reversed(batch_sizes(width, spec))
    ]


@dataclass(slots=True)
class _Batch:
    width: int
    opened_at: int
    pieces: list[Pixels] = field(default_factory=list)
    running: Future[list[Decoded]] | None = None


class _Line(NamedTuple):
    width: int
    places: list[tuple[_Batch, int]]
    error: str | None = None


class Pipeline:
    """Reads lines with an open session, which it then owns. Threads may share one."""

    def __init__(self, session: Session, spec: Spec, decoder: Decoder) -> None:
        self.spec = spec
        self.runtime: RuntimeInfo = session.info
        self._session = session
        self._decoder = decoder
        self._batch_sizes = {width: batch_sizes(width, spec) for width in spec.widths}
        self._workers = ThreadPoolExecutor(session.info.requests, "edgeocr")
        self._closed = False

    def read(
        self,
        images: Iterable[ImageSource],
        *,
        characters: bool = False,
        bgr: bool = False,
        lookahead: int = DEFAULT_LOOKAHEAD,
    ) -> Iterator[Reading]:
        """Yield a reading for each image, in order.

        At most `lookahead` images are taken ahead of the last reading given; use 1 for a live
        source. `characters` adds each character's confidence and position. `bgr` says that
        colour arrays are in OpenCV's order.
        """
        is_one_array = isinstance(images, np.ndarray) and (
            images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4)
        )
        if is_one_array or isinstance(images, str | bytes) or not isinstance(images, Iterable):
            raise InputError("read() takes several images; for one, call read_one()")
        self._check_open()
        return self._stream(map(_as_rgb, images) if bgr else images, characters, lookahead)

    def read_one(
        self, image: ImageSource, *, characters: bool = False, bgr: bool = False
    ) -> Reading:
        """Read one image. Raises InputError if it cannot be opened."""
        self._check_open()
        line = load_line(_as_rgb(image) if bgr else image, self.spec)
        pieces = [
            self._run(_Batch(self.spec.bucket(piece.shape[1]), 0, [piece]))[0]
            for piece in cut(line, self.spec)
        ]
        return self._reading(pieces, line.shape[1], characters)

    def warm_up(self, widths: Collection[int] | None = None) -> None:
        """Meet every shape now, or those of these widths, so that speed and memory start level."""
        self._check_open()
        requests = self.runtime.requests
        # Each of OpenVINO's streams compiles a shape for itself, so all must be busy at once.
        for shape in input_shapes(self.spec):
            if widths is None or shape[2] in widths:
                batches = [np.zeros(shape, np.uint8)] * (2 * requests)
                deque(self._workers.map(self._session, batches), maxlen=0)

    def close(self) -> None:
        self._closed = True
        self._workers.shutdown(cancel_futures=True)
        self._session.close()

    def __enter__(self: AnyPipeline) -> AnyPipeline:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()

    def _check_open(self) -> None:
        if self._closed:
            raise InputError("this reader is closed")

    def _stream(
        self, images: Iterable[ImageSource], characters: bool, lookahead: int
    ) -> Iterator[Reading]:
        waiting: deque[_Line] = deque()
        filling: dict[int, _Batch] = {}
        # A batch that is slow to fill starts well before its oldest line is due, so that the
        # workers still have a queue while this thread waits for that line.
        patience = lookahead * 3 // 4
        for index, image in enumerate(images):
            waiting.append(self._enqueue(image, index, filling))
            while (
                filling and (oldest := next(iter(filling.values()))).opened_at <= index - patience
            ):
                self._start(filling.pop(oldest.width))
            if len(waiting) >= lookahead:
                yield self._finish(waiting.popleft(), characters)
        for batch in filling.values():
            self._start(batch)
        while waiting:
            yield self._finish(waiting.popleft(), characters)

    def _enqueue(self, image: ImageSource, index: int, filling: dict[int, _Batch]) -> _Line:
        try:
            line = load_line(image, self.spec)
        except InputError as error:
            return _Line(0, [], str(error))
        places = []
        for piece in cut(line, self.spec):
            width = self.spec.bucket(piece.shape[1])
            batch = filling.get(width) or filling.setdefault(width, _Batch(width, index))
            places.append((batch, len(batch.pieces)))
            batch.pieces.append(piece)
            if len(batch.pieces) == self._batch_sizes[width][0]:
                self._start(filling.pop(width))
        return _Line(line.shape[1], places)

    def _start(self, batch: _Batch) -> None:
        batch.running = self._workers.submit(self._run, batch)

    def _run(self, batch: _Batch) -> list[Decoded]:
        pixels = stack(batch.pieces, batch.width, self.spec)
        batch.pieces.clear()
        decoded: list[Decoded] = []
        while remaining := len(pixels) - len(decoded):
            size = next(size for size in self._batch_sizes[batch.width] if size <= remaining)
            outputs = self._session(pixels[len(decoded) : len(decoded) + size])
            for name, values in outputs.items():
                if values.dtype.kind == "f" and not np.isfinite(values).all():
                    raise GateError(f"the network's {name} hold NaN or infinity")
            decoded += self._decoder(outputs, batch.width)
        return decoded

    def _finish(self, line: _Line, characters: bool) -> Reading:
        if line.error:
            return Reading("", 0.0, line.error)
        pieces = [batch.running.result()[row] for batch, row in line.places if batch.running]
        return self._reading(pieces, line.width, characters)

    def _reading(self, pieces: list[Decoded], width: int, characters: bool) -> Reading:
        decoded = pieces[0] if len(pieces) == 1 else join(pieces, self.spec)
        text = "".join(decoded.characters).strip()
        if len(text) != len(decoded.characters):
            decoded = _without_outer_spaces(decoded)
        confidence = min(decoded.confidences, default=0.0)
        if not characters:
            return Reading(text, confidence)
        span = self.spec.bucket(width) if self._stretches(width) else width
        each = tuple(
            Character(character, certainty, min(position / span, 1.0))
            for character, certainty, position in zip(*decoded, strict=True)
        )
        return Reading(text, confidence, None, each)

    def _stretches(self, width: int) -> bool:
        return self.spec.padding == "stretch" and width <= self.spec.widths[-1]


def _as_rgb(image: ImageSource) -> ImageSource:
    if isinstance(image, np.ndarray) and image.ndim == 3 and image.shape[2] in (3, 4):
        return image[..., [2, 1, 0, 3][: image.shape[2]]]
    return image


def _without_outer_spaces(decoded: Decoded) -> Decoded:
    printed = [index for index, character in enumerate(decoded.characters) if character.strip()]
    kept = slice(printed[0], printed[-1] + 1) if printed else slice(0)
    return Decoded(decoded.characters[kept], decoded.confidences[kept], decoded.positions[kept])
