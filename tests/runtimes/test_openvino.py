from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from edgeocr.errors import InputError, UnavailableError
from edgeocr.runtimes import machine
from edgeocr.runtimes.openvino import open_session
from edgeocr.runtimes.session import SessionOptions

openvino = pytest.importorskip("openvino")

GRAPH = Path(__file__).parents[1] / "fixtures/format-1/cpu-int8/model.xml"
OPTIONS = SessionOptions("int8", [], threads=1)


def test_float_layers_run_in_float32_whatever_the_cpu_prefers(monkeypatch):
    (core := openvino.Core()).set_property("CPU", {"INFERENCE_PRECISION_HINT": "bf16"})
    monkeypatch.setattr(openvino, "Core", lambda: core)
    session = open_session(GRAPH, OPTIONS)
    assert session.compiled.get_property("INFERENCE_PRECISION_HINT") == openvino.Type.f32
    assert session.info.precision == "int8"


def test_another_precision_than_was_asked_for_is_refused(monkeypatch):
    compiled = SimpleNamespace(get_property=lambda name: openvino.Type.bf16)
    monkeypatch.setattr(openvino.Core, "compile_model", lambda *_: compiled)
    with pytest.raises(UnavailableError, match=r"chose bf16 .* asked for f32"):
        open_session(GRAPH, OPTIONS)


def test_cpus_that_differ_only_in_vnni_are_different_machines(tmp_path, monkeypatch):
    def described(flags):
        (tmp_path / "cpuinfo").write_text(f"model name\t: Xeon\nflags\t\t: fpu {flags}\n")
        return machine.this_machine.__wrapped__()

    monkeypatch.setattr(machine, "Path", lambda _: tmp_path / "cpuinfo")
    assert described("avx2 avx512_vnni").features == ("avx2", "avx512_vnni")
    assert described("avx2 avx512_vnni") != described("avx2") == described("avx2 sse4a")


def test_a_second_model_is_compiled_only_once_calls_overlap():
    session = open_session(GRAPH, SessionOptions("int8", [], threads=2))
    session._compile = Mock(wraps=session._compile)
    batch = np.zeros((1, 32, 64, 1), np.uint8)
    alone = [session(batch)["confidences"] for _ in range(3)]
    assert session._compile.call_count == 0
    in_use = session._idle.get()
    assert np.array_equal(session(batch)["confidences"], alone[0])
    assert session._compile.call_count == 1
    session._idle.put(in_use)
    session.close()
    with pytest.raises(InputError, match="closed"):
        session(batch)
