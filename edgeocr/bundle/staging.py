"""Building a bundle out of sight, and putting it in place only when it is whole."""

import glob
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edgeocr.bundle.folder import Bundle
from edgeocr.bundle.manifest import MANIFEST
from edgeocr.errors import InputError
from edgeocr.files import temporary_sibling

_ABANDONED_AFTER_SECONDS = 24 * 3600


def check_replaceable(out: Path) -> None:
    """Refuse a path that holds anything edgeocr did not write."""
    if not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"{out} is a file, and a bundle is a folder: choose another --out")
    if out == Path.cwd() or os.path.ismount(out):
        raise InputError(f"{out} cannot be replaced as a whole: give --out a folder inside it")
    foreign = {path.name for path in out.iterdir()}
    if MANIFEST in foreign:
        foreign -= {MANIFEST, *Bundle.open(out).manifest.files}
    if foreign:
        raise InputError(
            f"{out} holds {min(foreign)}, which is not part of a bundle: choose another --out"
        )


@contextmanager
def workspace(out: Path) -> Iterator[Path]:
    """An empty hidden folder beside `out`, removed afterwards."""
    out = out.resolve()
    _recover(out)
    check_replaceable(out)
    folder = temporary_sibling(out)
    new_parents = [parent for parent in folder.parents if not parent.exists()]
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)
        with suppress(OSError):  # They stay if anything was written in them.
            for parent in new_parents:
                parent.rmdir()


def publish(staged: Path, out: Path) -> None:
    out = out.resolve()
    check_replaceable(out)
    for path in staged.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    if out.exists():
        out.rename(_set_aside(out))
    try:
        staged.rename(out)
    finally:
        _recover(out)


def _set_aside(out: Path) -> Path:
    return out.with_name(f".{out.name}.previous")


def _recover(out: Path) -> None:
    """Finish or undo what a killed export left."""
    if (previous := _set_aside(out)).exists():
        if out.exists():
            shutil.rmtree(previous)
        else:
            previous.rename(out)
    for folder in out.parent.glob(f".{glob.escape(out.name)}.????????.partial"):
        if folder.is_dir() and time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
            shutil.rmtree(folder)
