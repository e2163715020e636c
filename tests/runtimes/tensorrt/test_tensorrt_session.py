"""What a session does, on each fake TensorRT and on a real one where there is a GPU."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from edgeocr.errors import InputError, UnavailableError
from edgeocr.runtimes.session import SessionOptions
from edgeocr.runtimes.tensorrt import availability, missing, open_session
from tests.fakes.graphs import HEIGHT, saved, shapes, small_model
from tests.fakes.tensorrt import VERSIONS, install
from tests.fakes.tensorrt_engine import Network

FP16 = SessionOptions("fp16", shapes())


@pytest.fixture(params=[*VERSIONS, pytest.param("real", marks=pytest.mark.gpu)])
def any_tensorrt(request, monkeypatch, tmp_path_factory):
    if request.param != "real":
        install(monkeypatch, request.param)
    elif reason := missing():
        pytest.skip(reason)
    else:
        monkeypatch.setenv("EDGEOCR_CACHE", str(tmp_path_factory.getbasetemp() / "engines"))


@pytest.fixture(params=VERSIONS)
def machine(request, monkeypatch):
    return install(monkeypatch, request.param)


@pytest.fixture
def graph(tmp_path):
    return saved(small_model("fp16", "fp32"), tmp_path)


def pixels(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def assert_close_to_onnxruntime(session, graph, all_shapes):
    """Loose enough for a GPU's rounding. Shapes alternate, as that is what upsets a CUDA graph."""
    reference = Network(graph.read_bytes())
    agreeing = []
    for seed, shape in enumerate([*all_shapes, *reversed(all_shapes)]):
        batch = pixels(shape, seed)
        outputs, expected = session(batch), reference.run(batch)
        assert {n: (a.dtype, a.shape) for n, a in outputs.items()} == {
            n: (a.dtype, a.shape) for n, a in expected.items()
        }
        np.testing.assert_allclose(outputs["confidence"], expected["confidence"], rtol=0.01)
        agreeing.extend((outputs["classes"] == expected["classes"]).flat)
    assert np.mean(agreeing) > 0.97


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_every_shape_gives_the_graphs_outputs(any_tensorrt, precision, tmp_path):
    graph = saved(small_model(precision, "fp32"), tmp_path)
    with closing(open_session(graph, SessionOptions(precision, shapes()))) as session:
        assert_close_to_onnxruntime(session, graph, shapes())
        assert (session.info.runtime, session.info.precision) == ("tensorrt", precision)


def test_a_fixed_width_needs_only_batch_sizes(any_tensorrt, tmp_path):
    graph = saved(small_model("fp16", width=64), tmp_path)
    with closing(open_session(graph, SessionOptions("fp16", shapes([64])))) as session:
        assert_close_to_onnxruntime(session, graph, shapes([64]))


def test_outputs_belong_to_the_caller(any_tensorrt, graph):
    with closing(open_session(graph, FP16)) as session:
        first = session(pixels((2, HEIGHT, 32, 1), 1))["confidence"]
        kept = first.copy()
        second = session(pixels((2, HEIGHT, 32, 1), 2))["confidence"]
    assert np.array_equal(first, kept)
    assert not np.array_equal(first, second)


def test_a_strided_batch_reads_like_its_copy(any_tensorrt, graph):
    batch = pixels((2, HEIGHT, 64, 1))[:, :, ::-2]
    with closing(open_session(graph, FP16)) as session:
        np.testing.assert_equal(session(batch), session(batch.copy()))


def test_eight_threads_get_the_serial_results(any_tensorrt, graph):
    batches = [pixels(shape, seed) for seed, shape in enumerate(shapes() * 2)]
    with closing(open_session(graph, FP16)) as session, ThreadPoolExecutor(8) as threads:
        together = list(threads.map(session, batches))
        np.testing.assert_equal(together, [session(batch) for batch in batches])


@pytest.mark.parametrize(
    "shape",
    [(1, HEIGHT, 15, 1), (1, HEIGHT, 257, 1), (3, HEIGHT, 32, 1), (32, HEIGHT, 256, 1), (HEIGHT,)],
)
def test_an_unlisted_shape_is_refused_by_name(any_tensorrt, graph, shape):
    with closing(open_session(graph, FP16)) as session, pytest.raises(InputError) as refusal:
        session(pixels(shape))
    assert str(shape) in str(refusal.value)


def test_another_dtype_is_refused_not_converted(any_tensorrt, graph):
    with (
        closing(open_session(graph, FP16)) as session,
        pytest.raises(InputError, match="uint8, not float32"),
    ):
        session(np.zeros((1, HEIGHT, 32, 1), np.float32))


def test_a_closed_session_refuses_work(any_tensorrt, graph):
    session = open_session(graph, FP16)
    session.close()
    session.close()
    with pytest.raises(InputError, match="closed"):
        session(pixels((1, HEIGHT, 32, 1)))


def test_each_shape_is_captured_once_and_memory_then_stays_put(machine, graph):
    with closing(open_session(graph, FP16)) as session:
        at_open = machine.device.allocated_bytes
        assert_close_to_onnxruntime(session, graph, shapes())
        kinds = [kind for kind, _ in machine.device.live.values()]
        assert (kinds.count("executable"), kinds.count("graph")) == (len(shapes()), 0)
        assert machine.device.graph_launches == 2 * len(shapes())
        assert machine.device.allocated_bytes == at_open
        assert session.info.device == "Orin (compute 8.7, 8 SMs)"


def test_an_engine_that_refuses_capture_runs_on_one_context_a_profile(machine, graph, capsys):
    machine.refuses_capture = True
    with closing(open_session(graph, FP16)) as session:
        assert_close_to_onnxruntime(session, graph, shapes())
        assert len(machine.native_objects) == 1 + len(machine.builds[0].profiles)
    assert machine.device.graph_launches == 0
    assert capsys.readouterr().err.count("cannot run as a CUDA graph") == 1


def assert_released(machine):
    assert (machine.device.live, machine.device.retained) == ({}, 0)
    assert machine.device.context_depth == 0


def test_close_releases_everything_at_once(machine, graph):
    session = open_session(graph, FP16)
    session(pixels((1, HEIGHT, 32, 1)))
    session.close()
    assert_released(machine)
    assert not machine.native_objects


def test_a_forgotten_session_is_released(machine, graph):
    open_session(graph, FP16)(pixels((1, HEIGHT, 32, 1)))
    assert_released(machine)


def test_running_out_of_memory_is_explained_and_leaks_nothing(machine, graph):
    with closing(open_session(graph, FP16)):
        needed = machine.device.allocated_bytes
    machine.device.memory_bytes = needed - 1
    with pytest.raises(UnavailableError, match="out of memory"):
        open_session(graph, FP16)
    gc.collect()
    assert_released(machine)


def test_a_failed_run_gives_tensorrts_reason_and_the_next_one_works(machine, graph):
    with closing(open_session(graph, FP16)) as session:
        machine.run_failure = "Cask convolution execution"
        with pytest.raises(UnavailableError, match="Cask convolution execution"):
            session(pixels((1, HEIGHT, 32, 1)))
        machine.run_failure = None
        assert_close_to_onnxruntime(session, graph, [(1, HEIGHT, 32, 1)])


@pytest.mark.parametrize("capability", [(5, 3), (6, 0), (6, 2)])
def test_int8_is_refused_on_a_gpu_without_it(monkeypatch, tmp_path, capability):
    machine = install(monkeypatch, "8.6")
    machine.device.capability = capability
    with pytest.raises(UnavailableError, match="jetson-fp16"):
        open_session(saved(small_model("int8"), tmp_path), SessionOptions("int8", shapes()))
    assert not machine.builds
    assert_released(machine)


def test_an_absent_graph_is_an_input_error(machine, tmp_path):
    with pytest.raises(InputError, match=r"absent\.onnx"):
        open_session(tmp_path / "absent.onnx", FP16)


def test_nothing_is_missing_with_tensorrt_and_a_gpu(machine):
    assert missing() is None
    assert_released(machine)


def test_missing_names_the_remedy(monkeypatch, tmp_path, graph):
    machine = install(monkeypatch, "10.3")
    monkeypatch.setattr(availability, "TEGRA_RELEASE", tmp_path / "nv_tegra_release")
    machine.device.present = False
    assert "CUDA_ERROR_NO_DEVICE" in missing()
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", None)
    assert "pip install '.[tensorrt]'" in missing()
    availability.TEGRA_RELEASE.touch()
    assert "pip install '.[jetson]'" in missing()
    machine.trt.__version__ = "8.5.2.2"
    assert "trtexec" in missing()
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    with pytest.raises(UnavailableError, match="--system-site-packages"):
        open_session(graph, FP16)


def test_importing_the_package_loads_no_gpu_library():
    code = "import sys, edgeocr.runtimes.tensorrt; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "edgeocr" in loaded
    assert not {"tensorrt", "cuda.bindings", "onnx"} & set(loaded)
