"""The formats that say where on a page the text is."""

from collections.abc import Callable, Iterable
from pathlib import Path

from edgeocr.data.formats import funsd, icdar, labelme
from edgeocr.data.formats.entry import Region
from edgeocr.data.textfile import read_head

__all__ = ["REGION_SUFFIXES", "Region", "region_reader"]

# The last for a suffix also takes what none recognises, and says what is wrong with it.
_FORMATS = (
    ((".json",), funsd.recognises, funsd.regions),
    ((".json",), labelme.recognises, labelme.regions),
    ((".txt", ".csv"), icdar.recognises, icdar.regions),
)
REGION_SUFFIXES = tuple({suffix for suffixes, *_ in _FORMATS for suffix in suffixes})


def region_reader(path: Path, is_paired: bool) -> Callable[[Path], Iterable[Region]] | None:
    """None for a file that is neither an annotation nor named after an image."""
    head = read_head(path)
    fitting = [each for each in _FORMATS if path.name.lower().endswith(each[0])]
    readers = (read for _, recognises, read in fitting if recognises(head))
    return next(readers, fitting[-1][2] if is_paired else None)
