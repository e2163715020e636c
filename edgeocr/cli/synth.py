"""`edgeocr synth`: labelled lines to train on."""

from pathlib import Path
from typing import Annotated

import typer

from edgeocr.cli.output import Json, print_json
from edgeocr.errors import needs_extra


def synth(
    out: Annotated[Path, typer.Option(help="A new or empty folder for the images and labels.txt.")],
    count: Annotated[int, typer.Option(help="How many lines to render.")] = 10_000,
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
    workers: Annotated[int, typer.Option(help="How many processes render.")] = 1,
    as_json: Json = False,
) -> None:
    """Render labelled lines of text for training."""
    with needs_extra("train"):
        from edgeocr.training.synthetic import render_lines

    rendered = render_lines(
        out, count, seed=seed, language=language, corpus=corpus, fonts=fonts, workers=workers
    )
    if as_json:
        print_json(rendered)
    else:
        typer.echo(f"Wrote {rendered.lines:,} lines. Their labels are in {rendered.labels}")
