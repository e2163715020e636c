"""Finding the image that a label speaks of."""

# Strings and os.path, because a Path for each of 100,000 rows costs more than all the rest.
# ruff: noqa: PTH112, PTH113, PTH117, PTH118, PTH120, PTH122, PTH206, PTH208

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from edgeocr.data.folders import is_image_name, prefix_of
from edgeocr.errors import InputError

_IMAGE_FOLDERS = ("images", "imgs", "img", "image")
_PROCESSED = (".nrm", ".bin")


def _folded(name: str) -> str:
    """Windows ignores letter case and macOS decomposes accents, so their lists do too."""
    return unicodedata.normalize("NFC", name).casefold()


class ListedImages:
    """Resolves the paths in one label file, all against the same folder."""

    def __init__(self, label_file: Path, sample: Sequence[str]) -> None:
        self._listings: dict[str, dict[str, list[str]]] = {}
        home = label_file.parent
        above = Path(os.path.normpath(home / ".."))
        folders = [home, *(home / name for name in (*_IMAGE_FOLDERS, label_file.stem))]
        folders += [above / name for name in _IMAGE_FOLDERS]
        # PaddleOCR's paths start higher up. A bare name found there is likelier a stranger.
        if any("/" in name or "\\" in name for name in sample):
            folders += [above, Path(os.path.normpath(above / ".."))]
        for folder in folders:
            self._prefix = prefix_of(folder)
            if any(map(self.find, sample)):
                return
        self._prefix = prefix_of(home)

    def expected(self, name: str) -> str:
        name = os.path.normpath(name.replace("\\", "/"))
        return name if os.path.isabs(name) else self._prefix + name

    def find(self, name: str) -> str | None:
        path = self.expected(name)
        if not os.path.isfile(path):
            path = self._respelled(path)
            return path if os.path.isfile(path) else None
        return path

    def _respelled(self, path: str) -> str:
        found = Path(path).anchor
        for part in path[len(found) :].split(os.sep):
            spellings = self._listing(found or ".").get(_folded(part), [])
            if len(spellings) != 1 and part not in (*spellings, ".."):
                return path
            found = os.path.join(found, spellings[0] if len(spellings) == 1 else part)
        return found

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            if os.path.isdir(folder) and os.access(folder, os.R_OK):
                for name in os.listdir(folder):
                    self._listings[folder][_folded(name)].append(name)
        return self._listings[folder]


class NamedImages:
    """Pairs label files with the images they are named after, beside them or one folder off."""

    def __init__(self, images: Iterable[str]) -> None:
        self._beside: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._below: dict[tuple[str, str], list[str]] = defaultdict(list)
        for image in images:
            folder, name = os.path.split(image)
            stem = image_stem(name)
            self._beside[folder, stem].append(image)
            self._below[os.path.dirname(folder), stem].append(image)

    def versions(self, label_file: str) -> list[str]:
        """Every image of that name: Calamari keeps `x.bin.png` and `x.nrm.png` for `x.gt.txt`."""
        folder, name = os.path.split(label_file)
        stem = _folded(name).rpartition(".")[0].removesuffix(".gt")
        stem = image_stem(stem if is_image_name(stem) else f"{stem}.png")
        above = os.path.dirname(folder)
        stems = (stem, stem.removeprefix("gt_").removesuffix("_gt"))
        for index, place in (
            (self._beside, folder),
            (self._below, folder),
            (self._beside, above),
            (self._below, above),
        ):
            for key in stems:
                if found := index.get((place, key)):
                    return found
        return []

    def find(self, label_file: str) -> str | None:
        found = self.versions(label_file)
        if len(found) > 1:
            found = sorted(found, key=_processing)
            if _processing(found[0]) == _processing(found[1]):
                raise InputError(f"{label_file} could belong to {found[0]} or to {found[1]}")
        return found[0] if found else None


def image_stem(name: str) -> str:
    stem = _folded(name).rpartition(".")[0]
    return stem[:-4] if stem.endswith(_PROCESSED) else stem


def _processing(image: str) -> int:
    """0 for an original, and more the further it is from one."""
    inner = os.path.splitext(os.path.splitext(image)[0])[1].lower()
    return 1 + _PROCESSED.index(inner) if inner in _PROCESSED else 0
