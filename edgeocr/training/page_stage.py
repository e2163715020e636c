"""Teaching a U-Net from annotated pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from edgeocr.data.images import Pixels
from edgeocr.data.pages import Page, load_annotated
from edgeocr.gate.evaluate import read_all
from edgeocr.gate.masks import MaskBaseline
from edgeocr.models.recogniser import Recogniser
from edgeocr.models.session import torch_pipeline
from edgeocr.pages.masks import ILLEGIBLE, paint
from edgeocr.progress import track
from edgeocr.text.preprocess import check_page_shape, resize
from edgeocr.text.spec import Spec
from edgeocr.training.augment import augment
from edgeocr.training.batches import mixed
from edgeocr.training.hardware import Hardware
from edgeocr.training.settings import Settings
from edgeocr.training.spool import Spool

_WINDOW = 256
_WINDOWS_PER_PAGE = 8
_PIXELS_PER_LINE = 12_000
_TALLEST_STORED_LINE = 32
_STORED_BLOCK_SCALE = 1.5


class PageBatch(NamedTuple):
    pixels: Tensor
    cells: Tensor


class PageStore:
    """Pages with their true masks, no larger than training needs them."""

    def __init__(self, pages: Sequence[Page], spec: Spec) -> None:
        self.line_heights: list[float] = []
        self.centres: list[Sequence[tuple[float, float]]] = []
        with Spool() as self.images, Spool() as self.masks:
            for page in track(pages, "Loading pages", len(pages)):
                pixels, regions = load_annotated(page, spec.colour), page.regions or ()
                check_page_shape(page.image, pixels)
                height, width = pixels.shape[:2]
                boxes = [cv2.minAreaRect(np.array(each.points, np.float32)) for each in regions]
                line = max(4, np.median([min(size) for _, size, _ in boxes] or [width / 30]).item())
                scale = _STORED_BLOCK_SCALE * spec.height / width
                if spec.layout.holds_lines:
                    scale = min(1, _TALLEST_STORED_LINE / line)
                size = (max(1, round(width * scale)), max(1, round(height * scale)))
                self.images.add(resize(pixels, size[0], spec, size[1]))
                self.masks.add(paint(regions, scale, size, spec))
                self.line_heights.append(line * scale)
                self.centres.append([(x * scale, y * scale) for (x, y), _, _ in boxes])


class CellObjective(nn.Module):
    def __init__(self, model: Recogniser) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: PageBatch) -> Tensor:
        logits = self.model(batch.pixels).float().transpose(1, 2).contiguous()
        losses = functional.cross_entropy(
            logits, batch.cells, ignore_index=ILLEGIBLE, reduction="none"
        )
        return 100 * losses.mean(1)


@dataclass
class PageStage:
    """A model of lines sees windows at many scales. One of blocks sees whole pages, as it will."""

    settings: Settings
    model: Recogniser
    store: PageStore
    real_pages: int
    validation: Sequence[Page]
    hardware: Hardware
    name: str = "train"

    def __post_init__(self) -> None:
        self.objective: nn.Module = CellObjective(self.model)

    def plan(self, progress: float, rng: Generator) -> Sequence[Sequence[Sequence[int]]]:
        spec, is_real = self.model.spec, np.arange(len(self.store.centres)) < self.real_pages
        repeats = _WINDOWS_PER_PAGE if spec.layout.holds_lines else 1
        pages = rng.permutation(mixed(is_real, self.settings, rng).repeat(repeats))
        area = _WINDOW**2 if spec.layout.holds_lines else 1.4 * spec.height**2
        size = max(1, round(self.settings.batch * _PIXELS_PER_LINE / area))
        return [[pages[start : start + size].tolist()] for start in range(0, len(pages), size)]

    def load(self, pick: Sequence[int], rng: Generator) -> PageBatch:
        spec, size = self.model.spec, (_WINDOW, _WINDOW)
        if not spec.layout.holds_lines:
            tallest = max(np.divide(*self.store.images[page].shape[:2]) for page in pick)
            size = (spec.height, spec.bucket(min(round(tallest * spec.height), spec.widths[-1])))
        images, cells = zip(*(self._view(page, size, rng) for page in pick), strict=True)
        # Mirrored on the diagonal, as `load_line` gives a page.
        pixels = np.stack(images).reshape(len(pick), *size[::-1], -1).swapaxes(1, 2)
        return PageBatch(
            torch.from_numpy(pixels), torch.from_numpy(np.stack(cells)).flatten(1).long()
        )

    def validate(self) -> float:
        with torch_pipeline(self.model, self.hardware.autocast) as segmenter:
            masks = read_all(segmenter, self.validation, "Validating")
        return MaskBaseline(self.validation, masks, self.model.spec).score

    def _view(self, page: int, size: tuple[int, int], rng: Generator) -> tuple[Pixels, Pixels]:
        spec, image = self.model.spec, self.store.images[page]
        scale, centre, turn = self._pose(page, size, rng)
        turned = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) / scale
        corner = centre - turned @ size / 2

        def sample(source: Pixels, step: float, method: int, outside: float) -> Pixels:
            to_page = np.column_stack([turned * step, corner + turned @ (step / 2, step / 2) - 0.5])
            shape, flags = [round(each / step) for each in size], method | cv2.WARP_INVERSE_MAP
            warped = cv2.warpAffine(
                source, to_page, shape, None, flags, cv2.BORDER_CONSTANT, [outside] * 3
            )
            return cast(Pixels, warped)

        outside = rng.choice((rng.uniform(0, 255), image[::16, ::16].mean(), 255))
        finer = sample(image, 1 if scale > 0.5 else 0.5, cv2.INTER_LINEAR, outside)
        seen = resize(finer, size[0], spec, size[1])
        cells = sample(self.store.masks[page], spec.layout.cell, cv2.INTER_NEAREST, 0)
        return augment(seen, rng, in_place=True) if self.settings.augment else seen, cells

    def _pose(
        self, page: int, size: tuple[int, int], rng: Generator
    ) -> tuple[float, np.ndarray[tuple[int, ...], np.dtype[np.float64]], float]:
        """The scale, the place on the stored page that comes to the middle, and the turn."""
        store, jitter = self.store, float(self.settings.augment)
        extent = np.array(store.images[page].shape[1::-1])
        if not self.model.spec.layout.holds_lines:
            scale = size[0] / extent[0]
            centre = np.array(size) / scale / 2 + jitter * rng.normal(0, 0.02 * extent[0], 2)
            centre[1] += rng.uniform(0, max(0, extent[1] - size[1] / scale))
            return (
                scale * np.exp(jitter * rng.normal(0, 0.05)),
                centre,
                jitter * rng.normal(0, 0.015),
            )
        line = np.exp(rng.triangular(np.log(6.5), np.log(22), np.log(56)))
        scale = line / store.line_heights[page]
        centre = rng.uniform(0, extent)
        if store.centres[page] and rng.random() < 0.7:
            centre = rng.choice(store.centres[page]) + rng.uniform(-0.3, 0.3, 2) * _WINDOW / scale
        return scale, centre, jitter * rng.normal(0, rng.choice((0.005, 0.03, 0.12)))
