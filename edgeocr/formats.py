"""Reading JSON that carries a format version."""

from pathlib import Path
from typing import TypeVar

import msgspec

from edgeocr.errors import InputError

Document = TypeVar("Document")


class _Versioned(msgspec.Struct):
    format: int


def decode_versioned(json: str | bytes, kind: type[Document], known: int, path: Path) -> Document:
    try:
        found = msgspec.json.decode(json, type=_Versioned).format
        if found > known:
            raise InputError(
                f"{path} has format {found}, and this edgeocr reads up to {known}: upgrade edgeocr"
            )
        return msgspec.json.decode(json, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
