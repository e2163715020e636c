"""OpenVINO on the CPU."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from queue import LifoQueue
from typing import Any

from edgeocr.errors import InputError, UnavailableError, install_hint
from edgeocr.runtimes.session import Array, RuntimeInfo, SessionOptions


class OpenVINOSession:
    """Each request has a model of its own, which runs in the caller's thread. One model with
    several streams would hand every call to another thread, and to a core with a cold cache."""

    def __init__(self, graph: Path, options: SessionOptions) -> None:
        import openvino

        # Left alone, it computes in bf16 or f16 wherever the CPU can.
        wanted = "bf16" if "bf16" in options.precision else "f32"
        if wanted == "bf16" and not has_bf16():
            raise UnavailableError(
                "this bundle computes in bf16, which this CPU lacks. "
                "Export it again here, or with --target cpu-int8 or cpu-fp32."
            )
        requests = min(options.requests or options.threads, options.threads)
        config = {
            "INFERENCE_PRECISION_HINT": wanted,
            "INFERENCE_NUM_THREADS": options.threads // requests,
            "NUM_STREAMS": "1",
            "ENABLE_HYPER_THREADING": True,
            "ENABLE_CPU_PINNING": False,
            # Kernels are compiled per layer and shape. The default holds too few, and thrashes.
            "CPU_RUNTIME_CACHE_CAPACITY": 100_000,
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
        }
        try:
            core = openvino.Core()
            self._compile = partial(core.compile_model, core.read_model(graph), "CPU", config)
            self.compiled = self._compile()
        except RuntimeError as error:
            raise InputError(f"OpenVINO cannot open {graph}: {error}") from error
        got = self.compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        if got != wanted:
            raise UnavailableError(f"OpenVINO chose {got} on this CPU when asked for {wanted}")
        self.info = RuntimeInfo(
            runtime="openvino",
            version=openvino.__version__.split("-")[0],
            device="CPU",
            precision=options.precision,
            threads=self.compiled.get_property("INFERENCE_NUM_THREADS") * requests,
            requests=requests,
        )
        self._tensor = openvino.Tensor
        self._outputs = [min(output.get_names(), key=len) for output in self.compiled.outputs]
        # A request is not thread-safe, so each call borrows one: the last used, which is warm.
        # The Nones are compiled only when calls overlap.
        self._idle: LifoQueue[Any] = LifoQueue()
        for request in [*[None] * (requests - 1), self.compiled.create_infer_request()]:
            self._idle.put(request)

    def __call__(self, batch: Array) -> dict[str, Array]:
        request = self._idle.get()
        try:
            if self.compiled is None:
                raise InputError("this reader is closed")
            request = request or self._compile().create_infer_request()
            results = request.infer(self._tensor(batch, shared_memory=True))
        finally:
            self._idle.put(request)
        return dict(zip(self._outputs, results.values(), strict=True))

    def close(self) -> None:
        # Waits for calls in flight. A later call then takes the None and fails, and does not hang.
        for _ in range(self.info.requests if self.compiled else 0):
            self._idle.get()
        self.compiled = None
        self._idle.put(None)


def has_bf16() -> bool:
    import openvino

    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def missing() -> str | None:
    return None if find_spec("openvino") else install_hint("openvino", "openvino")


def open_session(graph: Path, options: SessionOptions) -> OpenVINOSession:
    return OpenVINOSession(graph, options)
