"""Reading order: rows from the top, each from the left."""

from collections.abc import Sequence

from edgeocr.pages.boxes import Box, skew_of


def rows_of(boxes: Sequence[Box]) -> list[list[int]]:
    """The boxes' indices. Columns of prose are read across, as a receipt's must be."""
    skew = skew_of(boxes)
    extents = [box.extent(skew) for box in boxes]
    rows: list[list[int]] = []
    for index in sorted(range(len(boxes)), key=lambda index: extents[index][1]):
        if rows and _joins(extents[index], [extents[other] for other in rows[-1]]):
            rows[-1].append(index)
        else:
            rows.append([index])
    return [sorted(row, key=lambda index: extents[index][0]) for row in rows]


def _joins(box: Sequence[float], row: Sequence[Sequence[float]]) -> bool:
    """Level with the box that began the row, and under none of the others."""
    left, top, right, bottom = box
    _, first_top, _, first_bottom = row[0]
    is_level = min(bottom, first_bottom) - max(top, first_top) > 0.45 * min(
        bottom - top, first_bottom - first_top
    )
    overlaps = (min(right, other[2]) - max(left, other[0]) for other in row)
    return is_level and max(overlaps) < min(bottom - top, (right - left) / 2)
