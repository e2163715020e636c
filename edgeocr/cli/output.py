"""What commands print on stdout."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value on stdout.")]

_printed = ContextVar("printed", default=False)


def print_json(value: object) -> None:
    import msgspec

    _printed.set(True)
    print(json.dumps(msgspec.to_builtins(value, enc_hook=str)))


def print_json_error(error: Exception) -> None:
    """Make `--json` hold one value even when the command failed before it had any."""
    if not _printed.get():
        print_json({"passed": False, "error": str(error)})


@contextmanager
def json_list(wanted: bool) -> Iterator[Callable[[object], None]]:
    """Print a JSON list an item at a time, so that a long one is never held in memory."""
    separator = ""

    def emit(item: object) -> None:
        nonlocal separator
        if wanted:
            print(separator + json.dumps(item), end="")
            separator = ",\n"

    _printed.set(wanted)
    print("[" * wanted, end="")
    try:
        yield emit
    finally:
        print("]\n" * wanted, end="")
