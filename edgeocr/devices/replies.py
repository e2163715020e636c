"""How another process, here or on a device, answers: a marked line of JSON on its stdout.

The mark sets a reply apart from whatever a login script or a native library prints there.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from edgeocr.errors import EdgeOCRError, GateError, InputError, UnavailableError

Answer = TypeVar("Answer")

_MARK = "edgeocr-reply "


class OutdatedError(UnavailableError):
    """The answering edgeocr does not understand the job or its bundle."""


class NoReplyError(UnavailableError):
    """The other process ended, or was cut off, before it gave a whole reply."""


_ERRORS = {kind.__name__: kind for kind in (GateError, InputError, UnavailableError, OutdatedError)}


class _Reply(msgspec.Struct, frozen=True):
    """Every version of edgeocr must keep this form, so that an old one can say that it is old."""

    value: object = None
    error: str | None = None
    message: str = ""


def reply(value: object) -> None:
    _print(_Reply(value))


@contextmanager
def replying_with_failure() -> Iterator[None]:
    try:
        yield
    except (EdgeOCRError, OSError) as error:
        _print(_Reply(error=type(error).__name__, message=str(error)))


def next_reply(stream: Iterable[bytes], kind: type[Answer]) -> Answer:
    """The next value, or else the other side's error, raised here."""
    line = next((line for line in stream if line.startswith(_MARK.encode())), None)
    if line is None:
        raise NoReplyError("no reply came")
    try:
        answer = msgspec.convert(json.loads(line[len(_MARK) :]), _Reply)
        if answer.error is not None:
            raise _ERRORS.get(answer.error, UnavailableError)(answer.message)
        return msgspec.convert(answer.value, kind)
    except (ValueError, msgspec.ValidationError) as error:
        raise NoReplyError(f"the reply is garbled ({error})") from error


def _print(answer: _Reply) -> None:
    # msgspec's encoder would refuse a message that names a file whose name is not UTF-8.
    print(f"\n{_MARK}{json.dumps(msgspec.to_builtins(answer))}", flush=True)
