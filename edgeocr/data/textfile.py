"""Reading a text file that a user saved."""

from pathlib import Path

from edgeocr.errors import InputError

MAX_TEXT_BYTES = 1 << 30


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file's text, with no byte order mark and with every line ending as `\\n`."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is over the limit of {max_bytes >> 20} MB")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8. Save the file as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    return text


def read_head(path: Path) -> str:
    """The start of a file, to tell its kind by. `read_text` reports a wrong encoding later."""
    try:
        with path.open("rb") as file:
            return file.read(1 << 16).replace(b"\0", b"").decode("utf-8-sig", "ignore")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
