"""Failures a user can act on. The command line prints them with no traceback."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager


class EdgeOCRError(Exception):
    exit_code: int


class GateError(EdgeOCRError):
    """A graph does not read as it should."""

    exit_code = 1


class InputError(EdgeOCRError):
    """A file or an option is wrong."""

    exit_code = 2


class UnavailableError(EdgeOCRError):
    """A runtime, device or precision is missing on this machine."""

    exit_code = 3


def listed(names: Collection[str], most: int = 8) -> str:
    more = len(names) - most
    return ", ".join([*names][:most]) + (f" and {more} more" if more > 0 else "")


def install_hint(module: str | None, extra: str) -> str:
    return f"{module} is not installed. In edgeocr's source folder, run: pip install '.[{extra}]'"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency, to name the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UnavailableError(install_hint(error.name, extra)) from error
