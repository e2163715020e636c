import numpy as np
import pytest

from edgeocr.data.images import load_image
from edgeocr.training.augment import AUGMENTATIONS


@pytest.mark.parametrize("change", [change for change, _ in AUGMENTATIONS])
@pytest.mark.parametrize("colour", ["grey", "rgb"])
def test_each_changes_a_copy_and_keeps_its_size_and_likeness(change, colour, samples):
    line = load_image(samples[0].image, colour)[:, :60].copy()
    line.flags.writeable = False
    changed = change(line, np.random.default_rng(0))
    assert (changed.shape, changed.dtype) == (line.shape, np.uint8)
    assert not np.array_equal(changed, line)
    assert np.corrcoef(changed.ravel(), line.ravel())[0, 1] > 0.2
    assert change(line[:, :1], np.random.default_rng(0)).shape == line[:, :1].shape
