import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from edgeocr import Reader
from edgeocr.bundle.folder import Bundle
from edgeocr.bundle.manifest import Limits
from edgeocr.data.lines import Line, read_lines
from edgeocr.devices.throughput import spread
from edgeocr.gate.compare import Change
from edgeocr.gate.repeat import gate_bundle
from edgeocr.report.charts import BOTTOM, LEFT, RIGHT, TOP, Series, chart
from edgeocr.report.html import Evidence, marked, render
from edgeocr.report.outcome import gate_outcome
from tests.fakes.hostile import hostile_to_int8

HOSTILE = "<script>console.error('run')</script><img src=//localhost/x>"


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if not shutil.which("chromium"):
        pytest.skip("install Chromium")
    from benchmarks.browser import chromium

    with chromium() as opened:
        yield opened


def opened(browser, path, **window):
    """The page, once it has loaded with no error and no request, and fits its window."""
    page, faults = browser.new_page(**window), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda sent: sent.url.startswith(("file:", "data:")) or faults.append(sent.url)
    )
    page.goto(Path(path).resolve().as_uri())
    assert faults == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    return page


def test_passed_and_failed_reports_answer_on_their_first_screen(
    browser, cli, exported, samples, save_lines
):
    data = save_lines(
        [replace(line, text=line.text + HOSTILE * (n % 9 == 0)) for n, line in enumerate(samples)]
    )
    model = hostile_to_int8([1, 2, 3, 4], context=True)
    assert cli("export", model, "--target", "jetson-int8", "--data", data, "--out", "b").code == 1
    reports = {
        "Passed:": f"{exported('cpu-int8')}.report.html",
        "Failed in simulation:": "b.failed.html",
    }
    for verdict, path in reports.items():
        for width, scheme in ((1280, "light"), (360, "dark")):
            page = opened(
                browser, path, viewport={"width": width, "height": 900}, color_scheme=scheme
            )
            assert page.locator("h1").inner_text().startswith(verdict)
            assert page.get_by_text("95%:").bounding_box()["y"] < 900
    assert HOSTILE in page.locator("main").inner_text() and page.locator("mark").count()
    assert page.get_by_text("Sensitivity", exact=True).count() == 1
    summary = Path("b.failed.md").read_text()
    assert summary.startswith("### Failed") and "script" not in summary


def test_gate_and_bench_write_the_forms_they_are_asked_for(browser, cli, exported, sample_folder):
    bundle = shutil.copytree(exported("onnx"), "b")
    for command, quick in (("gate", ()), ("bench", ("--seconds", 0, "--lines", 20))):
        reports = [
            word for form in ("html", "md", "json") for word in ("--report", f"{command}.{form}")
        ]
        assert cli(command, bundle, "--data", sample_folder, *quick, *reports).code == 0
        assert (
            f"edgeocr {command} b" in opened(browser, f"{command}.html").locator("pre").inner_text()
        )
        summary = Path(f"{command}.md").read_text()
        assert "Word F1" in summary and "fp32" in summary
        assert json.loads(Path(f"{command}.json").read_text())
        inside = cli(command, bundle, "--data", sample_folder, "--report", "b/report.html")
        assert inside.code == 2 and "inside a bundle" in inside.err


def test_a_report_stays_under_5_mb(exported, samples):
    bundle, rng = Bundle.open(exported("onnx")), np.random.default_rng(0)
    noise = rng.integers(256, size=(48, 900, 3), dtype=np.uint8)
    lines = [Line("&" * 4000 + str(number), noise, None, "") for number in range(5000)]
    changes = [Change(line.name, "<a" * 1000, "<b" * 1000, "<c" * 1000, 1) for line in lines]
    outcome = structs.replace(
        gate_outcome(bundle, gate_bundle(bundle, samples, Limits())),
        changes=tuple(changes),
        sensitivity={"<" * 500 + str(number): 1.0 for number in range(5000)},
    )
    assert len(render(outcome, "html", Evidence(lines)).encode()) < 3.9e6  # Pictures add 1 MB.


@given(st.text(max_size=30), st.text(max_size=30))
def test_marking_loses_no_character_and_marks_only_differences(text, other):
    runs = marked(text, other)
    assert "".join(run for _, run in runs) == text
    assert (text == other) == all(kind == "equal" for kind, _ in runs)


@given(
    st.lists(
        st.tuples(st.floats(0, 1e6), st.floats(0, 100)).map(lambda p: np.round(p, 4)),
        min_size=1,
        max_size=9,
    )
)
def test_every_point_lies_inside_its_plot(points):
    plot = chart("", "", "", [Series("", [point], "source") for point in points])
    assert all(
        LEFT <= x <= RIGHT and TOP <= y <= BOTTOM for each in plot.drawn for x, y in each.points
    )
    assert 2 <= len(plot.x_ticks) <= 8 and 2 <= len(plot.y_ticks) <= 8


def test_the_example_page_reads_real_lines_as_reader_does(browser, exported, real_data):
    from benchmarks.browser import EXAMPLE, read_in_page

    if not (EXAMPLE / "node_modules").is_dir():
        pytest.skip("run: npm install --prefix examples/web")
    bundle = exported("mobile-int8")
    images = [line.name for line in spread(read_lines(real_data / "sroie-lines/test"), 100)]
    texts = [text for text, _ in read_in_page(browser, bundle / "model.onnx", images)]
    with Reader(bundle) as reader:
        assert (
            sum(each.text == text for each, text in zip(reader.read(images), texts, strict=True))
            >= 99
        )
