"""Random damage to a training line, of the kinds that cameras, scanners and printers do."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgeocr.data.images import Pixels

Picture = NDArray[Any]


def warp(line: Picture, rng: Generator) -> Picture:
    """Rotation, slant, margins and perspective at once, so that pixels are resampled only once."""
    height, width = line.shape[:2]
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    top, bottom = rng.uniform(-0.05, 0.12, 2)
    left, right = rng.uniform(-0.01, 0.12, 2)
    tilt, slant = rng.uniform(-0.05, 0.05), rng.uniform(-0.07, 0.07)
    moves = np.array(
        [
            [-left + slant, -top + tilt],
            [right + slant, -top - tilt],
            [right - slant, bottom - tilt],
            [-left - slant, bottom + tilt],
        ]
    )
    moves[:, 1] += rng.uniform(-0.015, 0.015, 4)
    seen = (corners + moves * height).astype(np.float32)
    sample = line[::3, ::4].reshape(-1, line[0, 0].size)
    median = np.sort(sample, axis=0)[len(sample) // 2]  # np.median takes longer than the warp.
    return cv2.warpPerspective(
        line,
        cv2.getPerspectiveTransform(seen, corners),
        (width, height),
        borderValue=median.tolist(),
    )


def elastic(line: Picture, rng: Generator) -> Picture:
    height, width = line.shape[:2]
    knots = rng.normal(0, height / 50, (3, 2 + 2 * width // height, 2)).astype(np.float32)
    field = cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)
    rows, columns = np.indices((height, width), np.float32)
    return cv2.remap(
        line,
        columns + field[..., 0],
        rows + field[..., 1],
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )


def stroke_weight(line: Picture, rng: Generator) -> Picture:
    change = cv2.erode if rng.random() < 0.5 else cv2.dilate
    share = rng.uniform(0.3, 0.8)
    return cv2.addWeighted(change(line, np.ones((2, 2), np.uint8)), share, line, 1 - share, 0)


def gaussian_blur(line: Picture, rng: Generator) -> Picture:
    return cv2.GaussianBlur(line, (5, 5), rng.uniform(0.4, 1.1))


def motion_blur(line: Picture, rng: Generator) -> Picture:
    streak = (np.eye(3), np.eye(3)[::-1], np.ones((1, 3)), np.ones((3, 1)))[rng.integers(4)]
    return cv2.filter2D(line, -1, streak / 3)


def background(line: Picture, rng: Generator) -> Picture:
    """Shadows, stains and faded stretches."""
    height, width = line.shape[:2]
    knots = rng.random((2, 2 + width // height), np.float32)
    strength = cv2.resize(knots, (width, height)) * rng.uniform(0.2, 0.6)
    strength = strength.reshape(height, width, *[1] * (line.ndim - 2))
    towards = rng.uniform(80, 255)
    return np.asarray(line + (towards - line.astype(np.float32)) * strength, np.uint8)


def brightness_and_contrast(line: Picture, rng: Generator) -> Picture:
    levels = (np.arange(256) / 255) ** np.exp(rng.uniform(-0.6, 0.7))
    black, white = rng.uniform(-20, 70), rng.uniform(190, 270)
    return cv2.LUT(line, (black + levels * (white - black)).clip(0, 255).astype(np.uint8))


def gaussian_noise(line: Picture, rng: Generator) -> Picture:
    noise = rng.standard_normal(line.shape, np.float32) * rng.uniform(0.03, 0.25) * line.std()
    return np.asarray((line + noise).clip(0, 255), np.uint8)


def salt_and_pepper(line: Picture, rng: Generator) -> Picture:
    chance = rng.random(line.shape[:2], np.float32)
    speckled = line.copy()
    speckled[chance < rng.uniform(0, 0.003)] = line.min()
    speckled[chance > rng.uniform(0.95, 1)] = line.max()
    return speckled


def low_resolution(line: Picture, rng: Generator) -> Picture:
    height, width = line.shape[:2]
    across, down = rng.uniform(0.4, 0.8, 2)
    size = (max(1, round(width * across)), max(1, round(height * down)))
    return cv2.resize(cv2.resize(line, size), (width, height))


def lost_ink(line: Picture, rng: Generator) -> Picture:
    """Streaks and spots, smaller than a letter, that only its neighbours can make up for."""
    height, width = line.shape[:2]
    worn, paper = line.copy(), line.max()
    for _ in range(rng.integers(1, 2 + width // (2 * height))):
        tall, wide = ((1, 0.1), (0.3, 0.3), (0.07, 2))[rng.integers(3)]
        rows, columns = np.ceil(np.array([tall, wide]) * height * rng.uniform(0.5, 1)).astype(int)
        top, left = rng.integers(height - rows + 1), rng.integers(width)
        worn[top : top + rows, left : left + columns] = paper
    return worn


def ruled_edge(line: Picture, rng: Generator) -> Picture:
    """The rule of a table or form, caught at the top or the bottom."""
    height = len(line)
    ruled, inset = line.copy(), rng.integers(1 + height // 10)
    rows = ruled[:: rng.choice((-1, 1))]
    rows[inset : inset + rng.integers(1, 2 + height // 12)] = line.min()
    return ruled


AUGMENTATIONS: tuple[tuple[Callable[[Picture, Generator], Picture], float], ...] = (
    (warp, 0.6),
    (elastic, 0.12),
    (stroke_weight, 0.2),
    (lost_ink, 0.15),
    (ruled_edge, 0.04),
    (low_resolution, 0.1),
    (gaussian_blur, 0.12),
    (motion_blur, 0.04),
    (background, 0.15),
    (brightness_and_contrast, 0.35),
    (gaussian_noise, 0.15),
    (salt_and_pepper, 0.05),
)
_ALTER_STROKES = (warp, elastic, lost_ink, ruled_edge, low_resolution)


def augment(line: Pixels, rng: Generator, in_place: bool = False) -> Pixels:
    """A damaged copy of the same size. `in_place` leaves every stroke where it was."""
    for change, chance in AUGMENTATIONS:
        if rng.random() < chance and not (in_place and change in _ALTER_STROKES):
            line = change(line, rng)
    return line
