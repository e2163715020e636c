import subprocess
import sys
from pathlib import Path

import pytest

from edgeocr.errors import UnavailableError
from edgeocr.runtimes.session import SessionOptions
from edgeocr.runtimes.tensorrt import cache, open_session
from tests.fakes.graphs import saved, shapes, small_model
from tests.fakes.tensorrt import install

OPTIONS = SessionOptions("fp16", shapes([32]))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "bộ nhớ 缓存"


@pytest.fixture
def machine(monkeypatch, folder):
    return install(monkeypatch, "10.3", folder)


@pytest.fixture
def graph(machine, tmp_path):
    """A graph whose engine is in the cache."""
    path = saved(small_model("fp16"), tmp_path)
    open_session(path, OPTIONS).close()
    return path


def test_the_same_graph_under_any_name_is_built_once(machine, graph, tmp_path):
    open_session(graph.rename(tmp_path / "other.onnx"), OPTIONS).close()
    assert len(machine.builds) == 1


def test_new_weights_or_shapes_are_built_with_the_old_timings(machine, graph, tmp_path):
    open_session(graph, SessionOptions("fp16", shapes([32, 64]))).close()
    open_session(saved(small_model("fp16", seed=1), tmp_path), OPTIONS).close()
    assert [plan.reused_timings for plan in machine.builds] == [False, True, True]


@pytest.mark.parametrize(
    ("version", "change"),
    [("11", {}), ("10.3", {"multiprocessors": 16}), ("10.3", {"memory_bytes": 16 * 2**30})],
)
def test_each_version_and_gpu_keeps_its_own_engine(monkeypatch, folder, graph, version, change):
    other = install(monkeypatch, version, folder)
    vars(other.device).update(change)
    open_session(graph, OPTIONS).close()
    assert [plan.reused_timings for plan in other.builds] == [False]
    assert len(list(folder.glob("*/*.plan"))) == 2


def flip_a_weight(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_weight,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: cache.store(path, b"intact, but TensorRT refuses it"),
    ],
)
def test_damaged_files_are_replaced(machine, folder, graph, damage, capsys):
    for path in [*folder.glob("*/*.plan"), *folder.glob("*/timings")]:
        damage(path)
    for _ in range(2):
        open_session(graph, OPTIONS).close()
    assert [plan.reused_timings for plan in machine.builds] == [False, False]
    assert "will be replaced" in capsys.readouterr().err


def test_a_failed_build_caches_nothing_and_frees_the_lock(machine, folder, tmp_path):
    graph = saved(small_model("fp16"), tmp_path)
    machine.during_build = lambda: "Could not find any implementation for node conv0"
    with pytest.raises(UnavailableError, match="node conv0"):
        open_session(graph, OPTIONS)
    assert [path.name for path in folder.glob("*/*")] == ["lock"]
    machine.during_build = lambda: None
    open_session(graph, OPTIONS).close()
    assert machine.builds[0].workspace == 2 * 2**30


SECOND_PROCESS = """
import pathlib, sys, pytest
from edgeocr.runtimes.session import SessionOptions
from edgeocr.runtimes.tensorrt import open_session
from tests.fakes import graphs, tensorrt
machine = tensorrt.install(pytest.MonkeyPatch(), "10.3", sys.argv[1])
open_session(pathlib.Path(sys.argv[2]), SessionOptions("fp16", graphs.shapes([32]))).close()
print("built", len(machine.builds))
"""


def test_a_second_process_waits_for_the_first_ones_engine(machine, folder, tmp_path):
    graph = saved(small_model("fp16"), tmp_path)
    started = []

    def start_second_process():
        command = [sys.executable, "-c", SECOND_PROCESS, folder, graph]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=Path(__file__).parents[3], **pipes))
        assert any("Waiting for another" in line for line in started[0].stderr)

    machine.during_build = start_second_process
    open_session(graph, OPTIONS).close()
    assert started[0].communicate(timeout=120)[0] == "built 0\n"


def test_an_unusable_folder_names_the_variable(machine, folder, tmp_path):
    folder.write_text("a file")
    with pytest.raises(UnavailableError, match="EDGEOCR_CACHE"):
        open_session(saved(small_model("fp16"), tmp_path), OPTIONS)


def test_where_the_cache_lies(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", "")
    monkeypatch.delenv("EDGEOCR_CACHE", raising=False)
    assert cache.cache_folder() == tmp_path / ".cache/edgeocr"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert cache.cache_folder() == tmp_path / "xdg/edgeocr"
    monkeypatch.setenv("EDGEOCR_CACHE", "~/engines")
    assert cache.cache_folder() == tmp_path / "engines"
