"""`edgeocr synth`: labelled lines, pages or forms to train on."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from edgeocr.cli.output import Json, print_json
from edgeocr.errors import needs_extra

_LINES, _PAGES = 10_000, 200


def synth(
    out: Annotated[Path, typer.Option(help="A new or empty folder for the images and labels.")],
    kind: Annotated[
        Literal["lines", "pages", "forms"],
        typer.Option(help="Pages have any layout, and forms have one."),
    ] = "lines",
    count: Annotated[
        int | None, typer.Option(help=f"Default: {_LINES:,} lines, or {_PAGES} of the others.")
    ] = None,
    layout: Annotated[int, typer.Option(help="Which blank form to fill in.")] = 0,
    language: Annotated[
        str, typer.Option(help="Of the generated text: english, vietnamese or thai.")
    ] = "english",
    corpus: Annotated[
        Path | None, typer.Option(help="A UTF-8 text file to render in place of generated text.")
    ] = None,
    fonts: Annotated[
        list[Path] | None,
        typer.Option(help="A font file or folder to use in place of the system's. Repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed and fonts give the same lines.")] = 0,
    workers: Annotated[int, typer.Option(help="How many processes render lines.")] = 1,
    as_json: Json = False,
) -> None:
    """Render labelled lines, pages or forms for training."""
    with needs_extra("train"):
        from edgeocr.training.synthetic import render_lines, render_pages

    if count is None:
        count = _LINES if kind == "lines" else _PAGES
    how: dict[str, Any] = {"seed": seed, "language": language, "corpus": corpus, "fonts": fonts}
    if kind == "lines":
        rendered = render_lines(out, count, workers=workers, **how)
    else:
        rendered = render_pages(out, count, layout=layout if kind == "forms" else None, **how)
    if as_json:
        print_json(rendered)
    else:
        typer.echo(f"Wrote {rendered.count:,} {kind}. Their labels are in {rendered.labels}")
