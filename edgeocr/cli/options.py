"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

BundleName = Annotated[str, Argument(metavar="BUNDLE", help="A bundle's folder, or builtin.")]
CharsetFile = Annotated[
    Path | None, Option(help="An imported model's characters: a dictionary, or its project's YAML.")
]
PresetName = Annotated[
    str | None, Option(help="An imported model's preprocessing, such as ppocr, easyocr or doctr.")
]
SpecFile = Annotated[Path | None, Option(help="A TOML file on how to feed an imported model.")]
IgnoreCase = Annotated[
    bool | None,
    Option(
        "--ignore-case/--match-case",
        help="Default: case counts, unless the labels hold only one case.",
        show_default=False,
    ),
]
