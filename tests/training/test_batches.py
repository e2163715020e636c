import numpy as np

from edgeocr.builtin import checkpoint_path
from edgeocr.calibration.selection import batches_of
from edgeocr.models.checkpoint import load_checkpoint
from edgeocr.reading.pipeline import Pipeline
from edgeocr.text.greedy import GreedyDecoder
from edgeocr.training.batches import load_batch, plan_epoch
from edgeocr.training.settings import Settings
from edgeocr.training.store import LineStore
from tests.fakes.recogniser import BarSession


def rows_of(batches):
    return sorted(np.asarray(row).tobytes() for batch in batches for row in batch)


def test_training_calibration_and_reading_feed_the_same_bytes_in_any_batch(samples):
    model, lines = load_checkpoint(checkpoint_path("builtin")), samples[:60]
    spec, served = model.spec, []

    class KeepsItsInput(BarSession):
        def __call__(self, batch):
            served.append(batch.copy())
            return super().__call__(batch)

    with Pipeline(KeepsItsInput(), spec, GreedyDecoder(spec)) as pipeline:
        assert len([*pipeline.read(line.image for line in lines * 6)]) == 360
    store, rng = LineStore([lines], model, knows_case=True), np.random.default_rng(0)
    steps = plan_epoch(store, np.arange(60), spec, Settings(augment=False), 1, rng)
    trained = [load_batch(store, pick, spec, None).pixels for step in steps for pick in step]
    alone = rows_of(batches_of(lines, spec, size=1))
    assert rows_of(trained) == alone
    assert rows_of(served) == sorted(alone * 6) and max(map(len, served)) > 1


def test_few_shapes_gives_each_width_one_batch_size_and_leaves_no_line_out(samples):
    model, rng = load_checkpoint(checkpoint_path("builtin")), np.random.default_rng(0)
    store = LineStore([samples], model, knows_case=True)
    lines = np.arange(len(store.lines))
    steps = plan_epoch(store, lines, model.spec, Settings(), 1, rng, few_shapes=True)
    picks = [pick for step in steps for pick in step]
    shapes = {(model.spec.bucket(pick.widths.max()), len(pick.lines)) for pick in picks}
    assert len(shapes) == len(dict(shapes)) < len(picks)
    assert {line for pick in picks for line in pick.lines} == set(lines)
