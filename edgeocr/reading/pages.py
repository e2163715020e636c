"""Page images in, text out: a segmenter finds the regions, and a line pipeline reads them."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import cv2

from edgeocr.data.images import ImageSource, Pixels, load_image
from edgeocr.errors import InputError
from edgeocr.pages.boxes import Box
from edgeocr.pages.fields import fields_of
from edgeocr.pages.order import rows_of
from edgeocr.pages.splitting import split_lines
from edgeocr.pages.zooming import boxes_on
from edgeocr.reading.batching import as_rgb, require_several
from edgeocr.reading.pipeline import Pipeline
from edgeocr.reading.segmenter import Segmenter
from edgeocr.text.preprocess import check_page_shape

# A4 at 400 dpi. A larger photo is halved as soon as it is decoded, so that few are held at once.
MOST_PIXELS_KEPT = 16_000_000
_MOST_PAGES_AT_ONCE = 4

AnyPagePipeline = TypeVar("AnyPagePipeline", bound="PagePipeline")


class PageLine(NamedTuple):
    box: tuple[tuple[int, int], ...]
    """Four corners in the upright image, as x and y, clockwise from the top left of the text."""
    label: str
    """The class of its region."""
    text: str
    confidence: float


class PageReading(NamedTuple):
    text: str
    """In reading order, with a line break after each row."""
    confidence: float
    """The mean of its lines'; 0 when there is none."""
    lines: tuple[PageLine, ...]
    fields: dict[str, str]
    """By name, for a model whose classes are a form's fields."""
    error: str | None = None


class PagePipeline:
    """It owns its two parts. Threads may share one."""

    def __init__(self, segmenter: Segmenter, lines: Pipeline) -> None:
        self._segmenter, self._lines = segmenter, lines
        self.spec = lines.spec
        self.classes = segmenter.spec.charset
        self._is_grey = segmenter.spec.colour == lines.spec.colour == "grey"

    def read(self, images: Iterable[ImageSource], *, bgr: bool = False) -> Iterator[PageReading]:
        """Yield a reading for each page, in order."""
        require_several(images)
        return self._stream(map(as_rgb, images) if bgr else images)

    def read_one(self, image: ImageSource, *, bgr: bool = False) -> PageReading:
        """Read one page. Raises InputError if it cannot be opened."""
        return self._read(*self._load(as_rgb(image) if bgr else image))

    def close(self) -> None:
        self._segmenter.close()
        self._lines.close()

    def __enter__(self: AnyPagePipeline) -> AnyPagePipeline:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _stream(self, images: Iterable[ImageSource]) -> Iterator[PageReading]:
        at_once = min(self._segmenter.runtime.requests, _MOST_PAGES_AT_ONCE)
        waiting: deque[Future[PageReading]] = deque()
        with ThreadPoolExecutor(at_once, "edgeocr-pages") as workers:
            for image in images:
                try:
                    waiting.append(workers.submit(self._read, *self._load(image)))
                except InputError as error:
                    waiting.append(workers.submit(PageReading, "", 0.0, (), {}, str(error)))
                if len(waiting) > at_once + 1:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    def _load(self, image: ImageSource) -> tuple[Pixels, float]:
        """The page, and how many of the image's pixels one of its own spans."""
        page = load_image(image, "grey" if self._is_grey else "rgb")
        check_page_shape(image, page)
        factor = math.ceil(math.sqrt(page.shape[0] * page.shape[1] / MOST_PIXELS_KEPT))
        if factor > 1:
            page = cv2.resize(page, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA)  # type: ignore[assignment]
        return page, factor

    def _read(self, page: Pixels, scale: float) -> PageReading:
        spec = self._segmenter.spec
        regions = boxes_on(page, spec, lambda image: self._segmenter.read_one(image).cells)
        cut = [
            [(box, box.cut_from(page))] if spec.layout.holds_lines else split_lines(page, box)
            for box in regions
        ]
        readings = self._lines.read([image for lines in cut for _, image in lines])
        read = [
            [
                PageLine(_corners(box, page, scale), box.label, reading.text, reading.confidence)
                for (box, _), reading in zip(lines, readings, strict=False)
                if reading.text
            ]
            for lines in cut
        ]
        texts = ["\n".join(line.text for line in lines) for lines in read]
        rows = rows_of(regions)
        order = [index for row in rows for index in row]
        lines = tuple(line for index in order for line in read[index])
        row_texts = (" ".join(filter(None, (texts[index] for index in row))) for row in rows)
        return PageReading(
            "\n".join(filter(None, row_texts)),
            sum(line.confidence for line in lines) / max(len(lines), 1),
            lines,
            fields_of([(regions[index], texts[index]) for index in order], spec.charset),
        )


def _corners(box: Box, page: Pixels, scale: float) -> tuple[tuple[int, int], ...]:
    height, width = page.shape[:2]
    return tuple(
        (round(scale * min(max(x, 0), width)), round(scale * min(max(y, 0), height)))
        for x, y in box.corners()
    )
