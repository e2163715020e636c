"""Whether this machine has TensorRT, the CUDA bindings and a GPU, and how to get what it lacks."""

import importlib
import sys
from pathlib import Path
from typing import Any

from edgeocr.errors import UnavailableError
from edgeocr.runtimes.tensorrt.gpu import describe_gpu

TEGRA_RELEASE = Path("/etc/nv_tegra_release")
_OLDEST_TENSORRT = (8, 6)


def missing() -> str | None:
    """Why TensorRT cannot run on this machine and what to do about it, or None if it can."""
    try:
        _, driver = load_libraries()
        describe_gpu(driver)
    except UnavailableError as error:
        return str(error)
    return None


def load_libraries() -> tuple[Any, Any]:
    """The `tensorrt` and `cuda.bindings.driver` modules."""
    if sys.platform != "linux":
        raise UnavailableError("edgeocr runs TensorRT on Linux only. Use a cpu bundle here.")
    if TEGRA_RELEASE.exists():
        extra = "jetson"
        get_tensorrt = (
            "On a Jetson it comes from JetPack, not pip: run `sudo apt install nvidia-jetpack`, "
            "and create the virtual environment with `python3 -m venv --system-site-packages`."
        )
    else:
        extra = "tensorrt"
        get_tensorrt = f"It needs a Jetson or an NVIDIA GPU. With a GPU, {_install(extra)}"
    trt = _load("tensorrt", get_tensorrt)
    if version_of(trt) < _OLDEST_TENSORRT:
        raise UnavailableError(
            f"TensorRT {trt.__version__} is too old: edgeocr needs 8.6 or later (JetPack 6). "
            "On JetPack 5, build the engine with the bundle's trtexec command."
        )
    return trt, _load("cuda.bindings.driver", f"To get cuda-bindings, {_install(extra)}")


def version_of(trt: Any) -> tuple[int, int]:
    major, minor = trt.__version__.split(".")[:2]
    return int(major), int(minor)


def _install(extra: str) -> str:
    return f"run this in edgeocr's source folder: pip install '.[{extra}]'"


def _load(module: str, remedy: str) -> Any:
    try:
        return importlib.import_module(module)
    except Exception as error:  # A broken native library raises more than ImportError.
        raise UnavailableError(f"Cannot import {module} ({error}). {remedy}") from error
