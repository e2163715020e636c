"""`edgeocr shrink`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from edgeocr.cli.options import (
    CharsetFile,
    IgnoreCase,
    KeepChars,
    MaxDrop,
    MinF1,
    PresetName,
    SpecFile,
    limits_given,
)
from edgeocr.cli.output import Json, print_json
from edgeocr.errors import GateError, needs_extra

_DEFAULT_MINUTES = 20


def shrink(
    model: Annotated[str, Argument(help="The teacher: a checkpoint, .pth, .onnx or builtin.")],
    data: Annotated[Path, Option(help="Lines to learn from. They need no labels.")],
    out: Annotated[Path, Option(help="The .safetensors file to write.")],
    method: Annotated[
        Literal["distil", "prune", "quantise"],
        Option(help="Teach a new student, cut channels, or fine-tune for INT8."),
    ] = "distil",
    size: Annotated[
        list[float] | None,
        Option(help="Channels, times the student's (default 1) or model's (0.33). Repeatable."),
    ] = None,
    val: Annotated[
        Path | None, Option(help="Lines to choose and gate by. Default: part of --data.")
    ] = None,
    minutes: Annotated[
        float | None, Option(min=0.01, help=f"Time budget. Default: {_DEFAULT_MINUTES}.")
    ] = None,
    epochs: Annotated[float | None, Option(min=0.01, help="Or this many, for each size.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with an interrupted run, or gate one again.")
    ] = False,
    start_from: Annotated[
        str | None, Option("--from", help="A trained student to start from, such as builtin.")
    ] = None,
    target: Annotated[str, Option(help="What the result is gated as.")] = "cpu-int8",
    max_drop: MaxDrop = None,
    min_f1: MinF1 = None,
    ignore_case: IgnoreCase = None,
    keep_chars: KeepChars = None,
    cache: Annotated[
        Path | None, Option(help="For the teacher's outputs. Default: teacher-cache, beside --out.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    charset: CharsetFile = None,
    preset: PresetName = None,
    spec: SpecFile = None,
    as_json: Json = False,
) -> None:
    """Distil, prune or fine-tune a recogniser for INT8, and gate the result against it."""
    with needs_extra("train"):
        from edgeocr.export.loading import load_source
        from edgeocr.training.shrink import course, job
    from edgeocr.builtin import checkpoint_path
    from edgeocr.data.lines import read_lines
    from edgeocr.report.terminal import print_shrinking
    from edgeocr.text.charset import named_charset
    from edgeocr.training.memory import keep_freed_memory

    keep_freed_memory()
    lines, held_out = read_lines(data), read_lines(val) if val else None
    _, spare, _ = course.divide(lines, held_out, seed)
    shrinking = job.shrink(
        job.Shrink(
            teacher=load_source(model, charset=charset, preset=preset, spec_file=spec, lines=spare),
            data=lines,
            out=out,
            method=method,
            sizes=size or (),
            held_out=held_out,
            minutes=minutes or (None if epochs else _DEFAULT_MINUTES),
            epochs=epochs,
            target=target,
            limits=limits_given(max_drop, min_f1, ignore_case),
            keep=named_charset(keep_chars) if keep_chars is not None else None,
            start_from=checkpoint_path(start_from) if start_from else None,
            cache=cache,
            seed=seed,
            resume=resume,
        )
    )
    if as_json:
        print_json(shrinking.as_json())
    else:
        print_shrinking(shrinking)
    if not shrinking.passed:
        raise Exit(GateError.exit_code)
