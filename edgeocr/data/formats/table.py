"""The label formats. A file has the first format that it matches."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from edgeocr.data.formats import delimited, funsd, icdar, json_labels, lmdb_labels, transcripts
from edgeocr.data.formats.entry import Entry
from edgeocr.data.textfile import read_head


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Callable[[Path], Iterable[Entry]]
    recognises: Callable[[str], bool] | None = None
    """Judges by the start of the file, where the suffix is not enough."""
    per_image: bool = False
    """One file for each image, named after it, rather than one that lists them all."""

    def matches(self, path: str) -> bool:
        if not path.lower().endswith(self.suffixes):
            return False
        return self.recognises is None or self.recognises(read_head(Path(path)))


ANY_SUFFIX = ("",)
FORMATS = (
    Format((".mdb", ".lmdb"), lmdb_labels.read),
    Format((".txt", ".csv"), icdar.read, icdar.recognises, per_image=True),
    Format((".gt.txt",), transcripts.read, transcripts.recognises, per_image=True),
    Format((".json",), funsd.read, funsd.recognises, per_image=True),
    Format((".json", ".jsonl", ".ndjson"), json_labels.read),
    Format(ANY_SUFFIX, json_labels.read, json_labels.recognises),
    Format(ANY_SUFFIX, delimited.read),
)
PLAIN_TRANSCRIPTS = Format((".txt",), transcripts.read, per_image=True)
"""Nothing marks these but being named after images, so they are a folder's last resort."""


def format_of(path: str) -> Format:
    return next(candidate for candidate in FORMATS if candidate.matches(path))
