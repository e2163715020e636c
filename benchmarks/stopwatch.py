"""Checks `edgeocr bench` against a plain stopwatch around Reader, and Reader's memory over time.

python benchmarks/stopwatch.py BUNDLE [--data LINES]

Run it on an idle Linux machine. It exits with 1 if the two differ by over 10%, or if memory grows
by 5% or more after warm-up.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from edgeocr import Reader
from edgeocr.data.images import Pixels
from edgeocr.data.lines import Line, read_lines
from edgeocr.data.samples import sample_lines
from edgeocr.devices.image_files import file_content
from edgeocr.devices.throughput import spread
from edgeocr.text.preprocess import load_line

MOST_DIFFERENCE = 10
MOST_GROWTH = 5


def by_bench(bundle: str, folder: str, count: int, seconds: float) -> tuple[float, float]:
    command = ["bench", bundle, "--data", folder, "--lines", str(count), "--seconds", str(seconds)]
    printed = subprocess.check_output([sys.executable, "-m", "edgeocr", *command, "--json"])
    [result] = json.loads(printed)
    return result["lines_per_second"], result["latency_ms"]["p50"]


def by_stopwatch(bundle: str, paths: list[Path], seconds: float) -> tuple[float, float]:
    """Shares no timing code with bench."""
    with Reader(bundle) as reader:
        reader.warm_up()
        start = time.perf_counter()
        deque(reader.read(paths * 2), maxlen=0)
        many = paths * max(1, round(2 * seconds / (time.perf_counter() - start)))
        start = time.perf_counter()
        deque(reader.read(many), maxlen=0)
        rate = len(many) / (time.perf_counter() - start)
        milliseconds = []
        for path in paths * 3:
            start = time.perf_counter()
            reader.read_one(path)
            milliseconds.append(1000 * (time.perf_counter() - start))
    return rate, median(milliseconds[len(paths) :])


def agrees(bundle: str, lines: Sequence[Line], seconds: float, repeats: int) -> bool:
    with TemporaryDirectory() as folder:
        # An image is known by its content, so one suffix serves for all.
        paths = [Path(folder, f"{number:06}.png") for number in range(len(lines))]
        for path, line in zip(paths, lines, strict=True):
            path.write_bytes(file_content(line.image))
        runs = [
            (by_bench(bundle, folder, len(paths), seconds), by_stopwatch(bundle, paths, seconds))
            for _ in range(repeats)
        ]
    bench, stopwatch = np.median(runs, axis=0)
    differences = 100 * (bench / stopwatch - 1)
    print(f"Medians of {repeats} alternating runs on {len(lines):,} lines:")
    for row in zip(("lines/s", "p50 in ms"), bench, stopwatch, differences, strict=True):
        print("  {}: bench {:,.3f}, stopwatch {:,.3f} ({:+.1f}%)".format(*row))
    return bool(abs(differences).max() <= MOST_DIFFERENCE)


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def holds_steady(bundle: str, lines: Sequence[Line], warm_up: int, count: int) -> bool:
    chance = np.random.default_rng(0)
    with Reader(bundle) as reader:
        widest = reader.spec.widths[-1] * 5 // 4  # Some lines are read in pieces.
        text = np.hstack([load_line(line.image, reader.spec) for line in lines[:100]])
        ribbon = np.hstack([text] * (2 + widest // text.shape[1]))

        def random_lines(count: int) -> Iterator[Pixels]:
            for _ in range(count):
                left = chance.integers(text.shape[1])
                yield ribbon[:, left : left + chance.integers(8, widest + 1)]

        reader.warm_up()
        sizes = []
        for part in (warm_up, *[count // 10] * 10):
            deque(reader.read(random_lines(part)), maxlen=0)
            sizes.append(resident_mb())
    growth = 100 * (max(sizes[1:]) / sizes[0] - 1)
    print(f"{count // 10 * 10:,} lines 8 to {widest:,} pixels wide, after {warm_up:,} to warm up:")
    print(f"  resident MB: {', '.join(f'{size:.1f}' for size in sizes)} (at most {growth:+.1f}%)")
    return growth < MOST_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("--data", type=Path, help="default: rendered sample lines")
    parser.add_argument("--lines", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--warm-up", type=int, default=5_000)
    parser.add_argument("--memory-lines", type=int, default=100_000)
    given = parser.parse_args()
    lines = spread(read_lines(given.data) if given.data else sample_lines(given.lines), given.lines)
    # Memory first: what the timing runs free would be room to grow in unseen.
    steady = holds_steady(given.bundle, lines, given.warm_up, given.memory_lines)
    agreeing = agrees(given.bundle, lines, given.seconds, given.repeats)
    sys.exit(0 if steady and agreeing else 1)


if __name__ == "__main__":
    main()
