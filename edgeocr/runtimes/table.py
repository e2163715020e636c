"""The runtimes, by name. Each is imported only when it is used."""

from importlib import import_module
from pathlib import Path
from typing import Literal, TypeAlias

from edgeocr.errors import UnavailableError
from edgeocr.runtimes.session import Session, SessionOptions

RuntimeName: TypeAlias = Literal["onnxruntime", "openvino", "tensorrt"]
"""Each is a module of this package, with `missing` and `open_session`."""


def missing(runtime: RuntimeName) -> str | None:
    """Why the runtime cannot run on this machine and what to do, or None if it can."""
    reason: str | None = import_module(f"edgeocr.runtimes.{runtime}").missing()
    return reason


def open_session(runtime: RuntimeName, graph: Path, options: SessionOptions) -> Session:
    if reason := missing(runtime):
        raise UnavailableError(reason)
    session: Session = import_module(f"edgeocr.runtimes.{runtime}").open_session(graph, options)
    return session


def open_simulation(graph: Path, options: SessionOptions) -> Session:
    from edgeocr.runtimes.onnxruntime import OnnxSession

    return OnnxSession(graph, options, simulate=True)
