"""A sheet of paper to set text on, and what a camera or scanner makes of it."""

from dataclasses import dataclass, field
from random import Random
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeocr.data.formats.entry import TEXT_CLASS, Region, box_points
from edgeocr.training.synthetic.fonts import Face
from edgeocr.training.synthetic.typeset import BASELINE, CAP_HEIGHT, typeset

_MARGIN = 0.25
_DESCENT = 0.15


@dataclass(frozen=True)
class SetLine:
    """Text as ink at its final size."""

    text: str
    ink: NDArray[np.uint8]
    baseline: float
    size: float
    """The height of its capitals."""

    @property
    def width(self) -> int:
        return int(self.ink.shape[1])


def set_line(text: str, face: Face, size: float, stretch: float, rng: Random) -> SetLine | None:
    if not set(text) <= face.characters or (ink := typeset(text, face, rng)) is None:
        return None
    left, _, width, _ = cv2.boundingRect(ink)
    scale = size / CAP_HEIGHT
    shape = (max(1, round(width * scale * stretch)), round(len(ink) * scale))
    scaled = cv2.resize(ink[:, left : left + width], shape, interpolation=cv2.INTER_AREA)
    return SetLine(text, scaled.astype(np.uint8), BASELINE * scale, size)


@dataclass
class Sheet:
    ink: NDArray[np.uint8]
    regions: list[Region] = field(default_factory=list)

    def write(
        self,
        lines: list[SetLine],
        left: float,
        baseline: float,
        pitch: float = 0,
        label: str = TEXT_CLASS,
    ) -> None:
        """One region of these lines, if they fit on the sheet."""
        x, size = round(left), lines[0].size
        tops = [round(baseline + n * pitch - line.baseline) for n, line in enumerate(lines)]
        right, end = x + max(line.width for line in lines), tops[-1] + len(lines[-1].ink)
        if min(x, tops[0]) < 0 or right > self.ink.shape[1] or end > len(self.ink):
            return
        for top, line in zip(tops, lines, strict=True):
            slot = self.ink[top : top + len(line.ink), x : x + line.width]
            np.maximum(slot, line.ink, out=slot)
        margin, last = _MARGIN * size, baseline + (len(lines) - 1) * pitch
        outline = box_points(
            x - margin, baseline - size - margin, right + margin, last + _DESCENT * size + margin
        )
        text = "\n".join(line.text for line in lines)
        self.regions.append(Region("", label, outline, text, len(lines) == 1))

    def frame(
        self, left: float, top: float, right: float, bottom: float, thickness: int = 1
    ) -> None:
        corners = (round(left), round(top)), (round(right), round(bottom))
        cv2.rectangle(self.ink, *corners, (255,), thickness)


def photographed(sheet: Sheet, rng: Random, by_hand: bool) -> tuple[bytes, list[Region]]:
    """A JPEG, and the regions where they then lie. `by_hand` adds a desk, a slant and shadows."""
    noise = np.random.default_rng(rng.getrandbits(32))
    height, width = sheet.ink.shape
    paper = rng.uniform(185, 250) if by_hand else rng.uniform(235, 255)
    printed = paper - sheet.ink * np.float32(rng.uniform(0.55, 0.95) * paper / 255)
    border = round(0.07 * width * by_hand)
    size = (width + 2 * border, height + 2 * border)
    corners = np.array(box_points(0, 0, width, height), np.float32)
    turn = cv2.getRotationMatrix2D(
        (width / 2, height / 2), rng.gauss(0, 1.8 if by_hand else 0.4), rng.uniform(0.95, 1.02)
    )
    moved = cv2.transform(corners[None], turn)[0] + border + noise.normal(0, 0.2 * border, (4, 2))
    view = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))
    photo: NDArray[Any] = np.full(size[::-1], paper, np.float32)
    if by_hand:
        grain = _field(size, rng.choice((6, 40, 200)), rng.choice((6, 40, 200)), noise)
        photo = (rng.uniform(30, 200) + rng.uniform(0, 25) * grain).astype(np.float32)
    cv2.warpPerspective(printed, view, size, photo, borderMode=cv2.BORDER_TRANSPARENT)
    if by_hand:
        photo *= 1 - rng.uniform(0.03, 0.15) * np.abs(_field(size, 4, 4, noise))
    photo = cv2.GaussianBlur(photo, (5, 5), rng.uniform(0.3, 1.0))
    photo = photo + rng.uniform(0, 5) * noise.standard_normal(photo.shape, np.float32)
    quality = (cv2.IMWRITE_JPEG_QUALITY, rng.randint(55, 92))
    jpeg = cv2.imencode(".jpg", photo.clip(0, 255).astype(np.uint8), quality)[1].tobytes()

    def seen(region: Region) -> Region:
        points = cv2.perspectiveTransform(np.array([region.points], np.float64), view)[0]
        return region._replace(points=tuple(map(tuple, points.round(1).tolist())))

    return jpeg, [*map(seen, sheet.regions)]


def _field(
    size: tuple[int, int], across: int, down: int, noise: np.random.Generator
) -> NDArray[Any]:
    knots = noise.standard_normal((down, across), np.float32)
    return cv2.resize(knots, size, interpolation=cv2.INTER_CUBIC)
