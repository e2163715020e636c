"""Sets of whole pages, with or without their regions."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgeocr.data.folders import is_image_name, walk
from edgeocr.data.formats.regions import REGION_SUFFIXES, Region, region_reader
from edgeocr.data.images import Colour, ImageSource, Pixels, load_image
from edgeocr.data.lines import Line, and_more, clean_label, read_lines
from edgeocr.data.locating import NamedImages
from edgeocr.errors import InputError

MAX_REGIONS = 20_000


@dataclass(frozen=True, slots=True)
class Page(Line):
    """Its `text` is all that its regions say, or None if one of them does not say."""

    regions: tuple[Region, ...] | None = None


def read_pages(path: Path) -> list[Page]:
    """A folder of images, each with a LabelMe, FUNSD or ICDAR file of its name or none with one."""
    path = Path(path)
    if not path.is_dir():
        why = "pages are given as a folder" if path.exists() else "no such folder"
        raise InputError(f"{path}: {why}")
    files = list(walk(str(path)))
    images = list(filter(is_image_name, files))
    if not images:
        raise InputError(f"{path} holds no images")
    named = NamedImages(images)
    regions: dict[str, tuple[Region, ...]] = {}
    owners: dict[str, str] = {}
    for file in (file for file in files if file.lower().endswith(REGION_SUFFIXES)):
        image = named.find(file)
        if not (read := region_reader(Path(file), is_paired=image is not None)):
            continue
        if image is None:
            raise InputError(f"{file}: there is no image of the same name")
        if owners.setdefault(image, file) != file:
            raise InputError(f"both {owners[image]} and {file} are named after {image}")
        regions[image] = tuple(_cleaned(Path(file), each) for each in read(Path(file)))
        if len(regions[image]) > MAX_REGIONS:
            raise InputError(f"{file} is over the limit of {MAX_REGIONS:,} regions")
    if regions and (bare := [image for image in images if image not in regions]):
        example = os.path.basename(next(iter(owners.values())))  # noqa: PTH119
        raise InputError(
            f"{bare[0]} has no annotation file like {example}" + and_more(bare, "without one")
        )
    return [page_of(image, image, regions.get(image)) for image in images]


def read_data(path: Path, as_pages: bool) -> Sequence[Line]:
    return read_pages(path) if as_pages else read_lines(path)


def require_regions(pages: Sequence[Line]) -> None:
    for page in pages:
        if getattr(page, "regions", None) is None:
            raise InputError(
                f"{page.name} has no annotation, and this job needs one for every page"
            )


def load_annotated(page: Line, colour: Colour) -> Pixels:
    """The page's image, unless it was resized or turned after it was annotated."""
    pixels, regions = load_image(page.image, colour), getattr(page, "regions", None) or ()
    height, width = pixels.shape[:2]
    corners = (np.min(region.points, axis=0) for region in regions)
    outside = sum(x >= width or y >= height for x, y in corners)
    if outside > len(regions) / 4 or {each.page_size for each in regions} - {None, (width, height)}:
        raise InputError(
            f"{page.name} is {width}x{height} pixels, and was annotated at another size or turn"
        )
    return pixels


def page_of(name: str, image: ImageSource, regions: tuple[Region, ...] | None) -> Page:
    texts = [region.text for region in regions or () if region.legible]
    is_transcribed = regions is not None and None not in texts
    return Page(
        name, image, " ".join(filter(None, texts)) if is_transcribed else None, name, regions
    )


def _cleaned(path: Path, region: Region) -> Region:
    text = region.text and clean_label(path, region.place, region.text)
    return region._replace(label=clean_label(path, region.place, region.label), text=text)
