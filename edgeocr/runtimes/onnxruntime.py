"""ONNX Runtime on the CPU: as a runtime of its own, and as a stand-in for one that is absent."""

from pathlib import Path

import onnxruntime

from edgeocr.errors import InputError
from edgeocr.runtimes.session import Array, RuntimeInfo, SessionOptions

_FATAL_ONLY = 4


class OnnxSession:
    def __init__(self, graph: Path | bytes, options: SessionOptions, simulate: bool = False):
        requests = options.requests or options.threads
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = max(1, options.threads // requests)
        settings.log_severity_level = _FATAL_ONLY
        # A memory plan for each shape would cost more memory than it saves time.
        settings.enable_mem_pattern = False
        settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if simulate:
            # Its integer kernels round in their own way; Q/DQ must be computed as written.
            settings.add_session_config_entry("session.disable_quant_qdq", "1")
        try:
            self._session = onnxruntime.InferenceSession(graph, settings, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no narrower base class.
            name = graph if isinstance(graph, Path) else "the graph"
            raise InputError(f"ONNX Runtime cannot open {name}: {error}") from error
        self._input = self._session.get_inputs()[0].name
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.info = RuntimeInfo(
            runtime="onnxruntime",
            version=onnxruntime.__version__,
            device="CPU",
            precision=options.precision,
            threads=self._session.get_session_options().intra_op_num_threads * requests,
            requests=requests,
        )

    def __call__(self, batch: Array) -> dict[str, Array]:
        return dict(zip(self._outputs, self._session.run(None, {self._input: batch}), strict=True))

    def close(self) -> None:
        self._session = None


def missing() -> str | None:
    return None


def open_session(graph: Path, options: SessionOptions) -> OnnxSession:
    return OnnxSession(graph, options)
