"""TensorRT's log. It reports failure as None or False, and gives the reason only here."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeAlias

from edgeocr.errors import UnavailableError

Listener: TypeAlias = Callable[[str, str], None]
"""Takes the severity (INTERNAL_ERROR, ERROR, WARNING, INFO or VERBOSE) and the message."""


class Log:
    def __init__(self, trt: Any) -> None:
        self._errors: deque[str] = deque(maxlen=8)
        self._listeners: list[Listener] = []
        self._lock = threading.RLock()
        receive = self._receive

        class Logger(trt.ILogger):  # type: ignore[misc]
            def log(self, severity: Any, message: str) -> None:
                receive(severity.name, message)

        self.logger = Logger()

    @contextmanager
    def heard_by(self, listener: Listener) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def take_errors(self) -> list[str]:
        with self._lock:
            errors = list(self._errors)
            self._errors.clear()
        return errors

    def failure(self, doing: str) -> UnavailableError:
        return UnavailableError("\n  ".join([f"TensorRT could not {doing}.", *self.take_errors()]))

    def _receive(self, severity: str, message: str) -> None:
        if severity.endswith("ERROR"):
            with self._lock:
                self._errors.append(message.strip())
        for listener in self._listeners.copy():
            listener(severity, message)


@cache
def log_of(trt: Any) -> Log:
    """One for the process: TensorRT keeps the first logger it is given and ignores later ones."""
    return Log(trt)
