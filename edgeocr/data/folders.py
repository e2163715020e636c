"""Finding files in folders, in the order a person would list them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from edgeocr.errors import InputError

# The last two cannot be decoded. They are listed so that they are reported, not passed over.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".jp2", ".heic", ".avif"),
)
# A bundle or a saved calibration set, and a report: edgeocr's own output is never a user's data.
_OWN_FOLDERS = ({"manifest.json", "check-0.png"}, {"calibration.json", "calibration-0000.png"})
_OWN_FILES = (".report.json", ".failed.json")
_NUMBER = re.compile(r"([0-9]+)")


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def find_images(paths: Iterable[str | os.PathLike[str]]) -> Iterator[Path]:
    """The images under each folder. Any other path is kept, for the caller to read or report."""
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on some bad names)
            yield from map(Path, filter(is_image_name, walk(os.fspath(path))))
        else:
            yield Path(path)


def walk(folder: str, _ancestors: tuple[str, ...] = ()) -> Iterator[str]:
    """Every file that is not hidden, with 2 before 10. Links are followed, but not in circles."""
    real = os.path.realpath(folder)
    if real in _ancestors:
        return
    try:
        with os.scandir(folder) as listing:
            entries = [(e.name, e.is_dir()) for e in listing if not e.name.startswith(".")]
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error
    if _ancestors and any(own.issubset(name for name, _ in entries) for own in _OWN_FOLDERS):
        return
    prefix = prefix_of(folder)
    for name, is_folder in sorted(entries, key=lambda entry: _natural_order(entry[0])):
        if is_folder:
            yield from walk(prefix + name, (*_ancestors, real))
        elif not name.endswith(_OWN_FILES):
            yield prefix + name


def prefix_of(folder: str | Path) -> str:
    """What to put before a name in the folder: a Path for each of many files is slow."""
    return str(Path(folder) / "x")[:-1]


def _natural_order(name: str) -> tuple[list[str | int], str]:
    stem, dot, _ = name.casefold().rpartition(".")
    parts = _NUMBER.split(stem if dot else name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
