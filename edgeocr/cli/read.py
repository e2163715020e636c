"""`edgeocr read`."""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from edgeocr.cli.options import BundleName, PageBundle
from edgeocr.cli.output import Json, json_list
from edgeocr.errors import InputError

if TYPE_CHECKING:
    from edgeocr.reading.reader import PageReader, Reader

_Item = dict[str, Any]


def read(
    name: BundleName,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Images, or folders.")],
    pages: PageBundle = None,
    draw: Annotated[
        Path | None, Option(help="With --pages: a folder for pictures of what was read.")
    ] = None,
    characters: Annotated[
        bool, Option("--characters", help="With --json: each one's confidence and position.")
    ] = False,
    simulate: Annotated[bool, Option("--simulate", help="Run a Jetson bundle on the CPU.")] = False,
    threads: Annotated[int | None, Option(min=1, help="Default: one for each core.")] = None,
    as_json: Json = False,
) -> None:
    """Print the text of lines or pages: alone for one file, or else after each path and a tab."""
    from edgeocr.reading.reader import PageReader, Reader

    if (draw and not pages) or (characters and pages):
        raise InputError("--draw is for pages, and --characters for lines")
    if characters and not as_json:
        raise InputError("--characters needs --json")
    if draw and any(draw.resolve().is_relative_to(each.resolve()) for each in images):
        raise InputError(f"{draw} is among the images, so its pictures would be read as pages")
    options: dict[str, Any] = {"threads": threads, "simulate": simulate}
    if pages:
        with PageReader(name, pages, **options) as page_reader:
            _print(lambda paths: _pages(page_reader, paths, draw), images, as_json)
    else:
        with Reader(name, **options) as reader:
            _print(lambda paths: _lines(reader, paths, characters), images, as_json)


def _print(
    read: Callable[[Iterable[Path]], Iterator[_Item]], images: list[Path], as_json: bool
) -> None:
    from edgeocr.data.images import find_images

    names_paths = len(images) > 1 or images[0].is_dir()
    paths, to_read = tee(find_images(images))
    total = unreadable = 0
    with json_list(as_json) as emit:
        for path, item in zip(paths, read(to_read), strict=True):
            total += 1
            if error := item.pop("error"):
                unreadable += 1
                item["error"] = error
                print(f"error: {error}", file=sys.stderr)
            elif not as_json:
                rows = item["text"].split("\n")
                if fields := item.get("fields"):
                    rows = [f"{field}: {' '.join(text.split())}" for field, text in fields.items()]
                print(*(f"{path}\t{row}" if names_paths else row for row in rows), sep="\n")
            emit({"path": str(path)} | item)
    if not total:
        raise InputError(f"there is no image in {', '.join(map(str, images))}")
    if unreadable:
        raise Exit(InputError.exit_code)


def _lines(reader: "Reader", paths: Iterable[Path], characters: bool) -> Iterator[_Item]:
    for text, confidence, error, each in reader.read(paths, characters=characters):
        item: _Item = {"text": text, "confidence": confidence, "error": error}
        if each is not None:
            item["characters"] = [character._asdict() for character in each]
        yield item


def _pages(reader: "PageReader", paths: Iterable[Path], draw: Path | None) -> Iterator[_Item]:
    from edgeocr.pages.drawing import draw_lines, save_drawing

    paths, to_read = tee(paths)
    for path, page in zip(paths, reader.read(to_read), strict=True):
        item = page._asdict()
        item["lines"] = [
            {"box": box, "class": label, "text": text, "confidence": confidence}
            for box, label, text, confidence in page.lines
        ]
        if draw and not page.error:
            picture = draw_lines(path, (line[:3] for line in page.lines), reader.classes)
            item["drawing"] = str(save_drawing(picture, draw, Path(path).stem))
        yield item
