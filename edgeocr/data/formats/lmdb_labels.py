"""LMDB databases, as deep-text-recognition-benchmark and MMOCR write them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from edgeocr.data.formats import json_labels
from edgeocr.data.formats.entry import Entry, bad_entry
from edgeocr.errors import InputError, needs_extra


class _Database:
    """Stays open while any of its lines is in use."""

    def __init__(self, path: Path) -> None:
        with needs_extra("lmdb"):
            import lmdb

        self.path = path
        self._error: type[Exception] = lmdb.Error
        try:
            self._environment = lmdb.open(os.fspath(path), subdir=False, readonly=True, lock=False)
        except lmdb.Error as error:
            raise InputError(f"cannot open the LMDB database {path}: {error}") from error
        # The file is mapped into memory, so reading past its end would kill the process.
        pages = self._environment.info()["last_pgno"] + 1
        if path.stat().st_size < pages * self._environment.stat()["psize"]:
            self._environment.close()
            raise InputError(f"{path} is cut short")

    def get(self, key: str) -> bytes | None:
        try:
            with self._environment.begin() as transaction:
                value: bytes | None = transaction.get(key.encode())
        except self._error as error:
            raise InputError(f"{self.path} is damaged: {error}") from error
        return value

    def has(self, key: str) -> bool:
        """Does not read the value, which may be an image."""
        try:
            with self._environment.begin() as transaction:
                return bool(transaction.cursor().set_key(key.encode()))
        except self._error as error:
            raise InputError(f"{self.path} is damaged: {error}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return _open, (self.path,)


# LMDB refuses to open one file twice in a process.
_OPEN: WeakValueDictionary[Path, _Database] = WeakValueDictionary()


def _open(path: Path) -> _Database:
    path = path.resolve()
    return _OPEN.get(path) or _OPEN.setdefault(path, _Database(path))


@dataclass(frozen=True, slots=True)
class Record:
    database: _Database
    key: str

    def __str__(self) -> str:
        return f"{self.database.path}:{self.key}"

    def fetch(self) -> bytes:
        return self.database.get(self.key) or b""


def read(path: Path) -> Iterator[Entry]:
    database = _open(path)
    count = (database.get("num-samples") or b"").strip()
    if not count.isdigit() or len(count) > 12:
        raise InputError(f"{path} has no number under the key num-samples")
    first = 0 if database.has(f"label-{0:09}") else 1
    for number in range(first, first + int(count)):
        place, image = f"label-{number:09}", f"image-{number:09}"
        label = database.get(place)
        if label is None:
            raise bad_entry(path, place, f"not there, though num-samples is {int(count)}")
        try:
            text = label.decode()
        except UnicodeDecodeError as error:
            raise bad_entry(path, place, "not UTF-8") from error
        if database.has(image):
            yield Entry(place, text, Record(database, image))
        elif json_labels.recognises(text):  # MMOCR can keep the images outside.
            yield json_labels.entry_of(path, place, json_labels.parse(path, text))
        else:
            raise bad_entry(path, place, f"there is no {image}")
