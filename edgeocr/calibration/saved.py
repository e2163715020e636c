"""A calibration set on disk: the images, and an index that says what each is for."""

import shutil
from pathlib import Path
from typing import Annotated

import msgspec
from PIL import Image

from edgeocr.bundle.manifest import FileName
from edgeocr.calibration.selection import Selection
from edgeocr.data.images import fingerprint, load_image
from edgeocr.data.lines import Line, read_lines
from edgeocr.errors import InputError
from edgeocr.files import require_empty, temporary_sibling
from edgeocr.formats import decode_versioned

FORMAT = 1
INDEX = "calibration.json"


class _Entry(msgspec.Struct):
    image: FileName
    fingerprint: str
    text: str | None


class _Index(msgspec.Struct):
    format: int
    calibration: Annotated[list[_Entry], msgspec.Meta(min_length=1)]
    tuning: Annotated[list[_Entry], msgspec.Meta(min_length=1)]


def save_selection(selection: Selection, out: Path) -> None:
    require_empty(out)
    folder = temporary_sibling(out.resolve())
    folder.mkdir(parents=True)

    def saved(lines: list[Line], use: str) -> list[_Entry]:
        entries = []
        for number, line in enumerate(lines):
            pixels = load_image(line.image, "rgb")
            entries.append(_Entry(f"{use}-{number:04}.png", fingerprint(pixels), line.text))
            Image.fromarray(pixels).save(folder / entries[-1].image)
        return entries

    try:
        index = _Index(
            FORMAT, saved(selection.calibration, "calibration"), saved(selection.tuning, "tuning")
        )
        (folder / INDEX).write_bytes(msgspec.json.format(msgspec.json.encode(index), indent=1))
        folder.replace(out.resolve())
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def read_calibration(path: Path) -> Selection | list[Line]:
    """What `--calib` names: a saved set, or any lines to choose one from."""
    index_path = path if path.name == INDEX else path / INDEX
    if not index_path.is_file():
        return read_lines(path)
    index = decode_versioned(index_path.read_bytes(), _Index, FORMAT, index_path)

    def checked(entry: _Entry) -> Line:
        image = str(index_path.parent / entry.image)
        if fingerprint(image) != entry.fingerprint:
            raise InputError(f"{image} has changed since the set was saved: calibrate again")
        return Line(image, image, entry.text, str(index_path.parent))

    return Selection([*map(checked, index.calibration)], [*map(checked, index.tuning)])
