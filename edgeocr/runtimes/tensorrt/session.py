"""A Session on TensorRT: the engine comes from the cache, or is built on first use."""

import threading
import weakref
from pathlib import Path
from typing import Any

from edgeocr.errors import InputError, UnavailableError
from edgeocr.progress import say
from edgeocr.runtimes.session import Array, RuntimeInfo, Session, SessionOptions
from edgeocr.runtimes.tensorrt import cache
from edgeocr.runtimes.tensorrt.availability import load_libraries
from edgeocr.runtimes.tensorrt.build import build_engine, check_precision
from edgeocr.runtimes.tensorrt.executor import Executor
from edgeocr.runtimes.tensorrt.gpu import Gpu, GpuInfo
from edgeocr.runtimes.tensorrt.log import log_of


def open_session(graph: Path, options: SessionOptions) -> Session:
    check_precision(options.precision)
    trt, driver = load_libraries()
    try:
        content = graph.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {graph}: {error.strerror}") from error
    gpu = Gpu(driver)
    try:
        if options.precision == "int8" and not gpu.info.has_fast_int8:
            raise UnavailableError(
                f"{gpu.info} has no fast INT8. Export with --target jetson-fp16."
            )
        with gpu.current():
            return TensorRTSession(trt, gpu, _engine(trt, gpu.info, content, options), options)
    except BaseException:
        gpu.close()
        raise


class TensorRTSession:
    """Calls take turns on one stream."""

    def __init__(self, trt: Any, gpu: Gpu, engine: Any, options: SessionOptions) -> None:
        self.info = RuntimeInfo(
            runtime="tensorrt",
            version=trt.__version__,
            device=str(gpu.info),
            precision=options.precision,
            threads=1,
            requests=1,
        )
        self._gpu = gpu
        self._shapes = {*map(tuple, options.shapes)}
        self._executor = Executor(trt, engine, gpu, self._shapes)
        self._lock = threading.Lock()
        self._release = weakref.finalize(self, _close_in_turn, gpu, self._lock)

    def __call__(self, batch: Array) -> dict[str, Array]:
        if batch.shape not in self._shapes:
            raise InputError(
                f"The engine was not built for an input of shape {batch.shape}. It takes "
                f"{len(self._shapes)} shapes, from {min(self._shapes)} to {max(self._shapes)}."
            )
        if batch.dtype != self._executor.input_dtype:
            raise InputError(f"The engine takes {self._executor.input_dtype}, not {batch.dtype}.")
        with self._lock:
            if not self._release.alive:
                raise InputError("This TensorRT session is closed.")
            with self._gpu.current():
                return self._executor.run(batch)

    def close(self) -> None:
        self._release()


def _close_in_turn(gpu: Gpu, lock: threading.Lock) -> None:
    with lock:
        gpu.close()


def _engine(trt: Any, gpu: GpuInfo, graph: bytes, options: SessionOptions) -> Any:
    log = log_of(trt)
    runtime = trt.Runtime(log.logger)  # The bindings keep it alive as long as its engines.
    engines = cache.EngineCache(trt.__version__, gpu)
    path = engines.engine_path(graph, options)

    def cached() -> Any:
        stored = cache.load(path)
        return None if stored is None else runtime.deserialize_cuda_engine(stored)

    def limit_workspace(config: Any) -> None:
        # The default is all of the GPU's memory, which on a Jetson is also the system's.
        limit = max(2**30, gpu.memory_gib * 2**30 // 4)
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, limit)

    if (engine := cached()) is not None:
        return engine
    with engines.building():
        if (engine := cached()) is not None:  # Another process built it meanwhile.
            return engine
        if path.exists():
            say(f"The cached engine {path} does not load, so it will be replaced.")
        say(f"Building an {options.precision} engine for {gpu}. This takes minutes, once.")
        timings = cache.load(engines.timings_path) or b""
        built = build_engine(trt, graph, options, timings=timings, configure=limit_workspace)
        cache.store(engines.timings_path, built.timings)
        cache.store(path, built.engine)
    if (engine := runtime.deserialize_cuda_engine(built.engine)) is None:
        raise log.failure("load the engine that it has just built")
    return engine
