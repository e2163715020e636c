"""`--device`, and the hidden command that it runs at the other end."""

from pathlib import Path
from typing import Annotated

from typer import Option

Devices = Annotated[
    list[str] | None,
    Option("--device", metavar="USER@HOST", help="Measure there, over ssh. Repeatable."),
]
RemoteEdgeocr = Annotated[
    str | None,
    Option(
        metavar="PATH",
        help="edgeocr on the devices, from their home folder. "
        "Default: edgeocr-venv/bin/edgeocr, or else the one on their PATH.",
    ),
]


def device_job(folder: Path) -> None:
    """Carry out the job that --device sends on stdin."""
    from edgeocr.devices.remote.serve import serve

    serve(folder)
