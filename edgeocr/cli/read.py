"""`edgeocr read`."""

import sys
from itertools import tee
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from edgeocr.cli.options import BundleName
from edgeocr.cli.output import Json, json_list
from edgeocr.errors import InputError


def read(
    name: BundleName,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Line images, or folders.")],
    characters: Annotated[
        bool, Option("--characters", help="With --json: each one's confidence and position.")
    ] = False,
    simulate: Annotated[bool, Option("--simulate", help="Run a Jetson bundle on the CPU.")] = False,
    threads: Annotated[int | None, Option(min=1, help="Default: one for each core.")] = None,
    as_json: Json = False,
) -> None:
    """Print the text of line images: alone for one file, or else after each path and a tab."""
    from edgeocr.data.images import find_images
    from edgeocr.reading.reader import Reader

    names_paths = len(images) > 1 or images[0].is_dir()
    paths, to_read = tee(find_images(images))
    total = unreadable = 0
    with Reader(name, threads=threads, simulate=simulate) as reader, json_list(as_json) as emit:
        for path, reading in zip(paths, reader.read(to_read, characters=characters), strict=True):
            total += 1
            item = {"path": str(path), "text": reading.text, "confidence": reading.confidence}
            if reading.error:
                unreadable += 1
                item["error"] = reading.error
                print(f"error: {reading.error}", file=sys.stderr)
            elif not as_json:
                print(f"{path}\t{reading.text}" if names_paths else reading.text)
            if reading.characters is not None:
                item["characters"] = [each._asdict() for each in reading.characters]
            emit(item)
    if not total:
        raise InputError(f"there is no image in {', '.join(map(str, images))}")
    if unreadable:
        raise Exit(InputError.exit_code)
