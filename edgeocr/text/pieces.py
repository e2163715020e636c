"""Lines wider than the largest bucket: cut into overlapping pieces, and joined once read."""

from bisect import bisect_left
from collections.abc import Sequence

from edgeocr.data.images import Pixels
from edgeocr.text.decoded import Decoded
from edgeocr.text.spec import Spec


def overlap_of(spec: Spec) -> int:
    return min(spec.height // 4 if spec.task == "page" else 4 * spec.height, spec.widths[-1] // 2)


def cut(line: Pixels, spec: Spec) -> list[Pixels]:
    widest, width = spec.widths[-1], line.shape[1]
    if width <= widest:
        return [line]
    overlap = overlap_of(spec)
    return [line[:, left : left + widest] for left in range(0, width - overlap, widest - overlap)]


def join(pieces: Sequence[Decoded], spec: Spec) -> Decoded:
    """One reading from those of the pieces that `cut` gave."""
    overlap = overlap_of(spec)
    whole = Decoded([], [], [])
    for index, piece in enumerate(pieces):
        left = index * (spec.widths[-1] - overlap)
        piece = piece._replace(positions=[left + position for position in piece.positions])
        keep, skip = _seam(whole, piece, left, overlap, spec.height / 2) if index else (0, 0)
        whole.characters[keep:] = piece.characters[skip:]
        whole.confidences[keep:] = piece.confidences[skip:]
        whole.positions[keep:] = piece.positions[skip:]
    return whole


def _seam(
    before: Decoded, after: Decoded, left: int, overlap: int, tolerance: float
) -> tuple[int, int]:
    """How many characters to keep of `before`, and how many to skip of `after`.

    The two place a character slightly differently, so a cut at a fixed column could double or
    drop one. A character that both read at the same place is a safe spot to change over.
    """
    middle = left + overlap / 2
    agreed = [
        (abs(ours - middle) + 4 * abs(ours - theirs), keep, skip)
        for keep in range(bisect_left(before.positions, left), len(before.positions))
        for skip, theirs in enumerate(after.positions)
        if abs((ours := before.positions[keep]) - theirs) <= tolerance
        and abs(ours - middle) <= overlap * 0.4
        and before.characters[keep] == after.characters[skip]
    ]
    if agreed:
        return min(agreed)[1:]
    return bisect_left(before.positions, middle), bisect_left(after.positions, middle)
