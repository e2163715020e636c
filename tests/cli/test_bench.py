import json
import shutil
import sys
from pathlib import Path
from unittest.mock import ANY

import pytest

from edgeocr.bundle.folder import Bundle

QUICK = ("--seconds", 0, "--threads", 1)


@pytest.fixture(scope="module")
def few(samples, save_lines):
    return save_lines(samples[:6])


def test_two_bundles_on_labelled_lines(cli, few):
    shutil.copytree(Bundle.open("builtin").folder, "a copy")
    Path("numpy.py").write_text("raise SystemExit('a stray file was imported')")
    done = cli("bench", "builtin", "a copy", "--data", few, *QUICK, "--soak", 0.01, "--json")
    assert done.code == 0
    assert [result["bundle"] for result in done.json] == ["builtin", "a copy"]
    f1 = cli("eval", "builtin", "--data", few, "--json").json["f1"]
    for result in done.json:
        latency = result["latency_ms"]
        assert 0 < latency["p50"] <= latency["p90"] <= latency["p99"]
        assert min(result["rounds"]) <= result["lines_per_second"] <= max(result["rounds"])
        assert min(*result["stages_ms"].values(), result["cold_start_seconds"]) > 0
        assert (result["f1"], result["runtime"]["threads"]) == (f1, 1)
        assert (result["workload"]["lines"], result["workload"]["rendered"]) == (6, False)
        assert len(result["soak"]["windows"]) == 10


def test_a_saved_result_can_fail_a_job_and_stays_as_it_was(cli, few):
    first = cli("bench", "builtin", "--lines", 3, *QUICK, "--save", "base.json")
    assert first.code == 0
    assert "rendered sample lines" in first.err
    assert "3 rendered sample lines" in first.out
    path = Path("base.json")
    [saved] = json.loads(path.read_text())
    path.write_text(faster := json.dumps([saved | {"lines_per_second": 1e12}]))

    slower = cli("bench", "builtin", "--lines", 3, *QUICK, "--compare", path, "--save", path)
    assert slower.code == 1
    assert "builtin: lines_per_second 1e+12 to" in slower.out
    assert path.read_text() == faster

    lenient = cli("bench", "builtin", "--lines", 3, *QUICK, "--compare", path, "--tolerance", 1e9)
    assert (lenient.code, "PASSED" in lenient.out) == (0, True)

    other = cli("bench", "builtin", "--data", few, *QUICK, "--compare", path)
    assert other.code == 2
    assert "the lines changed" in other.err


def test_a_jetson_bundle_is_never_timed_in_simulation(cli, exported, monkeypatch):
    bundle = exported("jetson-fp16")
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    done = cli("bench", "builtin", bundle, "--lines", 1, "--json")
    assert (done.code, done.json) == (3, {"passed": False, "error": ANY})
    assert "--device" in done.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "not a bundle"),
        (["builtin", "--data", "."], "broken.png"),
        (["builtin", "--compare", "absent.json"], "absent.json"),
        (["builtin", "--save", "broken.png"], "another --save"),
        (["builtin", "--device=-v"], "not an address"),
    ],
)
def test_bad_input_is_refused_before_anything_is_timed(cli, arguments, cause):
    Path("broken.png").write_text("not an image")
    done = cli("bench", *arguments)
    assert done.code == 2
    assert cause in done.err
    assert "Timing" not in done.err
