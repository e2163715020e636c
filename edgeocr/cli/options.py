"""Options that several commands share."""

from typing import Annotated

from typer import Argument, Option

BundleName = Annotated[str, Argument(metavar="BUNDLE", help="A bundle's folder, or builtin.")]
IgnoreCase = Annotated[
    bool | None,
    Option(
        "--ignore-case/--match-case",
        help="Default: case counts, unless the labels hold only one case.",
        show_default=False,
    ),
]
