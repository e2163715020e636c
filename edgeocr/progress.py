"""Progress and remarks, on stderr so that stdout holds only results."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track as track_on_terminal

Item = TypeVar("Item")

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_SECONDS_BETWEEN_LOG_LINES = 15


def say(message: str) -> None:
    _console.print(message)


def track(items: Iterable[Item], doing: str, total: int) -> Iterator[Item]:
    """Yield the items under a progress bar, or with an occasional line when stderr is a log."""
    if _console.is_terminal:
        yield from track_on_terminal(items, doing, total, console=_console, transient=True)
        return
    last_said = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last_said > _SECONDS_BETWEEN_LOG_LINES:
            say(f"{doing}: {done:,} of {total:,}")
            last_said = time.monotonic()
        yield item
