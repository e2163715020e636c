"""What this machine can run, and how to get the rest."""

import platform
import shutil
import time
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args

import msgspec

from edgeocr.devices.boards import Jetson, detect_jetson
from edgeocr.devices.sysfs import ROOT
from edgeocr.devices.telemetry import Telemetry, record_telemetry
from edgeocr.errors import install_hint
from edgeocr.runtimes.machine import Machine, this_machine
from edgeocr.runtimes.session import usable_cores
from edgeocr.runtimes.table import RuntimeName, missing
from edgeocr.runtimes.tensorrt.availability import load_libraries
from edgeocr.runtimes.tensorrt.gpu import describe_gpu

# The table in edgeocr.export.targets needs libraries that a device lacks. A test compares the two.
RUNTIME_OF_TARGET: dict[str, RuntimeName] = {
    "onnx": "onnxruntime",
    "cpu-fp32": "openvino",
    "cpu-int8": "openvino",
    "cpu": "openvino",
    "jetson-fp16": "tensorrt",
    "jetson-int8": "tensorrt",
    "mobile-int8": "onnxruntime",
}
_EXPORT_MODULES = ("torch", "onnx", "onnxsim", "nncf", "openvino", "safetensors", "yaml")
_MODULES_OF_EXTRA = {
    "export": _EXPORT_MODULES,
    "train": (*_EXPORT_MODULES, "fontTools", "huggingface_hub", "torch_pruning"),
    "lmdb": ("lmdb",),
}
_SECONDS_OF_TELEMETRY = 0.25


class TargetStatus(msgspec.Struct, frozen=True, kw_only=True):
    target: str
    status: Literal["runs", "simulated", "missing"]
    """Simulated: it can be exported and gated here, but not served or timed."""
    runtime: str
    version: str | None
    remedy: str | None


class Diagnosis(msgspec.Struct, frozen=True, kw_only=True):
    edgeocr: str
    python: str
    machine: Machine
    cores: int
    gpu: str | None
    jetson: Jetson | None
    targets: list[TargetStatus]
    tools: dict[str, str | None]
    """What each extra, and `--device`, still needs. None when it is ready."""
    telemetry: Telemetry


def diagnose(root: Path = ROOT) -> Diagnosis:
    runtimes = {name: _version_or_remedy(name) for name in get_args(RuntimeName)}
    targets = []
    for target, runtime in RUNTIME_OF_TARGET.items():
        found, remedy = runtimes[runtime]
        targets.append(
            TargetStatus(
                target=target,
                status="runs" if found else "simulated" if runtime == "tensorrt" else "missing",
                runtime=runtime,
                version=found,
                remedy=remedy,
            )
        )
    tools = {extra: _remedy(extra) for extra in _MODULES_OF_EXTRA}
    tools["--device"] = None if shutil.which("ssh") else "Install the OpenSSH client."
    with record_telemetry(root) as recording:
        time.sleep(_SECONDS_OF_TELEMETRY)
    return Diagnosis(
        edgeocr=version("edgeocr"),
        python=platform.python_version(),
        machine=this_machine(),
        cores=usable_cores(),
        gpu=str(describe_gpu(load_libraries()[1])) if runtimes["tensorrt"][0] else None,
        jetson=detect_jetson(root),
        targets=targets,
        tools=tools,
        telemetry=recording.result,
    )


def _version_or_remedy(runtime: RuntimeName) -> tuple[str | None, str | None]:
    try:
        if reason := missing(runtime):
            return None, reason
        return import_module(runtime).__version__.split("-")[0], None
    except Exception as error:  # A broken native library raises more than ImportError.
        return None, f"It does not load ({error}). Run: pip install --force-reinstall {runtime}"


def _remedy(extra: str) -> str | None:
    absent = (module for module in _MODULES_OF_EXTRA[extra] if not find_spec(module))
    return next((install_hint(module, extra) for module in absent), None)
