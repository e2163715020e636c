"""Students and the built-in models, timed beside RapidOCR.

python benchmarks/students.py --peers FOLDER --lines LINES --every 5 BUNDLE...
python benchmarks/students.py --peers FOLDER --pages PAGES [LINE_BUNDLE PAGE_BUNDLE]...
"""

import argparse
import statistics
import time
import timeit
from collections import deque
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import peers
from race import print_table, race, reading_with

from edgeocr import PageReader, Reader
from edgeocr.data.images import Pixels, load_image
from edgeocr.data.pages import read_data
from edgeocr.gate.evaluate import labels_of


def print_profile(name: str, reader: Reader, images: list[Pixels]) -> None:
    """One line's latency, and how much of a stream's time the network alone would take."""
    for _ in range(2):
        singles = [timeit.timeit(partial(reader.read_one, image), number=1) for image in images]
    session, batches = reader._session, []
    reader._session = lambda batch: batches.append(batch) or session(batch)
    deque(reader.read(images), maxlen=0)
    reader._session = session
    shares = []
    for _ in range(7):
        start = time.perf_counter()
        deque(reader._workers.map(session, batches), maxlen=0)
        middle = time.perf_counter()
        deque(reader.read(images), maxlen=0)
        shares.append((middle - start) / (time.perf_counter() - middle))
    print(
        f"{name}: one line takes {1000 * statistics.median(singles):.2f} ms at the median; "
        f"the network is {statistics.median(shares):.0%} of a stream's time"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundles", nargs="+")
    parser.add_argument("--peers", type=Path, required=True, help="Filled by fetch_peers.py.")
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--lines", type=Path)
    data.add_argument("--pages", type=Path)
    parser.add_argument("--every", type=int, default=1, help="Use every Nth line or page.")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    items = read_data(options.lines or options.pages, bool(options.pages))[:: options.every]
    images, names = [load_image(item.image, "rgb") for item in items], options.bundles
    with ExitStack() as stack:
        if options.pages:
            pairs = zip(names[::2], names[1::2], strict=True)
            ours = {" + ".join(pair): stack.enter_context(PageReader(*pair)) for pair in pairs}
            others = {"RapidOCR as installed": peers.rapidocr_pages(options.peers)}
        else:
            ours = {name: stack.enter_context(Reader(name)) for name in names}
            others = {
                f"PP-OCRv6 {size}, RapidOCR {how}": peers.rapidocr(options.peers, size, engine)
                for size, engine, how in (
                    ("small", "onnxruntime", "as installed"),
                    ("small", "openvino", "on OpenVINO"),
                    ("tiny", "openvino", "on OpenVINO"),
                )
            }
        contestants = others | {name: reading_with(reader) for name, reader in ours.items()}
        results = race(contestants, images, labels_of(items), options.rounds)
        print_table(results, next(iter(ours)), "Pages" if options.pages else "Lines")
        for name, reader in ours.items():
            if isinstance(reader, Reader):
                print_profile(name, reader, images)


if __name__ == "__main__":
    main()
