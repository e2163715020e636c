"""What commands print on stdout."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value on stdout.")]


def print_json(value: object) -> None:
    import msgspec

    print(json.dumps(msgspec.to_builtins(value, enc_hook=str)))


@contextmanager
def json_list(wanted: bool) -> Iterator[Callable[[object], None]]:
    """Print a JSON list an item at a time, so that a long one is never held in memory."""
    separator = ""

    def emit(item: object) -> None:
        nonlocal separator
        if wanted:
            print(separator + json.dumps(item), end="")
            separator = ",\n"

    print("[" * wanted, end="")
    try:
        yield emit
    finally:
        print("]\n" * wanted, end="")
