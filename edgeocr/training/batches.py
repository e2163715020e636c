"""Which lines go together, and in what order."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from edgeocr.text.preprocess import resize, stack
from edgeocr.text.spec import ORDINARY_ASPECT, Spec
from edgeocr.training.augment import augment
from edgeocr.training.settings import Settings
from edgeocr.training.store import LineStore

# Lines of one width are alike (short ones are prices), so a step sums batches of several widths.
BATCHES_PER_STEP = 3
_FULL_WIDTH_FROM = 0.7


class Pick(NamedTuple):
    """The lines of one batch, and the width that each is scaled to."""

    lines: NDArray[np.intp]
    widths: NDArray[np.intp]
    in_place: bool = False
    """Whether the strokes must stay where a teacher saw them."""


class Batch(NamedTuple):
    pixels: Tensor
    targets: Tensor
    """Lines x longest label, filled up with the blank."""
    lengths: Tensor
    caseless: Tensor
    taught: Tensor | None = None
    """A teacher's probabilities as lines x steps x classes. Zero where it has nothing to say."""


def mixed(is_real: NDArray[np.bool_], settings: Settings, rng: Generator) -> NDArray[np.intp]:
    """One epoch's items: each real one, and synthetic ones to make up their share."""
    real, synthetic = np.flatnonzero(is_real), np.flatnonzero(~is_real)
    if not len(synthetic):
        return real
    wanted = round(len(real) * settings.synthetic_share / (1 - settings.synthetic_share))
    return np.concatenate([real, np.resize(rng.permutation(synthetic), wanted)])


def plan_epoch(
    store: LineStore,
    lines: NDArray[np.intp],
    spec: Spec,
    settings: Settings,
    progress: float,
    rng: Generator,
    few_shapes: bool = False,
) -> list[list[Pick]]:
    """Steps that show each of the lines once, in batches of one bucket.

    `few_shapes` fills a bucket's last batch with repeats, since cuDNN is slow on each new shape.
    """
    lines = rng.permutation(lines)
    scale = np.interp(progress, (0, _FULL_WIDTH_FROM), (settings.squeeze, 1))
    jitter = np.exp(rng.uniform(-0.15, 0.15, len(lines))) if settings.augment else 1
    widths = np.rint(store.widths[lines] * scale * jitter).astype(np.intp)
    widths = widths.clip(store.least_widths[lines], spec.widths[-1])
    buckets = np.searchsorted(spec.widths, widths)
    columns = settings.batch * ORDINARY_ASPECT * spec.height * scale / BATCHES_PER_STEP
    picks = []
    for bucket in np.unique(buckets):
        members = np.flatnonzero(buckets == bucket)
        size = max(2, round(columns / spec.widths[bucket]))
        if few_shapes:
            size = min(size, 1 << (len(members) - 1).bit_length())
            members = np.resize(members, -(-len(members) // size) * size)
        for part in np.array_split(members, -(-len(members) // size)):
            picks.append(Pick(lines[part], widths[part]))
    order = rng.random(len(picks))
    if settings.curriculum and progress == 0:
        order += 2 * np.linspace(0, 1, len(picks))
    picks = [picks[index] for index in np.argsort(order)]
    return [picks[at : at + BATCHES_PER_STEP] for at in range(0, len(picks), BATCHES_PER_STEP)]


def load_batch(store: LineStore, pick: Pick, spec: Spec, rng: Generator | None) -> Batch:
    """The batch, augmented if there is an `rng`."""
    sized = zip(pick.lines, pick.widths, strict=True)
    images = [resize(store.pixels(line), int(width), spec) for line, width in sized]
    if rng:
        images = [augment(image, rng, pick.in_place) for image in images]
    labels = [store.targets[line] for line in pick.lines]
    longest = max(1, *map(len, labels))
    return Batch(
        torch.from_numpy(stack(images, spec.bucket(int(pick.widths.max())), spec)),
        torch.tensor([label + [spec.blank] * (longest - len(label)) for label in labels]),
        torch.tensor([len(label) for label in labels]),
        torch.tensor([store.caseless[line] for line in pick.lines]),
    )
