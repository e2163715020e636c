"""The geometry of a report's plots. The template draws them as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

WIDTH, HEIGHT = 440, 270
LEFT, RIGHT, TOP, BOTTOM = 50, WIDTH - 18, 14, HEIGHT - 44
_LABEL_HEIGHT, _TWO_LABELS = 14, 240


class Series(NamedTuple):
    name: str
    points: Sequence[tuple[float, float]]
    """One is drawn as a dot, and several as a line."""
    style: str
    """source, passed, failed, tried or a series' number."""


class Drawn(NamedTuple):
    series: Series
    points: list[tuple[float, float]]
    label_y: float
    label_left: bool


@dataclass(frozen=True)
class Chart:
    title: str
    x_name: str
    y_name: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    drawn: list[Drawn]
    limit: float | None
    """The height of the gate's limit."""


def chart(
    title: str, x_name: str, y_name: str, series: Sequence[Series], limit: float | None = None
) -> Chart:
    xs, ys = zip(*(point for each in series for point in each.points), strict=True)
    x_ticks, y_ticks = _ticks(0, max(xs)), _ticks(min([*ys, limit or math.inf]), max(ys))

    def x_of(value: float) -> float:
        return round(float(np.interp(value, (x_ticks[0], x_ticks[-1]), (LEFT, RIGHT))), 1)

    def y_of(value: float) -> float:
        return round(float(np.interp(value, (y_ticks[0], y_ticks[-1]), (BOTTOM, TOP))), 1)

    drawn: list[Drawn] = []
    for each in series:
        points = [(x_of(x), y_of(y)) for x, y in each.points]
        x, label_y = points[0]
        near = [other.label_y for other in drawn if abs(other.points[0][0] - x) < _TWO_LABELS]
        away = _LABEL_HEIGHT / 2 if label_y < (TOP + BOTTOM) / 2 else -_LABEL_HEIGHT / 2
        while any(abs(label_y - taken) < _LABEL_HEIGHT for taken in near):
            label_y += away
        drawn.append(Drawn(each, points, label_y, x > (LEFT + RIGHT) / 2))
    return Chart(
        title,
        x_name,
        y_name,
        [(x_of(value), f"{value:,g}") for value in x_ticks],
        [(y_of(value), f"{value:,g}") for value in y_ticks],
        drawn,
        limit and y_of(limit),
    )


def _ticks(low: float, high: float) -> list[float]:
    """About five round values that enclose the range."""
    rough = (high - low or 1) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
    first, last = math.floor(low / step), math.ceil(high / step)
    return [round(step * number, 9) for number in range(first, max(last, first + 1) + 1)]
