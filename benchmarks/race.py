"""Timing several recognisers on the same lines, in one run."""

import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from edgeocr.data.images import Pixels
from edgeocr.reading.pipeline import Pipeline
from edgeocr.text.metrics import score

# OpenVINO compiles each shape once on each of its requests, which takes more than one pass.
WARM_UP_SECONDS = 10

Contestant = Callable[[list[Pixels]], list[str]]
"""From decoded lines, grey or RGB, to their texts."""


class Result(NamedTuple):
    f1: float
    """Word F1, ignoring case."""
    lines_per_second: float
    """The median over the rounds."""


def reading_with(pipeline: Pipeline) -> Contestant:
    return lambda images: [reading.text for reading in pipeline.read(images)]


def race(
    contestants: Mapping[str, Contestant],
    images: list[Pixels],
    labels: Sequence[str],
    rounds: int = 3,
    least_seconds: float = 1.0,
) -> dict[str, Result]:
    """Untimed passes warm each up and score it. Then they take turns, so that a change in the
    machine's load falls on all alike. A fast one repeats its pass for `least_seconds` a round.
    """
    f1 = {}
    for name, read in contestants.items():
        start = time.perf_counter()
        f1[name] = score(read(images), labels, ignore_case=True).f1
        while time.perf_counter() - start < WARM_UP_SECONDS:
            read(images)
        print(f"{name}: F1 {f1[name]:.2f}", file=sys.stderr)
    rates: dict[str, list[float]] = {name: [] for name in contestants}
    for number in range(1, rounds + 1):
        for name, read in contestants.items():
            passes, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < least_seconds or not passes:
                read(images)
                passes += 1
            rates[name].append(passes * len(images) / elapsed)
            print(f"Round {number}, {name}: {rates[name][-1]:,.1f} lines/s", file=sys.stderr)
    return {name: Result(f1[name], statistics.median(rates[name])) for name in contestants}


def print_table(results: Mapping[str, Result], ours: str, unit: str = "Lines") -> None:
    """A Markdown table, with the contestant named `ours` set against each of the others."""
    print(f"| System | F1 | {unit}/s | Speed of {ours} | F1 of {ours} |\n|---|---|---|---|---|")
    for name, result in results.items():
        ratio = results[ours].lines_per_second / result.lines_per_second
        against = " | " if name == ours else f"{ratio:.2f}x | {results[ours].f1 - result.f1:+.2f}"
        print(f"| {name} | {result.f1:.2f} | {result.lines_per_second:,.1f} | {against} |")
