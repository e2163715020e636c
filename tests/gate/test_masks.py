import numpy as np
import pytest

from edgeocr.data.samples import sample_pages
from edgeocr.errors import InputError
from edgeocr.gate.masks import MaskBaseline
from edgeocr.pages.masks import PackedMask, paint
from edgeocr.text.spec import Spec

SPEC = Spec(task="page", charset=("text", "stamp"), height=512, widths=(512, 1024))
PAGES = sample_pages(8)
CELLS = [paint(page.regions, 0.5, (260, len(page.image) // 2), SPEC) for page in PAGES]
MASKS = [*map(PackedMask, CELLS)]


def test_regions_that_lose_their_cores_fail_though_iou_holds():
    baseline, rims = (
        MaskBaseline(PAGES, MASKS, SPEC),
        [PackedMask(np.where(each, 3, 0).astype(np.uint8)) for each in CELLS],
    )
    assert baseline.compare(rims).drop == 0
    assert baseline.other_failures(rims) and not baseline.other_failures(MASKS)


def test_a_stray_cell_of_an_absent_class_hardly_moves_the_mean():
    cells = CELLS[0].copy()
    cells[0, 0] = 2
    strayed = [PackedMask(cells), *MASKS[1:]]
    assert abs(MaskBaseline(PAGES, MASKS, SPEC).compare(strayed).drop) < 0.01


def test_a_source_that_calls_everything_text_is_refused():
    MaskBaseline(PAGES, MASKS, SPEC).require_evidence()
    with pytest.raises(InputError, match="barely finds"):
        MaskBaseline(
            PAGES, [PackedMask(np.ones_like(each)) for each in CELLS], SPEC
        ).require_evidence()
