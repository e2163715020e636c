"""`edgeocr train`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from edgeocr.cli.output import Json, print_json
from edgeocr.errors import InputError, needs_extra
from edgeocr.training.settings import Settings

_USUAL = Settings()
_LINE_EPOCHS, _PAGE_EPOCHS = 10, 30


def train(
    architecture: Annotated[
        str, Argument(metavar="ARCH", help="crnn, student, attention or unet.")
    ],
    data: Annotated[list[Path], Option(help="Labelled lines or pages. Repeat for several sets.")],
    out: Annotated[Path, Option(help="The .safetensors file that keeps the best model.")],
    val: Annotated[
        Path | None, Option(help="Lines to choose by. Default: a tenth of --data.")
    ] = None,
    synthetic: Annotated[list[Path] | None, Option(help="Rendered lines to mix in.")] = None,
    synthetic_share: Annotated[
        float, Option(min=0, max=0.95, help="Their part of an epoch.")
    ] = _USUAL.synthetic_share,
    minutes: Annotated[float | None, Option(min=0.01, help="Time budget.")] = None,
    epochs: Annotated[
        float | None, Option(min=0.01, help="Default: 10 (pages: 30), or as --minutes allows.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with an interrupted run.")] = False,
    start_from: Annotated[
        str | None, Option("--from", help="A checkpoint to fine-tune, or builtin.")
    ] = None,
    pretrained: Annotated[
        str | None, Option(help="timm weights for the backbone: name or file.")
    ] = None,
    charset: Annotated[
        str | None, Option(help="ascii, vietnamese, a file or the characters.")
    ] = None,
    option: Annotated[
        list[str] | None, Option(help="An architecture option, as name=value.")
    ] = None,
    labels: Annotated[
        Literal["full", "reduced"],
        Option(help="For forms: a class for each value, or one for all."),
    ] = "full",
    page_width: Annotated[int | None, Option(help="Pixels across a page. Default: 512.")] = None,
    seed: Annotated[int, Option(min=0)] = _USUAL.seed,
    optimiser: Annotated[
        Literal["muon", "adamw"], Option(help="muon uses AdamW too, for the outer layers.")
    ] = _USUAL.optimiser,
    rate: Annotated[float, Option(min=0, help="Peak learning rate.")] = _USUAL.rate,
    schedule: Annotated[
        Literal["cosine", "step", "constant"], Option(help="How the rate falls after its warm-up.")
    ] = _USUAL.schedule,
    weight_decay: Annotated[float, Option(min=0, help="On matrices only.")] = _USUAL.weight_decay,
    clip: Annotated[float, Option(min=1e-3, help="Largest gradient norm.")] = _USUAL.clip,
    batch: Annotated[int, Option(min=1, help="Lines of ordinary width in a step.")] = _USUAL.batch,
    augment: Annotated[bool, Option(help="Distort and soil the images.")] = _USUAL.augment,
    curriculum: Annotated[
        bool, Option(help="Short lines first, in the first epoch.")
    ] = _USUAL.curriculum,
    squeeze: Annotated[
        float, Option(min=0.3, max=1, help="Width of early epochs' lines.")
    ] = _USUAL.squeeze,
    label_smoothing: Annotated[
        float, Option(min=0, max=0.5, help="Share of each target spread over all classes.")
    ] = _USUAL.label_smoothing,
    hard_lines: Annotated[
        float, Option(min=0, help="Extra weight on misread lines.")
    ] = _USUAL.hard_lines,
    mixed_precision: Annotated[
        bool, Option(help="Used where the hardware has it.")
    ] = _USUAL.mixed_precision,
    gradient_checkpointing: Annotated[
        bool, Option(help="Less memory, more time.")
    ] = _USUAL.gradient_checkpointing,
    validations: Annotated[
        int, Option(min=1, help="How often the run is scored.")
    ] = _USUAL.validations,
    workers: Annotated[
        int | None,
        Option(min=0, max=256, help="Processes that prepare data. Default: spare cores, on a GPU."),
    ] = _USUAL.workers,
    as_json: Json = False,
) -> None:
    """Train or fine-tune a recogniser, or a U-Net for pages."""
    given = locals()
    with needs_extra("train"):
        from edgeocr.training import job
    from edgeocr.builtin import checkpoint_path
    from edgeocr.data.pages import read_data
    from edgeocr.models.checkpoint import family_named
    from edgeocr.models.unet import PAGE_WIDTH, UNet
    from edgeocr.text.charset import named_charset
    from edgeocr.training.memory import keep_freed_memory

    as_pages = family_named(architecture) is UNet
    if not as_pages and (page_width or labels != "full"):
        raise InputError("--page-width and --labels are for a unet")
    chosen = {name: given[name] for name in Settings.__struct_fields__}
    if not (epochs or minutes):
        chosen["epochs"] = _PAGE_EPOCHS if as_pages else _LINE_EPOCHS
    keep_freed_memory()
    trained = job.train(
        job.Job(
            architecture=architecture,
            data=[read_data(path, as_pages) for path in data],
            out=out,
            settings=Settings(**chosen),
            synthetic=[read_data(path, as_pages) for path in synthetic or ()],
            validation=read_data(val, as_pages) if val else None,
            charset=named_charset(charset) if charset else None,
            options=dict(map(_name_and_value, option or ())),
            start_from=checkpoint_path(start_from) if start_from else None,
            pretrained=pretrained,
            resume=resume,
            reduced_labels=labels == "reduced",
            page_width=page_width or PAGE_WIDTH,
        )
    )
    if trained and as_json:
        print_json(trained)
    elif trained:
        score = "mean IoU" if as_pages else "F1"
        print(
            f"Saved {out}: validation {score} {trained.f1:.2f}, {trained.parameters:,} parameters"
        )


def _name_and_value(option: str) -> tuple[str, str | list[str]]:
    name, equals, value = option.partition("=")
    if not equals:
        raise InputError(f"--option takes name=value, not {option!r}")
    return name.replace("-", "_"), value.strip(",").split(",") if "," in value else value
