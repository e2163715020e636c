"""Images through a network: batches of equal width, run on every core while more are prepared."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any, Generic, TypeVar

import numpy as np

from edgeocr.data.images import ImageSource, Pixels
from edgeocr.errors import GateError, InputError
from edgeocr.runtimes.session import RuntimeInfo, Session, Shape
from edgeocr.text.decoded import Outputs
from edgeocr.text.pieces import cut
from edgeocr.text.preprocess import load_line, stack
from edgeocr.text.spec import Spec

# A change of shape costs OpenVINO up to a millisecond, which only a large batch hides.
PIXELS_PER_BATCH = 32 * 8192
# Few, because OpenVINO spends about 20 ms and 2 MB on each shape, on each core.
BATCH_SIZES = (24, 6, 1)
DEFAULT_LOOKAHEAD = 1024

Piece = TypeVar("Piece")
AnyBatcher = TypeVar("AnyBatcher", bound="Batcher[Any]")


def batch_sizes(width: int, spec: Spec) -> list[int]:
    """The only batch sizes for this width, largest first."""
    fitting = [size for size in BATCH_SIZES if size * width * spec.height <= PIXELS_PER_BATCH]
    return fitting or [1]


def input_shapes(spec: Spec) -> list[Shape]:
    """Every shape a batcher sends to its graph."""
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
    running: Future[list[Any]] | None = None


_Queued = tuple[list[tuple[_Batch, int]], int, str | None]


class Batcher(Generic[Piece]):
    """Runs an open session, which it then owns. Threads may share one.

    `decoder` makes one `Piece` of each row of a batch's outputs.
    """

    def __init__(
        self, session: Session, spec: Spec, decoder: Callable[[Outputs, int], list[Piece]]
    ) -> None:
        self.spec = spec
        self.runtime: RuntimeInfo = session.info
        self._session = session
        self._decoder = decoder
        self._batch_sizes = {width: batch_sizes(width, spec) for width in spec.widths}
        self._workers = ThreadPoolExecutor(session.info.requests, "edgeocr")
        self._closed = False

    def run(
        self, images: Iterable[ImageSource], bgr: bool = False, lookahead: int = DEFAULT_LOOKAHEAD
    ) -> Iterator[tuple[list[Piece], int, str | None]]:
        """For each image in order: its pieces, its scaled width, and why it could not be opened."""
        require_several(images)
        self._check_open()
        return self._stream(map(as_rgb, images) if bgr else images, lookahead)

    def run_one(self, image: ImageSource, bgr: bool = False) -> tuple[list[Piece], int]:
        self._check_open()
        spec = self.spec
        line = load_line(as_rgb(image) if bgr else image, spec)
        pieces = [self._run([each], spec.bucket(each.shape[1]))[0] for each in cut(line, spec)]
        return pieces, line.shape[1]

    def warm_up(self, widths: Collection[int] | None = None) -> None:
        """Meet every shape now, or those of these widths, so that speed and memory start level."""
        self._check_open()
        requests = self.runtime.requests
        # Each of OpenVINO's requests compiles a shape for itself, so all must be busy at once.
        for shape in input_shapes(self.spec):
            if widths is None or shape[2] in widths:
                batches = [np.zeros(shape, np.uint8)] * (2 * requests)
                deque(self._workers.map(self._session, batches), maxlen=0)

    def close(self) -> None:
        self._closed = True
        self._workers.shutdown(cancel_futures=True)
        self._session.close()

    def __enter__(self: AnyBatcher) -> AnyBatcher:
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
        self, images: Iterable[ImageSource], lookahead: int
    ) -> Iterator[tuple[list[Piece], int, str | None]]:
        waiting: deque[_Queued] = deque()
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
                yield self._finish(*waiting.popleft())
        for batch in filling.values():
            self._start(batch)
        while waiting:
            yield self._finish(*waiting.popleft())

    def _enqueue(self, image: ImageSource, index: int, filling: dict[int, _Batch]) -> _Queued:
        try:
            line = load_line(image, self.spec)
        except InputError as error:
            return [], 0, str(error)
        places = []
        for piece in cut(line, self.spec):
            width = self.spec.bucket(piece.shape[1])
            batch = filling.get(width) or filling.setdefault(width, _Batch(width, index))
            places.append((batch, len(batch.pieces)))
            batch.pieces.append(piece)
            if len(batch.pieces) == self._batch_sizes[width][0]:
                self._start(filling.pop(width))
        return places, line.shape[1], None

    def _start(self, batch: _Batch) -> None:
        self._check_open()
        batch.running = self._workers.submit(self._run, batch.pieces, batch.width)
        batch.pieces = []

    def _run(self, pieces: list[Pixels], width: int) -> list[Piece]:
        pixels = stack(pieces, width, self.spec)
        decoded: list[Piece] = []
        while remaining := len(pixels) - len(decoded):
            size = next(size for size in self._batch_sizes[width] if size <= remaining)
            outputs = self._session(pixels[len(decoded) : len(decoded) + size])
            for name, values in outputs.items():
                if values.dtype.kind == "f" and not np.isfinite(values).all():
                    raise GateError(f"the network's {name} hold NaN or infinity")
            decoded += self._decoder(outputs, width)
        return decoded

    def _finish(
        self, places: list[tuple[_Batch, int]], width: int, error: str | None
    ) -> tuple[list[Piece], int, str | None]:
        return [batch.running.result()[row] for batch, row in places if batch.running], width, error


def require_several(images: object) -> None:
    is_one_array = isinstance(images, np.ndarray) and (
        images.ndim < 3 or (images.ndim == 3 and images.shape[2] <= 4)
    )
    if is_one_array or isinstance(images, str | bytes) or not isinstance(images, Iterable):
        raise InputError("read() takes several images; for one, call read_one()")


def as_rgb(image: ImageSource) -> ImageSource:
    if isinstance(image, np.ndarray) and image.ndim == 3 and image.shape[2] in (3, 4):
        return image[..., [2, 1, 0, 3][: image.shape[2]]]
    return image
