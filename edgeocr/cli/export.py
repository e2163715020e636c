"""`edgeocr export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from edgeocr import builtin
from edgeocr.cli.device import Devices, RemoteEdgeocr
from edgeocr.cli.options import (
    CharsetFile,
    IgnoreCase,
    KeepChars,
    MaxDrop,
    MinF1,
    PresetName,
    SpecFile,
    limits_given,
    with_given,
)
from edgeocr.cli.output import Json, print_json
from edgeocr.errors import GateError, InputError, needs_extra

_SAMPLE_LINES, _SAMPLE_PAGES = 2400, 36


def export(
    target: Annotated[
        str, Option(help="onnx, cpu, cpu-fp32, cpu-int8, jetson-fp16, jetson-int8 or mobile-int8.")
    ],
    model: Annotated[
        str, Argument(help="A checkpoint, .pth, .onnx, builtin or builtin-pages.")
    ] = builtin.LINES,
    data: Annotated[
        Path | None, Option(help="Your lines or pages: a label file or a folder.")
    ] = None,
    calib: Annotated[
        Path | None, Option(help="A saved calibration set, or lines. Default: part of --data.")
    ] = None,
    out: Annotated[Path | None, Option(help="The bundle. Default: build/MODEL-TARGET.")] = None,
    max_drop: MaxDrop = None,
    min_f1: MinF1 = None,
    ignore_case: IgnoreCase = None,
    keep_chars: KeepChars = None,
    decoder: Annotated[
        Literal["greedy", "beam", "prefix"], Option(help="How the text is chosen from the steps.")
    ] = "greedy",
    beam_width: Annotated[int | None, Option(help="Readings that a search keeps.")] = None,
    length_penalty: Annotated[float | None, Option(help="Above 0 favours longer readings.")] = None,
    language_model: Annotated[
        Path | None, Option(help="A text file like your lines, for a character n-gram model.")
    ] = None,
    language_model_weight: Annotated[
        float | None, Option(help="How much that model counts.")
    ] = None,
    board: Annotated[
        str | None, Option(help="Check the graph for this Jetson, such as orin-nano.")
    ] = None,
    device: Devices = None,
    remote_edgeocr: RemoteEdgeocr = None,
    seed: Annotated[int, Option(min=0, help="Decides how the lines are divided.")] = 0,
    charset: CharsetFile = None,
    preset: PresetName = None,
    spec: SpecFile = None,
    as_json: Json = False,
) -> None:
    """Turn a model into a bundle for a device, if it still reads as well.

    MODEL and options default from edgeocr.toml in the current folder.
    """
    if data is None and (model not in builtin.BUNDLES or calib):
        raise InputError("give --data: without lines of your own, the gate would prove nothing")
    with needs_extra("export"):
        from edgeocr.export import pipeline
        from edgeocr.export.dividing import spare_lines
        from edgeocr.export.loading import finds_regions, load_source
    from edgeocr.calibration.saved import read_calibration
    from edgeocr.data.pages import read_data, read_pages
    from edgeocr.data.samples import sample_lines, sample_pages
    from edgeocr.devices.boards import board_named
    from edgeocr.devices.remote.device import devices_named
    from edgeocr.export.targets import target_named
    from edgeocr.progress import say
    from edgeocr.report.devices import print_devices
    from edgeocr.report.terminal import print_next_command, print_outcome
    from edgeocr.text.charset import named_charset
    from edgeocr.text.decoding import Decoding

    target, devices = target_named(target).name, devices_named(device, remote_edgeocr)
    if beam_width is not None and decoder == "greedy":
        raise InputError("--beam-width is for a search: add --decoder prefix or beam")
    if language_model_weight is not None and not language_model:
        raise InputError("--language-model-weight needs a --language-model")
    decoding = with_given(
        Decoding(search=decoder),
        beam_width=beam_width,
        length_penalty=length_penalty,
        language_model_weight=language_model_weight,
    )
    as_pages = finds_regions(model)
    if data:
        lines = read_data(data, as_pages)
    else:
        unit = "pages" if as_pages else "lines"
        say(f"With no --data, this is a demo: the built-in model on rendered sample {unit}.")
        lines = sample_pages(_SAMPLE_PAGES) if as_pages else sample_lines(_SAMPLE_LINES)
    calibration = (read_pages(calib) if as_pages else read_calibration(calib)) if calib else None
    spare = spare_lines(lines, calibration, seed)
    outcome = pipeline.export(
        pipeline.Export(
            source=load_source(model, charset=charset, preset=preset, spec_file=spec, lines=spare),
            target=target,
            data=lines,
            calibration=calibration,
            out=out or Path("build") / f"{Path(model).stem}-{target}",
            limits=limits_given(max_drop, min_f1, ignore_case),
            keep=named_charset(keep_chars) if keep_chars is not None else None,
            decoding=decoding,
            language_model=language_model,
            board=board_named(board) if board else None,
            devices=devices,
            seed=seed,
        )
    )
    if as_json:
        print_json(outcome.as_json())
    else:
        print_devices(outcome)
        print_outcome(outcome)
        print_next_command(outcome)
    if not outcome.verdict.passed:
        raise Exit(GateError.exit_code)
