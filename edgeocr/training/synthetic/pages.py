"""Filling a folder with rendered pages and their annotations."""

import json
from collections.abc import Sequence
from pathlib import Path
from random import Random

from edgeocr.data.formats.entry import Region
from edgeocr.errors import InputError
from edgeocr.progress import track
from edgeocr.training.synthetic.documents import Document
from edgeocr.training.synthetic.forms import Form
from edgeocr.training.synthetic.materials import Rendered, materials
from edgeocr.training.synthetic.phrases import Phrasebook
from edgeocr.training.synthetic.sheet import photographed

MAX_PAGES = 100_000


def render_pages(
    out: Path,
    count: int,
    *,
    layout: int | None = None,
    seed: int = 0,
    language: str = "english",
    corpus: Path | None = None,
    fonts: Sequence[Path] | None = None,
) -> Rendered:
    """Pages with ICDAR files or, given a `layout`, forms with LabelMe files."""
    if not 1 <= count <= MAX_PAGES:
        raise InputError(f"the count must be from 1 to {MAX_PAGES:,} pages, not {count:,}")
    if layout is not None and corpus:
        raise InputError("a form's values are generated: drop --corpus")
    texts, shelf, rendered = materials(out, count, seed, language, corpus, fonts)
    form = (
        Form(layout, texts, shelf) if layout is not None and isinstance(texts, Phrasebook) else None
    )
    out.mkdir(parents=True, exist_ok=True)
    written: list[Path] = []
    try:
        for index in track(range(count), "Rendering pages", count):
            rng = Random(f"{seed}/{index}")
            sheet = form.filled(rng) if form else Document(texts, shelf, rng).sheet
            jpeg, regions = photographed(sheet, rng, by_hand=bool(form) or rng.random() < 0.6)
            image = out / f"{index:05}.jpg"
            notes = image.with_suffix(".json" if form else ".txt")
            written += [image, notes]
            image.write_bytes(jpeg)
            notes.write_text(_labelme(regions, image) if form else _icdar(regions), "utf-8")
    except BaseException:
        for path in written:  # Left behind, they would pass for the whole set.
            path.unlink(missing_ok=True)
        raise
    return rendered


def _icdar(regions: Sequence[Region]) -> str:
    return "".join(
        "".join(f"{round(value)}," for point in region.points for value in point)
        + f"{region.text}\n"
        for region in regions
    )


def _labelme(regions: Sequence[Region], image: Path) -> str:
    shapes = [
        {
            "label": each.label,
            "points": each.points,
            "shape_type": "polygon",
            "description": each.text,
        }
        for each in regions
    ]
    page = {"version": "5.5.0", "shapes": shapes, "imagePath": image.name, "imageData": None}
    return json.dumps(page, ensure_ascii=False)
