"""`edgeocr eval`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from edgeocr import builtin
from edgeocr.cli.options import CharsetFile, IgnoreCase, PageBundle, PresetName, SpecFile
from edgeocr.cli.output import Json, print_json
from edgeocr.errors import InputError, needs_extra

if TYPE_CHECKING:
    from edgeocr.bundle.manifest import Cost
    from edgeocr.data.lines import Line


class _Subject(NamedTuple):
    pipeline: Any
    lines: Sequence["Line"]
    cost: "Cost"
    simulated: bool = False
    ignore_case: bool | None = None


def evaluate(
    model: Annotated[str, Argument(metavar="MODEL_OR_BUNDLE")],
    data: Annotated[Path, Option(help="Labelled lines or pages: a label file, or a folder.")],
    pages: PageBundle = None,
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
    """Score a model or a bundle on labelled lines or pages."""
    if not Path(model).exists() and model not in builtin.BUNDLES:
        raise InputError(f"{model}: no such file or folder")
    if builtin.bundle_path(model).is_dir():
        if heat_maps:
            raise InputError("--heat-maps needs the checkpoint: a bundle does not give them")
        if charset or preset or spec:
            raise InputError("a bundle has its own Spec: drop --charset, --preset and --spec")
        subject = _bundle(model, pages, data)
    elif pages:
        raise InputError(f"--pages goes with a bundle: export {model} first")
    else:
        subject = _model(model, data, heat_maps, charset=charset, preset=preset, spec_file=spec)
    with subject.pipeline:
        if subject.pipeline.spec.task == "page":
            _score_masks(subject, as_json)
        else:
            _score_texts(subject, ignore_case, "page" if pages else "line", as_json)


def _bundle(name: str, pages: str | None, data: Path) -> _Subject:
    from edgeocr.bundle.folder import Bundle
    from edgeocr.data.pages import read_data
    from edgeocr.gate.evaluate import open_for_scoring
    from edgeocr.gate.repeat import open_pair

    bundle = Bundle.open(name)
    lines = read_data(data, bool(pages) or bundle.finds_regions)
    reader = open_pair(bundle, Bundle.open(pages)) if pages else open_for_scoring(bundle)
    cost, limits = bundle.manifest.provenance.cost, bundle.manifest.limits
    return _Subject(reader, lines, cost, reader.simulated, limits.ignore_case)


def _model(name: str, data: Path, heat_maps: tuple[Path, Path] | None, **hints: Any) -> _Subject:
    with needs_extra("export"):
        from edgeocr.export.loading import finds_regions, load_source
        from edgeocr.export.scoring import open_source
        from edgeocr.export.source import network_of
        from edgeocr.models.heat_maps import heat_map_sheet
    from edgeocr.data.pages import read_data

    lines = read_data(data, finds_regions(name))
    source = load_source(name, lines=lines, **hints)
    if heat_maps:
        heat_map_sheet(network_of(source), heat_maps[0]).save(heat_maps[1], "PNG")
    pipeline, cost = open_source(source, lines)
    return _Subject(pipeline, lines, cost)


def _score_texts(subject: _Subject, ignore_case: bool | None, unit: str, as_json: bool) -> None:
    import msgspec

    from edgeocr.gate.analysis import analyse
    from edgeocr.gate.evaluate import ignores_case, labels_of, read_all, remark_on_charset
    from edgeocr.report.terminal import print_analysis, print_page_scores

    pipeline, lines, cost, simulated, as_exported = subject
    labels = labels_of(lines)
    ignore_case = ignores_case(lines, as_exported if ignore_case is None else ignore_case)
    remark_on_charset(lines, pipeline.spec, ignore_case)
    analysis = analyse(read_all(pipeline, lines, "Reading"), labels, ignore_case)
    fields = msgspec.to_builtins(analysis)
    scores = fields.pop("scores") | {"simulated": simulated}
    if unit == "line" and as_json:
        print_json(scores | msgspec.to_builtins(cost) | fields)
    elif unit == "line":
        print_analysis(analysis, cost, simulated)
    elif as_json:  # The other scores would depend on the order of the labels.
        kept = ("f1", "precision", "recall", "words", "ignore_case", "simulated")
        print_json({name: scores[name] for name in kept} | {"pages": len(lines)})
    else:
        print_page_scores(analysis.scores, simulated)


def _score_masks(subject: _Subject, as_json: bool) -> None:
    import msgspec

    from edgeocr.data.pages import require_regions
    from edgeocr.gate.evaluate import read_all
    from edgeocr.gate.masks import MaskBaseline
    from edgeocr.report.terminal import print_overlap

    pipeline, pages, cost, simulated, _ = subject
    require_regions(pages)
    overlap = MaskBaseline(pages, read_all(pipeline, pages, "Reading"), pipeline.spec).overlap()
    if as_json:
        print_json(
            msgspec.to_builtins(overlap) | msgspec.to_builtins(cost) | {"simulated": simulated}
        )
    else:
        print_overlap(overlap, simulated)
