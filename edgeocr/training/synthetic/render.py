"""Filling a folder with rendered lines and their labels."""

import multiprocessing
import shutil
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import cv2

from edgeocr.errors import InputError
from edgeocr.files import write_atomically
from edgeocr.progress import track
from edgeocr.training.synthetic.corpus import Corpus
from edgeocr.training.synthetic.fonts import (
    FontShelf,
)
from edgeocr.training.synthetic.materials import Rendered, materials
from edgeocr.training.synthetic.phrases import Phrasebook
from edgeocr.training.synthetic.typeset import typeset
from edgeocr.training.synthetic.wear import worn_jpeg

LINES_PER_PAGE = 100
MAX_LINES = 10_000_000
_FONTS_TRIED_PER_LINE = 100


@dataclass(frozen=True)
class _Job:
    out: Path
    count: int
    seed: int
    texts: Phrasebook | Corpus
    shelf: FontShelf

    def folder(self, page: int) -> Path:
        return self.out / f"{page:05}"

    def line(self, index: int) -> tuple[str, bytes]:
        # A generator of its own makes a line the same whichever process renders it.
        rng = Random(f"{self.seed}/{index}")
        text = self.texts.line(index, rng)
        for _ in range(_FONTS_TRIED_PER_LINE):
            ink = typeset(text, self.shelf.choose(text, rng), rng)
            if ink is not None:
                return text, worn_jpeg(ink, text, rng)
        raise InputError(f"no font draws all of {text!r}. Name one that does with --fonts.")

    def write_page(self, page: int) -> str:
        """Writes the page's images and returns their rows of the label file."""
        folder, first, rows = self.folder(page), page * LINES_PER_PAGE, []
        for index in range(first, min(first + LINES_PER_PAGE, self.count)):
            text, image = self.line(index)
            name = f"{index - first:02}.jpg"
            (folder / name).write_bytes(image)
            rows.append(f"{folder.name}/{name}\t{text}\n")
        return "".join(rows)


_worker_job: _Job


def _start_worker(job: _Job) -> None:
    global _worker_job
    _worker_job = job
    cv2.setNumThreads(1)


def _write_worker_page(page: int) -> str:
    return _worker_job.write_page(page)


def _written_pages(job: _Job, pages: range, workers: int) -> Generator[str, None, None]:
    if workers == 1:
        yield from map(job.write_page, pages)
        return
    # Forking is unsafe once OpenCV or torch has started threads.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, _start_worker, (job,)) as pool:
        yield from pool.map(_write_worker_page, pages)


def _write(job: _Job, workers: int) -> Path:
    pages = range(-(-job.count // LINES_PER_PAGE))
    labels = job.out / "labels.txt"
    made = []
    try:
        for page in pages:
            job.folder(page).mkdir(parents=True)
            made.append(job.folder(page))
        with closing(_written_pages(job, pages, min(workers, len(pages)))) as written:
            rows = "".join(track(written, "Rendering pages of 100 lines", len(pages)))
        write_atomically(labels, rows.encode())
    except BaseException:
        # Left behind, the images would pass for a set without labels.
        for folder in made:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    return labels


def render_lines(
    out: Path,
    count: int,
    *,
    seed: int = 0,
    language: str = "english",
    corpus: Path | None = None,
    fonts: Sequence[Path] | None = None,
    workers: int = 1,
) -> Rendered:
    """Write `count` line images and then `labels.txt` into `out`, which must be new or empty."""
    if not 1 <= count <= MAX_LINES:
        raise InputError(f"the count must be from 1 to {MAX_LINES:,}, not {count:,}")
    if workers < 1:
        raise InputError(f"there must be at least 1 worker, not {workers}")
    try:
        texts, shelf, rendered = materials(out, count, seed, language, corpus, fonts)
        return replace(rendered, labels=_write(_Job(out, count, seed, texts, shelf), workers))
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from error
