"""Sets of line images, with or without labels."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edgeocr.data.crops import Crop, size_of
from edgeocr.data.discovery import UNREADABLE_SUFFIXES, survey
from edgeocr.data.folders import is_image_name, walk
from edgeocr.data.formats.entry import Entry, bad_entry
from edgeocr.data.formats.table import Format, format_of
from edgeocr.data.images import ImageSource
from edgeocr.data.locating import ListedImages, NamedImages
from edgeocr.errors import InputError

MAX_LABEL_LENGTH = 2000
_ODD_SPACE = re.compile(r"[^\S ]")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Line:
    name: str
    """How messages and reports refer to the line: usually its image's path."""
    image: ImageSource
    text: str | None
    """The label in NFC, or None for an image without one."""
    page: str
    """Lines of one page or folder share this, and are never split between sets."""


def read_lines(path: Path) -> list[Line]:
    """The lines of a label file, a folder holding one, or a folder of images.

    Every image is known to exist, but none is opened.
    """
    path = Path(path)
    try:
        path.stat()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    lines = _read_folder(path) if path.is_dir() else _read_file(path)
    if not lines:
        raise InputError(f"{path} holds no lines: expected labels with their images, or images")
    if all(line.text == "" for line in lines):
        raise InputError(f"{path}: every label is empty")
    return lines


def _read_folder(folder: Path) -> list[Line]:
    images, list_file, per_image = survey(folder)
    if list_file:
        return _read_file(Path(list_file))
    if per_image is None:
        return [_whole_image(image, None) for image in images]
    label_format, files, named = per_image
    lines = _read_per_image(label_format, files, named)
    labelled = {image for file in files for image in named.versions(file)}
    if unlabelled := [image for image in images if image not in labelled]:
        raise InputError(
            f"{unlabelled[0]} has no label file like {Path(files[0]).name}"
            + and_more(unlabelled, "without one")
        )
    return lines


def _read_file(path: Path) -> list[Line]:
    if is_image_name(path.name):
        return [_whole_image(str(path), None)]
    if path.suffix.lower() in UNREADABLE_SUFFIXES:
        raise InputError(f"{path}: cannot read {path.suffix} labels. Save them as CSV in UTF-8.")
    label_format = format_of(str(path))
    if label_format.per_image:
        folders = [path.parent, Path(os.path.normpath(path.parent / "../images"))]
        nearby = {file for folder in folders if folder.is_dir() for file in walk(str(folder))}
        named = NamedImages(sorted(filter(is_image_name, nearby)))
        return _read_per_image(label_format, [str(path)], named)
    return _read_list(path, list(label_format.read(path)))


def _read_list(path: Path, entries: list[Entry]) -> list[Line]:
    if not entries:
        raise InputError(f"{path} holds no labels")
    spread = entries[:: 1 + len(entries) // 20]
    images = ListedImages(path, [entry.image for entry in spread if isinstance(entry.image, str)])
    lines, missing = [], []
    for entry in entries:
        text = clean_label(path, entry.place, entry.text)
        if isinstance(entry.image, str):
            if image := images.find(entry.image):
                lines.append(_whole_image(image, text))
            else:
                missing.append((entry.place, entry.image))
        elif entry.image:
            lines.append(Line(str(entry.image), entry.image, text, str(path)))
    if missing:
        place, name = missing[0]
        problem = f"there is no image {images.expected(name[:300])!r}"
        raise bad_entry(path, place, problem + and_more(missing, "missing"))
    return lines


def _read_per_image(label_format: Format, files: list[str], named: NamedImages) -> list[Line]:
    lines, missing = [], []
    owners: dict[str, str] = {}
    for file in files:
        path, image = Path(file), named.find(file)
        if image is None:
            missing.append(file)
            continue
        if owners.setdefault(image, file) != file:
            raise InputError(f"both {owners[image]} and {file} are named after {image}")
        for entry in label_format.read(path):
            text = clean_label(path, entry.place, entry.text)
            if entry.corners is None:
                lines.append(_whole_image(image, text))
            elif 0 in size_of(entry.corners):
                raise bad_entry(path, entry.place, "the box has no width or no height")
            else:
                lines.append(
                    Line(f"{path}, {entry.place}", Crop(image, entry.corners), text, image)
                )
    if missing:
        problem = f"{missing[0]}: there is no image of the same name"
        raise InputError(problem + and_more(missing, "missing"))
    return lines


def _whole_image(image: str, text: str | None) -> Line:
    return Line(image, image, text, image.rpartition(os.sep)[0] or ".")


def clean_label(path: Path, place: str, text: str) -> str:
    text = _ODD_SPACE.sub(" ", text.strip())
    # Before normalising, which is quadratic in a run of marks. NFD is at most 4 times as long.
    if len(text) <= 4 * MAX_LABEL_LENGTH:
        text = unicodedata.normalize("NFC", text)
    if len(text) > MAX_LABEL_LENGTH:
        problem = f"the label is over the limit of {MAX_LABEL_LENGTH:,} characters"
        raise bad_entry(path, place, problem)
    if _NOT_TEXT.search(text):
        raise bad_entry(path, place, "the label holds a NUL or half of a surrogate pair")
    return text


def and_more(faults: Sequence[object], kind: str) -> str:
    return f" (and {len(faults) - 1:,} more {kind})" if len(faults) > 1 else ""
