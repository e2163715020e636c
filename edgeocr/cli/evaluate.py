"""`edgeocr eval`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edgeocr import builtin
from edgeocr.cli.options import CharsetFile, IgnoreCase, PresetName, SpecFile
from edgeocr.cli.output import Json, print_json
from edgeocr.errors import InputError, needs_extra


def evaluate(
    model: Annotated[str, Argument(metavar="MODEL_OR_BUNDLE")],
    data: Annotated[Path, Option(help="Labelled lines: a label file, or a folder holding one.")],
    ignore_case: IgnoreCase = None,
    heat_maps: Annotated[
        tuple[Path, Path] | None,
        Option(metavar="IMAGE PNG", help="Draw where an attention checkpoint looks in a line."),
    ] = None,
    charset: CharsetFile = None,
    preset: PresetName = None,
    spec: SpecFile = None,
    as_json: Json = False,
) -> None:
    """Score a model or a bundle on labelled lines."""
    import msgspec

    from edgeocr.bundle.folder import Bundle
    from edgeocr.data.lines import read_lines
    from edgeocr.gate.analysis import analyse
    from edgeocr.gate.evaluate import labels_of, open_for_scoring, read_texts, remark_on_charset
    from edgeocr.reading.pipeline import Pipeline
    from edgeocr.report.terminal import print_analysis
    from edgeocr.text.metrics import has_one_case

    lines = read_lines(data)
    labels = labels_of(lines)
    ignore_case = has_one_case(labels) if ignore_case is None else ignore_case
    pipeline: Pipeline
    if not Path(model).exists() and model != builtin.NAME:
        raise InputError(f"{model}: no such file or folder")
    if builtin.bundle_path(model).is_dir():
        if heat_maps:
            raise InputError("--heat-maps needs the checkpoint: a bundle does not give them")
        if charset or preset or spec:
            raise InputError("a bundle has its own Spec: drop --charset, --preset and --spec")
        pipeline = reader = open_for_scoring(Bundle.open(model))
        simulated, cost = reader.simulated, reader.bundle.manifest.provenance.cost
    else:
        with needs_extra("export"):
            from edgeocr.export.loading import load_source
            from edgeocr.export.scoring import open_source
            from edgeocr.models.heat_maps import draw_heat_maps
        source = load_source(model, charset=charset, preset=preset, spec_file=spec, lines=lines)
        if heat_maps:
            draw_heat_maps(getattr(source, "model", None), *heat_maps)
        pipeline, cost = open_source(source, lines)
        simulated = False
    with pipeline:
        remark_on_charset(lines, pipeline.spec, ignore_case)
        analysis = analyse(read_texts(pipeline, lines, "Reading"), labels, ignore_case)
    if as_json:
        fields = msgspec.to_builtins(analysis)
        print_json(
            fields.pop("scores") | {"simulated": simulated} | msgspec.to_builtins(cost) | fields
        )
    else:
        print_analysis(analysis, cost, simulated)
