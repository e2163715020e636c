"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Option

if TYPE_CHECKING:
    from msgspec import Struct

    from edgeocr.bundle.manifest import Limits

_Settings = TypeVar("_Settings", bound="Struct")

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
        help="Default: as a bundle was exported, or else case counts unless labels hold only one.",
        show_default=False,
    ),
]
MaxDrop = Annotated[
    float | None, Option(min=0, max=100, help="Points of F1 or IoU it may lose. Default: 0.5.")
]
MinF1 = Annotated[float | None, Option(min=0, max=100, help="The score it must reach.")]
KeepChars = Annotated[
    str | None, Option(help="Read only these: ascii, vietnamese, a file or the characters.")
]
PageBundle = Annotated[
    str | None,
    Option(metavar="PAGE_BUNDLE", help="Whole pages, with this bundle or builtin-pages."),
]
Reports = Annotated[
    list[Path] | None, Option(help="Write a report: a .html, .md or .json file. Repeatable.")
]


def limits_given(
    max_drop: float | None,
    min_f1: float | None,
    ignore_case: bool | None,
    otherwise: "Limits | None" = None,
) -> "Limits":
    from edgeocr.bundle.manifest import Limits

    return with_given(
        otherwise or Limits(), max_drop=max_drop, min_f1=min_f1, ignore_case=ignore_case
    )


def with_given(defaults: _Settings, **options: object) -> _Settings:
    """An option that is None was not given."""
    from msgspec.structs import asdict

    given = {name: value for name, value in options.items() if value is not None}
    return type(defaults)(**asdict(defaults) | given)
