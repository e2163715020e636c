"""Showing that a build, which takes minutes on a Jetson, is getting somewhere."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from edgeocr.progress import say

SECONDS_BETWEEN_REPORTS = 15.0


def run_with_progress(trt: Any, config: Any, build: Callable[[], Any]) -> Any:
    """Run `build` in a thread, because TensorRT swallows a Ctrl-C that lands in its callbacks."""
    phases: dict[str, tuple[int, int]] = {}
    cancelled = threading.Event()
    monitor = _monitor(trt, phases, cancelled) if hasattr(trt, "IProgressMonitor") else None
    if monitor is not None:
        config.progress_monitor = monitor
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(build())
        except BaseException as error:
            outcome.set_exception(error)

    started = time.monotonic()
    threading.Thread(target=work, name="tensorrt-build", daemon=True).start()
    try:
        while not wait([outcome], SECONDS_BETWEEN_REPORTS).done:
            steps = [f"{name} {done}/{total}" for name, (done, total) in phases.copy().items()]
            say(", ".join([f"Building the engine: {time.monotonic() - started:.0f} s", *steps]))
    except KeyboardInterrupt:
        cancelled.set()
        if monitor is not None:  # TensorRT 8.6 cannot be stopped; its thread ends with the process.
            say("Stopping the build.")
            wait([outcome])
        raise
    return outcome.result()


def _monitor(trt: Any, phases: dict[str, tuple[int, int]], cancelled: threading.Event) -> Any:
    class Monitor(trt.IProgressMonitor):  # type: ignore[misc]
        def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
            phases[phase_name] = (0, num_steps)

        def step_complete(self, phase_name: str, step: int) -> bool:
            if phase := phases.get(phase_name):
                phases[phase_name] = (step + 1, phase[1])
            return not cancelled.is_set()

        def phase_finish(self, phase_name: str) -> None:
            phases.pop(phase_name, None)

    return Monitor()
