"""Starting a worker, and asking it for one measurement at a time."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import perf_counter

from edgeocr.devices.bench.result import Settings
from edgeocr.devices.replies import Answer, NoReplyError, next_reply
from edgeocr.errors import UnavailableError
from edgeocr.runtimes.machine import Machine
from edgeocr.runtimes.session import RuntimeInfo

# With `-m`, a stray edgeocr or numpy in the current folder would come before the real one.
_START = "import sys; sys.path = sys.argv[1:]; import edgeocr.devices.bench.worker as w; w.main()"


class Worker:
    def __init__(self, process: subprocess.Popen[bytes], started: float, *setup: object) -> None:
        self._process = process
        self.machine, self.runtime = self.ask(tuple[Machine, RuntimeInfo], *setup)
        self.cold_start_seconds = perf_counter() - started

    def ask(self, kind: type[Answer], *request: object) -> Answer:
        process = self._process
        assert process.stdin and process.stdout
        try:
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            return next_reply(process.stdout, kind)
        except (BrokenPipeError, NoReplyError) as error:
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            raise UnavailableError(
                f"the process under measurement stopped with status {process.returncode}. "
                "Status -9 usually means that memory ran out: try fewer bundles at once."
            ) from error


@contextmanager
def fresh_worker(bundle: Path, images: Sequence[Path], settings: Settings) -> Iterator[Worker]:
    """A new process that has read its first line."""
    started = perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-c", _START, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C reaches only this process, which then ends the worker.
    )
    try:
        paths = [str(image) for image in images]
        yield Worker(process, started, str(bundle), paths, settings.threads, settings.requests)
    finally:
        process.kill()
        process.communicate()
