"""`edgeocr.toml`: a team's defaults for `export`."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from edgeocr.errors import InputError

CONFIG = Path("edgeocr.toml")


def export_defaults(options: Collection[str]) -> dict[str, Any]:
    """The file's values by option name, or nothing if the current folder has no such file."""
    if not CONFIG.is_file():
        return {}
    import msgspec

    from edgeocr.data.textfile import read_text

    try:
        values = msgspec.toml.decode(
            read_text(CONFIG), type=dict[str, str | int | float | bool | list[str]]
        )
    except msgspec.DecodeError as error:
        raise InputError(f"{CONFIG} must hold lines of option = value: {error}") from error
    defaults = {key.lower().replace("-", "_"): value for key, value in values.items()}
    for key in defaults.keys() - options:
        raise InputError(f"{CONFIG}: {key} is not an option of `edgeocr export`")
    # As text, each value is checked exactly as it is on the command line.
    return {
        key: value if isinstance(value, list | bool) else str(value)
        for key, value in defaults.items()
    }
