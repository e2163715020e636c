"""The gate's measure for page models: mean IoU, in points."""

from collections.abc import Sequence
from typing import Any, cast

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeocr.data.images import Pixels
from edgeocr.data.lines import Line
from edgeocr.data.pages import load_annotated
from edgeocr.errors import InputError
from edgeocr.gate.compare import Baseline, Breakdown, Change, Counts, Group
from edgeocr.pages.boxes import find_boxes
from edgeocr.pages.masks import PackedMask, count_cells, ious, mean_iou, paint, weighted_iou
from edgeocr.text.spec import Spec

MIN_PAGES = 8
MIN_SOURCE_IOU = 10.0
_TIMES_CHANCE = 1.3
_MOST_REGIONS_CHANGED = 0.1


class Overlap(msgspec.Struct, frozen=True):
    mean_iou: float
    """Over the background and each class."""
    weighted_iou: float
    by_class: dict[str, float]
    pages: int


class MaskBaseline(Baseline[PackedMask]):
    def __init__(self, pages: Sequence[Line], masks: Sequence[PackedMask], spec: Spec) -> None:
        self._spec = spec
        self._names = ("background", *spec.charset)
        true = [_true_mask(page, mask, spec) for page, mask in zip(pages, masks, strict=True)]
        self.metric = "iou-agreement" if any(each is None for each in true) else "iou"
        self._references = [
            mask if each is None else each for each, mask in zip(true, masks, strict=True)
        ]
        super().__init__(pages, masks)

    def overlap(self) -> Overlap:
        totals = self._counts.sum(0)
        by_class = zip(self._names, ious(totals).tolist(), strict=True)
        scored = {name: iou for name, iou in by_class if not np.isnan(iou)}
        return Overlap(self.score, weighted_iou(totals), scored, len(self.lines))

    def require_evidence(self) -> None:
        if len(self.lines) < MIN_PAGES:
            raise InputError(
                f"the gate has {len(self.lines)} page(s) and needs {MIN_PAGES} to tell a loss from "
                "luck. Give more pages: those used to calibrate or tune do not count."
            )
        # Calling the whole page a region scores the regions' share of it.
        totals = self._counts[:, 1:].sum((0, 1))
        chance = 100 * totals[2] / max(self._counts[:, :, 2].sum(), 1)
        least = min(max(MIN_SOURCE_IOU, _TIMES_CHANCE * chance), (100 + chance) / 2)
        if not (found := float(ious(totals))) >= least:
            raise InputError(
                f"the source model barely finds these regions (IoU {found:.1f}), so a gate would "
                "prove nothing. Check that the annotations match the images."
            )

    def other_failures(self, outputs: Sequence[PackedMask]) -> list[str]:
        """IoU does not see two regions merge, or one lose its core."""
        before, after = (
            np.array([len(find_boxes(mask.cells, self._spec)) for mask in masks])
            for masks in (self.outputs, outputs)
        )
        if np.abs(before - after).sum() <= _MOST_REGIONS_CHANGED * before.sum():
            return []
        return [f"the pages' numbers of regions change by over {_MOST_REGIONS_CHANGED:.0%}"]

    def blanks(self) -> list[PackedMask]:
        return [PackedMask(np.zeros(mask.shape, np.uint8)) for mask in self.outputs]

    def break_down(self, outputs: Sequence[PackedMask]) -> Breakdown:
        before, after = (
            ious(each.sum(0)).tolist() for each in (self._counts, self._count(outputs))
        )
        pages = (self._counts[:, :, 2] > 0).sum(0).tolist()
        rows = zip(self._names, pages, before, after, strict=True)
        return Breakdown(tuple(Group(*row) for row in rows if row[1]))

    def _count(self, outputs: Sequence[PackedMask]) -> Counts:
        pairs = zip(outputs, self._references, strict=True)
        return np.stack([count_cells(found.cells, true.cells, self._spec) for found, true in pairs])

    def _score(self, totals: NDArray[Any]) -> NDArray[np.float64]:
        return mean_iou(totals)

    def _changes(self, outputs: Sequence[PackedMask], counts: Counts) -> list[Change]:
        rows = zip(self.lines, mean_iou(self._counts), mean_iou(counts), strict=True)
        return [
            Change(page.name, None, f"{before:.2f}", f"{after:.2f}", float(before - after))
            for page, before, after in rows
            if abs(before - after) >= 0.01
        ]


def _true_mask(page: Line, found: PackedMask, spec: Spec) -> PackedMask | None:
    if (regions := getattr(page, "regions", None)) is None:
        return None
    # Painted finer than a cell, or every region would gain half of one.
    fine, (height, width) = 2 * spec.layout.cell, found.shape
    scale = fine * width / load_annotated(page, "grey").shape[1]
    painted = paint(regions, scale, (fine * width, fine * height), spec)
    cells = cv2.resize(painted, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return PackedMask(cast(Pixels, cells))
