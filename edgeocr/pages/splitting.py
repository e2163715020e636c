"""A region's lines, by the projection profile of Manmatha and Srimal.

A straight cut between two lines would take off descenders and tone marks. So the profile only finds
the lines, and each connected stroke then goes whole to one of them.
"""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeocr.data.images import Pixels
from edgeocr.pages.boxes import Box

_LEAST_CONTRAST = 25
_SLOPES = np.radians(np.linspace(-3, 3, 25))
_MARGIN = 0.22
_ROUNDS = 3


def split_lines(page: Pixels, region: Box) -> list[tuple[Box, Pixels]]:
    """From the top: each line's box, and its image with the other lines' strokes painted out."""
    ink = _without_frames(_ink(region.cut_from(page)))
    if not ink.any():
        return []
    # Wider than the region, since its edge may pass through a stroke.
    spare = 0.6 * _letter_height(cv2.connectedComponentsWithStats(ink)[2][1:])
    area = region._replace(
        width=region.width + 2 * spare,
        height=region.height + 2 * spare,
        angle=region.angle + _slope(ink),
    )
    picture = area.cut_from(page)
    ink = _ink(picture)
    owners = _owners(_without_rules(_without_frames(ink), spare), round(spare))
    paper = np.median(picture[ink == 0], axis=0)
    lines = []
    for number in range(1, int(owners.max()) + 1):
        own = (owners == number).astype(np.uint8)
        left, top, width, height = cv2.boundingRect(own)
        if not width:
            continue
        margin = max(1, round(_MARGIN * height))
        right, bottom = (
            min(left + width + margin, own.shape[1]),
            min(top + height + margin, len(own)),
        )
        left, top = max(left - margin, 0), max(top - margin, 0)
        window = np.s_[top:bottom, left:right]
        image = picture[window].copy()
        image[_widened(ink[window] - own[window]) > _widened(own[window])] = paper
        lines.append((area.part(left, top, right, bottom), image))
    return sorted(lines, key=lambda line: line[0].extent(area.angle)[1])


def _widened(ink: NDArray[Any]) -> NDArray[Any]:
    """With the grey fringe of its strokes."""
    return cv2.dilate(ink, np.ones((3, 3), np.uint8))


def _ink(picture: Pixels) -> Pixels:
    """1 for ink, taken to be whichever of dark and light there is less of."""
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    _, dark = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    if abs(cv2.mean(grey, dark)[0] - cv2.mean(grey, 1 - dark)[0]) < _LEAST_CONTRAST or dark.all():
        return np.zeros(grey.shape, np.uint8)
    return cast(Pixels, 1 - dark if dark.mean() > 0.6 else dark)


def _letter_height(stats: NDArray[Any]) -> float:
    """The median height of the strokes, each counting by its ink, so that marks hardly do."""
    heights, areas = stats[:, cv2.CC_STAT_HEIGHT], stats[:, cv2.CC_STAT_AREA]
    is_letter = stats[:, cv2.CC_STAT_WIDTH] < 12 * heights
    order = heights.argsort()
    weights = np.cumsum((np.minimum(areas, 3 * heights**1.5) * (is_letter + 1e-6))[order])
    return float(heights[order][np.searchsorted(weights, weights[-1] / 2)])


def _slope(ink: Pixels) -> float:
    """The remaining skew: that at which the rows' profile is sharpest."""
    rows, columns = (each[:: 1 + len(each) // 5000] for each in np.nonzero(ink))
    if np.ptp(columns) < 100:
        return 0.0
    shifted = np.rint(rows - np.tan(_SLOPES)[:, None] * columns).astype(np.intp)
    sharpness = [np.square(np.bincount(each - each.min())).sum() for each in shifted]
    best, level = int(np.argmax(sharpness)), len(_SLOPES) // 2
    return float(_SLOPES[best]) if sharpness[best] > 1.03 * sharpness[level] else 0.0


def _without_frames(ink: Pixels) -> Pixels:
    """A field's printed box would pass for one tall letter. What touches it stays."""
    found: tuple[Any, ...] = cv2.connectedComponentsWithStats(ink)
    _, strokes, stats, _ = found
    _, _, widths, heights, areas = stats.T
    is_large = (widths > 0.4 * ink.shape[1]) & (heights > max(0.4 * len(ink), 20))
    is_frame = is_large & (areas < 0.15 * widths * heights)
    is_frame[0] = False
    frames = is_frame[strokes].astype(np.uint8)
    if not is_frame.any():
        return ink
    across, down = (
        (1, widths[is_frame].min() // 4 * 2 + 1),
        (heights[is_frame].min() // 5 * 4 + 1, 1),
    )
    wide = _widened(frames)
    sides = [
        cv2.morphologyEx(wide, cv2.MORPH_OPEN, np.ones(bar, np.uint8)) for bar in (across, down)
    ]
    if not all(side.any() for side in sides):
        return ink
    return cast(Pixels, ink * (1 - _widened(np.maximum(*sides))))


def _without_rules(ink: Pixels, spare: float) -> Pixels:
    """A form's underlines would join the letters on them into one stroke."""
    bar = np.ones((1, round(6 * spare) | 1), np.uint8)
    return cast(Pixels, ink - cv2.morphologyEx(ink, cv2.MORPH_OPEN, bar, borderValue=(0,)))


def _owners(ink: Pixels, spare: int) -> NDArray[np.int32]:
    """Each pixel's line, from 1. Strokes that belong to the region's neighbours get 0.

    A short or small line hides beside a long one, and shows once that is taken away.
    """
    owners, least_height = np.zeros(ink.shape, np.int32), 0.0
    for _ in range(_ROUNDS):
        found, height = _main_lines(ink * (owners == 0), spare, least_height)
        if not found.any():
            break
        owners += np.where(found > 0, found + owners.max(), 0)
        least_height = least_height or max(5, 0.35 * height)
    return owners


def _main_lines(ink: Pixels, spare: int, least_height: float) -> tuple[NDArray[np.int32], float]:
    found: tuple[Any, ...] = cv2.connectedComponentsWithStats(ink)
    _, strokes, stats, centres = found
    half = np.array(ink.shape[::-1]) / 2
    is_inside = (np.abs(centres - half) < half - (spare / 2, spare)).all(1)
    is_inside[0] = False
    nothing = np.zeros(ink.shape, np.int32), 0.0
    if not is_inside.any() or (height := _letter_height(stats[is_inside])) < least_height:
        return nothing
    is_letter = stats[:, cv2.CC_STAT_HEIGHT] >= 0.6 * height
    is_letter[0] = False
    middles = _line_middles((is_letter & is_inside)[strokes].sum(1), height)
    if not len(middles):
        return nothing
    line_of_row = 1 + np.searchsorted((middles[:-1] + middles[1:]) / 2, np.arange(len(ink)))
    line_of_stroke = line_of_row[np.nan_to_num(centres[:, 1]).astype(np.intp)]
    is_level = is_inside & (np.abs(centres[:, 1] - middles[line_of_stroke - 1]) < 0.8 * height)
    tops, bottoms = stats[:, 1], stats[:, 1] + stats[:, 3]
    # Only a stroke that runs through two lines is cut, half way between them.
    is_cut = is_inside & (np.searchsorted(middles, bottoms) - np.searchsorted(middles, tops) > 1)
    whole = np.where(is_letter & is_level, line_of_stroke, 0)
    owners = np.where(is_cut[strokes], line_of_row[:, None], whole[strokes]).astype(np.int32)
    _give_marks(owners, strokes, is_letter, is_level, height)
    return owners, height


def _line_middles(profile: NDArray[Any], height: float) -> NDArray[np.intp]:
    column = profile.astype(np.float32)[:, None]
    smooth = cv2.GaussianBlur(column, (1, 0), 0, None, 0.35 * height, cv2.BORDER_CONSTANT)[:, 0]
    window = np.ones((2 * round(0.75 * height) + 1, 1), np.uint8)
    peaks = np.flatnonzero((smooth == cv2.dilate(smooth[:, None], window)[:, 0]) & (profile > 0))
    return peaks[np.diff(peaks, prepend=-np.inf) > 0.75 * height]


def _give_marks(
    owners: NDArray[np.int32],
    strokes: NDArray[Any],
    is_letter: NDArray[np.bool_],
    is_level: NDArray[np.bool_],
    height: float,
) -> None:
    """A mark goes with the nearest letter, whatever row it is in. Stacked marks follow in turn."""
    settled = is_letter[strokes]
    rows, columns = np.nonzero(~settled & (strokes > 0))
    for reach in (0.2 * height, 0.3 * height, 0.45 * height, np.inf):
        if not len(rows):
            return
        distances, nearest = cv2.distanceTransformWithLabels(
            (~settled).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        marks, gaps = strokes[rows, columns], distances[rows, columns]
        by_gap = np.lexsort((gaps, marks))
        closest = by_gap[np.unique(marks[by_gap], return_index=True)[1]]
        closest = closest[
            (gaps[closest] <= reach + 1) & (is_level[marks[closest]] | (reach < height))
        ]
        owner_of = np.full(len(is_letter), -1)
        owner_of[marks[closest]] = owners[settled][nearest[rows[closest], columns[closest]] - 1]
        given = owner_of[marks] >= 0
        owners[rows[given], columns[given]] = owner_of[marks[given]]
        settled[rows[given], columns[given]] = True
        rows, columns = rows[~given], columns[~given]
