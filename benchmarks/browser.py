"""The example page in headless Chromium, against `Reader` on the same lines.

npm install --prefix examples/web
python benchmarks/browser.py MOBILE_BUNDLE --data LINES
"""

import argparse
import mimetypes
import shutil
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Browser, Route, sync_playwright

from edgeocr import Reader
from edgeocr.data.lines import read_lines
from edgeocr.devices.throughput import spread

EXAMPLE = Path(__file__).parents[1] / "examples" / "web"


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def read_in_page(browser: Browser, graph: Path, images: Sequence[str]) -> list[tuple[str, float]]:
    """Each image's text and milliseconds. The files are served from disk, with no socket."""

    def serve(route: Route) -> None:
        name = urlsplit(route.request.url).path[1:]
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        route.fulfill(path=graph if name == "model.onnx" else EXAMPLE / name, content_type=kind)

    page = browser.new_page()
    page.route("**/*", serve)
    page.goto("http://localhost/index.html")
    page.get_by_text("Ready.").wait_for()
    page.set_input_files("input", images)
    page.locator("li").nth(len(images) - 1).wait_for(timeout=120_000)
    return page.locator("li").evaluate_all(
        "items => items.map(li => [(li.querySelector('output') ?? li).textContent,"
        " Number(li.dataset.milliseconds)])"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="Lines, each in its own file.")
    parser.add_argument("--lines", type=int, default=100)
    options = parser.parse_args()
    images = [line.name for line in spread(read_lines(options.data), options.lines)]
    with Reader(options.bundle) as reader:
        expected = [reading.text for reading in reader.read(images)]
    with chromium() as browser:
        graph = options.bundle / "model.onnx"
        texts, times = zip(*read_in_page(browser, graph, images), strict=True)
        print(f"Chromium {browser.version}")
    same = sum(ours == theirs for ours, theirs in zip(texts, expected, strict=True))
    print(f"{same} of {len(images)} lines as Reader reads them")
    print(
        f"{statistics.median(times):.1f} ms a line at the median, {statistics.mean(times):.1f} mean"
    )


if __name__ == "__main__":
    main()
