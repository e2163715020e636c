"""OpenVINO on the CPU."""

from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from edgeocr.errors import InputError, UnavailableError, install_hint
from edgeocr.runtimes.session import Array, RuntimeInfo, SessionOptions


class OpenVINOSession:
    def __init__(self, graph: Path, options: SessionOptions) -> None:
        import openvino

        # Left alone, it computes in bf16 or f16 wherever the CPU can.
        wanted = "bf16" if "bf16" in options.precision else "f32"
        if wanted == "bf16" and not has_bf16():
            raise UnavailableError(
                "this bundle computes in bf16, which this CPU lacks. "
                "Export it again here, or with --target cpu-int8 or cpu-fp32."
            )
        config = {
            "INFERENCE_PRECISION_HINT": wanted,
            "INFERENCE_NUM_THREADS": options.threads,
            "NUM_STREAMS": str(options.requests or options.threads),
            "ENABLE_HYPER_THREADING": True,
            "ENABLE_CPU_PINNING": False,
            # Kernels are compiled per layer and shape. The default holds too few, and thrashes.
            "CPU_RUNTIME_CACHE_CAPACITY": 100_000,
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
        }
        try:
            self.compiled = openvino.Core().compile_model(graph, "CPU", config)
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
            threads=self.compiled.get_property("INFERENCE_NUM_THREADS"),
            requests=self.compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS"),
        )
        self._tensor = openvino.Tensor
        self._outputs = [min(output.get_names(), key=len) for output in self.compiled.outputs]
        # A request is not thread-safe, so each call borrows one.
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(self.info.requests):
            self._idle.put(self.compiled.create_infer_request())

    def __call__(self, batch: Array) -> dict[str, Array]:
        request = self._idle.get()
        try:
            results = request.infer(self._tensor(batch, shared_memory=True))
        finally:
            self._idle.put(request)
        return dict(zip(self._outputs, results.values(), strict=True))

    def close(self) -> None:
        # Waits for calls in flight. A later call then fails on the None, and does not hang.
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
