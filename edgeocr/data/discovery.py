"""Deciding which files of a folder hold its labels."""

import re
from pathlib import Path
from typing import NamedTuple

from edgeocr.data.folders import is_image_name, walk
from edgeocr.data.formats.entry import IMAGE_SUFFIX
from edgeocr.data.formats.table import FORMATS, PLAIN_TRANSCRIPTS, Format
from edgeocr.data.locating import NamedImages, image_stem
from edgeocr.data.textfile import read_head
from edgeocr.errors import InputError

UNREADABLE_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".arrow", ".xml", ".mat")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson")
_LABEL_SUFFIXES = (".txt", ".json", ".lst", ".mdb", *_TABLE_SUFFIXES, *UNREADABLE_SUFFIXES)
_NEVER_LABELS = re.compile(r"readme|licen[cs]e|notice|lock\.mdb$|~\$|.*\.pred\.txt$", re.I)
_SURELY_LABELS = re.compile(r"(labels?|gt)\.(txt|[ct]sv|jsonl?)$|.*\.mdb$", re.I)
_MAYBE_LABELS = re.compile(
    r"label|annot|truth|transcri|metadata|(?<![a-z])(gt|train|val|valid|test)(?![a-z])", re.I
)


class Contents(NamedTuple):
    images: list[str]
    list_file: str | None = None
    """The one file that lists images and labels."""
    per_image: tuple[Format, list[str], NamedImages] | None = None
    """Or the files that each label one image."""


def survey(folder: Path) -> Contents:
    images, others = [], []
    for path in walk(str(folder)):
        if is_image_name(path):
            images.append(path)
        elif path.lower().endswith(_LABEL_SUFFIXES) and not _NEVER_LABELS.match(Path(path).name):
            others.append(path)
    # Most sets are one list and many images, which then need no index.
    if len(others) == 1 and _SURELY_LABELS.match(Path(others[0]).name):
        return Contents(images, others[0])

    named = NamedImages(images)
    paired = {path for path in others if named.versions(path)}
    found = _per_image_files(others, paired)
    taken = paired.union(found[1] if found else ())
    loose = [path for path in others if path not in taken]
    lists = [path for path in loose if _is_surely_a_list(path)]
    if not lists and not found:
        stems = {image_stem(Path(image).name) for image in images}
        lists = [path for path in others if path in paired or _may_be_labels(path, stems)]
    if found and lists and found[0] is PLAIN_TRANSCRIPTS and len(found[1]) < len(images):
        found = None  # A few notes named after images do not rival a list.
    if len(lists) + bool(found) > 1:
        names = [str(Path(path).relative_to(folder)) for path in lists[:10]]
        names += [f"and {len(lists) - 10:,} more"] if len(lists) > 10 else []
        names += [f"and files like {Path(found[1][0]).name} beside the images"] if found else []
        raise InputError(
            f"{folder} holds several files that could be its labels: {', '.join(names)}. "
            "Give the path of the one you mean, or move the others out."
        )
    if found:
        return Contents(images, per_image=(*found, named))
    return Contents(images, lists[0] if lists else None)


def _per_image_files(files: list[str], paired: set[str]) -> tuple[Format, list[str]] | None:
    """One format for the whole folder, so that a damaged or empty file is judged by it too."""
    per_image = [candidate for candidate in FORMATS if candidate.per_image]
    for candidate in per_image:
        fitting = [path for path in files if path.lower().endswith(candidate.suffixes)]
        likeliest = sorted(fitting, key=lambda path: path not in paired)[:20]
        if any(map(candidate.matches, likeliest)):
            return candidate, [p for p in fitting if p in paired or candidate.matches(p)]
    plain = list(filter(PLAIN_TRANSCRIPTS.matches, files))
    if paired.intersection(plain):
        return PLAIN_TRANSCRIPTS, [p for p in plain if p in paired or not _is_surely_a_list(p)]
    return None


def _is_surely_a_list(path: str) -> bool:
    if path.lower().endswith(UNREADABLE_SUFFIXES):
        return False
    file = Path(path)
    return bool(_SURELY_LABELS.match(file.name) or IMAGE_SUFFIX.search(read_head(file)))


def _may_be_labels(path: str, stems: set[str]) -> bool:
    """Enough doubt to stop the folder from passing as unlabelled."""
    file = Path(path)
    if path.lower().endswith(_TABLE_SUFFIXES + UNREADABLE_SUFFIXES):
        return True
    head = read_head(file).casefold()
    if not head.strip() or _MAYBE_LABELS.search(file.name):
        return True
    return not stems.isdisjoint(re.findall(r'^[ {"]*([^\s,;"{]+)[\t ,;"]', head, re.M))
