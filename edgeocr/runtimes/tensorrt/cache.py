"""Engines and kernel timings on disk. Both hold only for one TensorRT version on one GPU."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from edgeocr.errors import UnavailableError
from edgeocr.files import write_atomically
from edgeocr.progress import say
from edgeocr.runtimes.session import SessionOptions
from edgeocr.runtimes.tensorrt.build import BUILD_REVISION
from edgeocr.runtimes.tensorrt.gpu import GpuInfo
from edgeocr.runtimes.tensorrt.profiles import plan_profiles

_CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    if chosen := os.environ.get("EDGEOCR_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "edgeocr"


class EngineCache:
    def __init__(self, tensorrt_version: str, gpu: GpuInfo) -> None:
        self._folder = cache_folder() / f"tensorrt-{tensorrt_version}-{_key(gpu)}"
        self.timings_path = self._folder / "timings"

    def engine_path(self, graph: bytes, options: SessionOptions) -> Path:
        # The builder's flags follow from the graph, the precision and the revision.
        settings = options.precision, plan_profiles(options.shapes), BUILD_REVISION
        return self._folder / f"{_key(hashlib.sha256(graph).digest(), settings)}.plan"

    @contextmanager
    def building(self) -> Iterator[None]:
        """Wait for other builds, of any graph: two at once spoil each other's kernel timings.

        The system drops the lock of a process that dies.
        """
        import fcntl  # Windows, where bundles may be exported, has none.

        with _explaining_failure():
            self._folder.mkdir(parents=True, exist_ok=True)
            lock = (self._folder / "lock").open("ab")
        with lock:
            with _explaining_failure():
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    say("Waiting for another TensorRT build on this machine to finish.")
                    fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def load(path: Path) -> bytes | None:
    """None if the file is absent or damaged. TensorRT would run an engine with damaged weights."""
    with _explaining_failure():
        try:
            stored = path.read_bytes()
        except FileNotFoundError:
            return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def store(path: Path, content: bytes) -> None:
    with _explaining_failure():
        write_atomically(path, hashlib.sha256(content).digest() + content)


def _key(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:24]


@contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"Cannot use the engine cache in {cache_folder()}: {error.strerror}. "
            "Set EDGEOCR_CACHE to a folder that you can write to."
        ) from error
