"""Memory, streams and graphs on a real CUDA driver. They need a GPU, but no TensorRT."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from math import prod
from types import SimpleNamespace

import numpy as np
import pytest

from edgeocr.errors import UnavailableError
from edgeocr.runtimes.tensorrt.executor import Executor
from edgeocr.runtimes.tensorrt.gpu import Gpu, describe_gpu
from tests.fakes.graphs import shapes
from tests.fakes.tensorrt import Machine

pytestmark = pytest.mark.gpu


@pytest.fixture
def driver():
    driver = pytest.importorskip("cuda.bindings.driver", reason="needs cuda-bindings and a GPU")
    try:
        describe_gpu(driver)
    except UnavailableError as error:
        pytest.skip(str(error))
    return driver


class CopyingContext:
    """Stands in for TensorRT's: its one operation copies the input to the output on the GPU."""

    def __init__(self, driver, enqueued, waits):
        self._driver, self._enqueued, self._waits, self._addresses = driver, enqueued, waits, {}

    def set_device_memory(self, address, size):
        pass

    def set_optimization_profile_async(self, profile, stream):
        return True

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return True

    def set_input_shape(self, name, shape):
        self._shape = shape
        return True

    def get_tensor_shape(self, name):
        return self._shape

    def execute_async_v3(self, stream):
        self._enqueued.append(self._shape)
        source, target = self._addresses["in"], self._addresses["out"]
        statuses = self._driver.cuMemcpyDtoDAsync(target, source, prod(self._shape), stream)
        if self._waits:  # As an engine with a loop does. No graph can hold that.
            statuses += self._driver.cuStreamSynchronize(stream)
        return not any(statuses)


def copying_executor(driver, gpu, enqueued, waits=False):
    trt = Machine("10.3").trt
    engine = SimpleNamespace(
        num_io_tensors=2,
        device_memory_size_v2=0,
        get_tensor_name=("in", "out").__getitem__,
        get_tensor_mode={"in": trt.TensorIOMode.INPUT, "out": trt.TensorIOMode.OUTPUT}.get,
        get_tensor_dtype=lambda name: trt.DataType.UINT8,
        create_execution_context=lambda strategy: CopyingContext(driver, enqueued, waits),
    )
    with gpu.current():
        return Executor(trt, engine, gpu, shapes())


def assert_copies(gpu, executor, rounds):
    rng = np.random.default_rng(0)
    with gpu.current():
        for shape in [*shapes()] * rounds:
            batch = rng.integers(0, 256, shape, np.uint8)
            np.testing.assert_array_equal(executor.run(batch)["out"], batch)


def test_a_graph_for_each_shape_replays_on_new_input_in_any_thread(driver):
    enqueued = []
    with closing(Gpu(driver)) as gpu, ThreadPoolExecutor(1) as elsewhere:
        executor = copying_executor(driver, gpu, enqueued)
        assert_copies(gpu, executor, rounds=2)
        elsewhere.submit(assert_copies, gpu, executor, rounds=2).result()
    assert sorted(enqueued) == sorted([*shapes()] * 2)


def test_the_stream_still_works_after_a_refused_capture(driver, capsys):
    with closing(Gpu(driver)) as gpu:
        assert_copies(gpu, copying_executor(driver, gpu, [], waits=True), rounds=3)
    assert "cannot run as a CUDA graph" in capsys.readouterr().err


def test_closing_frees_the_memory_while_others_hold_the_context(driver):
    with closing(Gpu(driver)) as holder:
        with closing(Gpu(driver)) as gpu, gpu.current():
            address = gpu.buffer(1 << 20).device
            assert driver.cuMemGetAddressRange(address)[0] == driver.CUresult.CUDA_SUCCESS
        with holder.current():
            assert driver.cuMemGetAddressRange(address)[0] != driver.CUresult.CUDA_SUCCESS


def test_a_thread_is_left_with_the_context_that_it_had(driver):
    before = int(driver.cuCtxGetCurrent()[1])
    with closing(Gpu(driver)) as gpu, gpu.current():
        assert int(driver.cuCtxGetCurrent()[1])
    assert int(driver.cuCtxGetCurrent()[1]) == before


def test_more_memory_than_the_gpu_has_is_a_clear_error(driver):
    with closing(Gpu(driver)) as gpu, gpu.current():
        with pytest.raises(UnavailableError, match="out of memory"):
            gpu.allocate((gpu.info.memory_gib + 1) << 30)
        assert gpu.allocate(0)
