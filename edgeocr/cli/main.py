"""The `edgeocr` command: its subcommands, and how failures end."""

import sys

import typer

from edgeocr.cli.synth import synth
from edgeocr.cli.train import train
from edgeocr.errors import EdgeOCRError, InputError

app = typer.Typer(
    help="Put OCR models on edge devices, and refuse to ship them if they read worse.",
    epilog="Exit codes: 0 done, 1 gate failed, 2 bad input, 3 runtime or device unavailable.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (train, synth):
    app.command()(command)


@app.callback()
def _subcommands() -> None:
    pass


def main() -> None:
    try:
        app(prog_name="edgeocr")
    except (EdgeOCRError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", InputError.exit_code))
