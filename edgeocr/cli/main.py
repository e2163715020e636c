"""The `edgeocr` command: its subcommands, and how failures end."""

import io
import sys
from inspect import signature

import typer

from edgeocr.cli.bench import bench
from edgeocr.cli.calibrate import calibrate
from edgeocr.cli.config import export_defaults
from edgeocr.cli.device import device_job
from edgeocr.cli.doctor import doctor
from edgeocr.cli.evaluate import evaluate
from edgeocr.cli.export import export
from edgeocr.cli.gate import gate
from edgeocr.cli.output import print_json_error
from edgeocr.cli.read import read
from edgeocr.cli.shrink import shrink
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
for command in (export, read, evaluate, gate, bench, calibrate, train, shrink, synth, doctor):
    app.command("eval" if command is evaluate else None)(command)
app.command(hidden=True)(device_job)


@app.callback()
def _load_defaults(context: typer.Context) -> None:
    if context.invoked_subcommand == "export":
        options = signature(export).parameters.keys() - {"as_json"}
        context.default_map = {"export": export_defaults(options)}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file's name need not be UTF-8.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        app(prog_name="edgeocr")
    except (EdgeOCRError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        if "--json" in sys.argv:
            print_json_error(error)
        sys.exit(getattr(error, "exit_code", InputError.exit_code))
