"""Dividing lines between uses, without one page feeding two of them."""

import random
from collections import defaultdict
from collections.abc import Sequence

from edgeocr.data.lines import Line


def split_off(lines: Sequence[Line], count: int, seed: int) -> tuple[list[Line], list[Line]]:
    """About `count` lines, and the rest.

    Lines of one page look alike, so pages stay whole. Where they are too few or too large for
    that, as when every image is in one folder, the lines are divided singly.
    """
    shuffle = random.Random(seed).shuffle
    by_page: defaultdict[str, list[int]] = defaultdict(list)
    for index, line in enumerate(lines):
        by_page[line.page].append(index)
    pages = list(by_page.values())
    shuffle(pages)
    taken: list[int] = []
    for page in pages:
        if len(taken) < count and len(taken) + len(page) <= count * 1.5:
            taken += page
    if len(taken) < count * 0.6 or len(taken) == len(lines):
        taken = list(range(len(lines)))
        shuffle(taken)
        del taken[count:]
    chosen = set(taken)
    return (
        [line for index, line in enumerate(lines) if index in chosen],
        [line for index, line in enumerate(lines) if index not in chosen],
    )
