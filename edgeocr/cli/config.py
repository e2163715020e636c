"""`edgeocr.toml`: a team's defaults for `export`."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import typer

from edgeocr.cli.export import export
from edgeocr.errors import InputError

CONFIG = Path("edgeocr.toml")
_MAX_BYTES = 1 << 20
_REPEATABLE = ("device",)
_BACKSLASHES = "Put a path with backslashes in single quotes."


def export_defaults(options: Collection[str]) -> dict[str, Any]:
    """The file's values by option name, or nothing if the current folder has no such file."""
    if not CONFIG.is_file():
        return {}
    from edgeocr.data.textfile import read_text

    text = read_text(CONFIG, _MAX_BYTES)
    defaults: dict[str, Any] = {}
    for key, value in _parse(text).items():
        name = key.lower().replace("-", "_")
        if problem := _problem(name, value, options, defaults):
            raise InputError(f"{_place(text, key)}: {key} {problem}")
        # As text, each value is checked exactly as it is on the command line.
        texts = list(map(str, value if isinstance(value, list) else [value]))
        defaults[name] = texts if name in _REPEATABLE else texts[0]
    _check_values(text, defaults)
    return defaults


def _parse(text: str) -> dict[str, Any]:
    import msgspec

    try:
        return msgspec.toml.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        hint = f". {_BACKSLASHES}" if re.search(r'"[^"\n]*\\', text) else ""
        raise InputError(f"{CONFIG} must hold lines of option = value: {error}{hint}") from error


def _problem(name: str, value: Any, options: Collection[str], seen: Collection[str]) -> str | None:
    if isinstance(value, dict):
        return "is a table: the file holds only lines of option = value"
    if name not in options:
        return "is not an option of `edgeocr export`"
    if name in seen:
        return "is given twice"
    for each in value if name in _REPEATABLE and isinstance(value, list) else [value]:
        if isinstance(each, list | dict):
            return "takes one value"
        if each == "":
            return "is empty"
        # In double quotes, the path lines\train holds a tab.
        if isinstance(each, str) and re.search(r"[\0-\x1f]", each):
            return f"holds a control character. {_BACKSLASHES}"
    return None


def _check_values(text: str, defaults: dict[str, Any]) -> None:
    """Parse them now, or a bad one would be blamed on an option that the user never typed."""
    app = typer.Typer(add_completion=False)
    app.command()(export)
    try:
        typer.main.get_command(app).make_context("", [], default_map={"target": "cpu"} | defaults)
    except typer.BadParameter as error:
        name = getattr(error.param, "name", "")
        raise InputError(f"{_place(text, name)}: {error.format_message()}") from error


def _place(text: str, key: str) -> str:
    """The TOML parser keeps no line numbers."""
    name = re.escape(key.replace("-", "_"))
    pattern = rf"""[\s\["']*{name}[\s"']*[=\].]"""
    lines = enumerate(text.replace("-", "_").split("\n"), 1)
    numbers = [number for number, line in lines if re.match(pattern, line, re.IGNORECASE)]
    return f"{CONFIG}, line {numbers[-1]}" if numbers else str(CONFIG)
