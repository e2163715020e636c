"""The little of CUDA that running an engine needs.

This uses the driver API. The runtime API of cuda-bindings refuses any driver of an older major
version, and pip cannot know which driver a board has.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeocr.errors import UnavailableError
from edgeocr.runtimes.session import Array


@dataclass(frozen=True)
class GpuInfo:
    name: str
    capability: tuple[int, int]
    multiprocessors: int
    """Every Orin module is named "Orin"; this and the memory tell them apart."""
    memory_gib: int
    driver_version: int

    @property
    def has_fast_int8(self) -> bool:
        return self.capability == (6, 1) or self.capability >= (7, 0)

    def __str__(self) -> str:
        major, minor = self.capability
        return f"{self.name} (compute {major}.{minor}, {self.multiprocessors} SMs)"


def describe_gpu(driver: Any) -> GpuInfo:
    """The first GPU that CUDA_VISIBLE_DEVICES lets through."""
    try:
        _call(driver, "cuInit", 0)
        device = _call(driver, "cuDeviceGet", 0)
    except Exception as error:  # With no libcuda, the error's type depends on the bindings.
        raise UnavailableError(
            f"CUDA finds no usable GPU ({str(error).strip()}). Check that the NVIDIA driver is "
            "installed, that this user is in the `video` group on a Jetson, and that a container "
            "was started with `--runtime nvidia`."
        ) from error

    def attribute(name: str) -> int:
        key = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(_call(driver, "cuDeviceGetAttribute", key, device))

    return GpuInfo(
        name=_call(driver, "cuDeviceGetName", 256, device).split(b"\0")[0].decode(),
        capability=(attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")),
        multiprocessors=attribute("MULTIPROCESSOR_COUNT"),
        memory_gib=round(_call(driver, "cuDeviceTotalMem", device) / 2**30),
        driver_version=_call(driver, "cuDriverGetVersion"),
    )


@dataclass(frozen=True)
class Buffer:
    """Device memory and the pinned host memory that it is copied through."""

    device: int
    host: Array


class Gpu:
    """One stream on the first GPU, and the owner of all that is allocated for it.

    Not thread-safe. Call every method but `close` inside `current()`.
    """

    def __init__(self, driver: Any) -> None:
        self._driver = driver
        self.info = describe_gpu(driver)
        device = _call(driver, "cuDeviceGet", 0)
        with ExitStack() as retained:
            # TensorRT works in the primary context, so its memory must come from there too.
            self._context = _call(driver, "cuDevicePrimaryCtxRetain", device)
            retained.callback(driver.cuDevicePrimaryCtxRelease, device)
            with self.current():
                flags = int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
                self._stream = _call(driver, "cuStreamCreate", flags)
            self._retained = retained.pop_all()
        self._owned = ExitStack()
        self._owned.callback(driver.cuStreamDestroy, self._stream)

    @property
    def stream(self) -> int:
        return int(self._stream)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Lend the GPU to the calling thread, and leave the thread as it was found."""
        _call(self._driver, "cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            self._driver.cuCtxPopCurrent()

    def on_close(self, release: Callable[[], object]) -> None:
        """Run `release` before anything allocated so far is freed."""
        self._owned.callback(release)

    def allocate(self, size: int) -> int:
        pointer = _call(self._driver, "cuMemAlloc", max(size, 1))  # CUDA refuses zero bytes.
        self._owned.callback(self._driver.cuMemFree, pointer)
        return int(pointer)

    def buffer(self, size: int) -> Buffer:
        pinned = _call(self._driver, "cuMemAllocHost", max(size, 1))
        self._owned.callback(self._driver.cuMemFreeHost, pinned)
        host = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(int(pinned)))
        return Buffer(self.allocate(size), host)

    def upload(self, buffer: Buffer, size: int) -> None:
        host = buffer.host.ctypes.data
        _call(self._driver, "cuMemcpyHtoDAsync", buffer.device, host, size, self._stream)

    def download(self, buffer: Buffer, size: int) -> None:
        host = buffer.host.ctypes.data
        _call(self._driver, "cuMemcpyDtoHAsync", host, buffer.device, size, self._stream)

    def synchronize(self) -> None:
        _call(self._driver, "cuStreamSynchronize", self._stream)

    def capture(self, enqueue: Callable[[], bool]) -> Callable[[], None] | None:
        """A function that replays what `enqueue` puts on the stream, or None if CUDA refuses."""
        driver = self._driver
        # In the default, global mode an allocation by any other thread would spoil the capture.
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        _call(driver, "cuStreamBeginCapture", self._stream, mode)
        try:
            enqueued = enqueue()
        finally:
            status, graph = driver.cuStreamEndCapture(self._stream)
        if status != driver.CUresult.CUDA_SUCCESS:
            return None
        try:
            if not enqueued:
                return None
            status, executable = driver.cuGraphInstantiate(graph, 0)
        finally:
            driver.cuGraphDestroy(graph)
        if status != driver.CUresult.CUDA_SUCCESS:
            return None
        self._owned.callback(driver.cuGraphExecDestroy, executable)
        return lambda: _call(driver, "cuGraphLaunch", executable, self._stream)

    def close(self) -> None:
        """Free everything. Statuses are ignored, so that a GPU in a bad state is still let go."""
        with self._retained, self.current(), self._owned:
            self._driver.cuStreamSynchronize(self._stream)


def _call(driver: Any, function: str, *arguments: object) -> Any:
    """cuda-bindings returns a status and then the result, if there is one."""
    status, *results = getattr(driver, function)(*arguments)
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise UnavailableError(f"The GPU is out of memory ({function}). Close other programs.")
    if status != driver.CUresult.CUDA_SUCCESS:
        raise UnavailableError(f"{function} failed with {status.name}")
    return results[0] if results else None
