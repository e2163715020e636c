"""`edgeocr train` as a function: the model, the data and the stages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch

from edgeocr.data.lines import Line
from edgeocr.data.pages import Page, require_regions
from edgeocr.data.split import split_off
from edgeocr.errors import InputError
from edgeocr.gate.evaluate import labels_of
from edgeocr.models.checkpoint import build_model, family_named, load_checkpoint
from edgeocr.models.recogniser import Recogniser
from edgeocr.models.transfer import deepened, with_charset
from edgeocr.models.unet import PAGE_WIDTH, UNet, page_spec
from edgeocr.pages.fields import reduced
from edgeocr.progress import say
from edgeocr.text.spec import Spec
from edgeocr.training.fitting import Fitting, Trained, check_out, fit
from edgeocr.training.hardware import Hardware
from edgeocr.training.loop import Stage
from edgeocr.training.page_stage import PageStage, PageStore
from edgeocr.training.settings import Settings
from edgeocr.training.stages import Lessons, recipe
from edgeocr.training.store import LineStore

_MOST_HELD_OUT = {"lines": 2000, "pages": 40}


@dataclass(frozen=True, kw_only=True)
class Job:
    architecture: str
    data: Sequence[Sequence[Line]]
    out: Path
    settings: Settings
    synthetic: Sequence[Sequence[Line]] = ()
    validation: Sequence[Line] | None = None
    """Held out of `data` when not given."""
    charset: tuple[str, ...] | None = None
    """The labels' own characters when not given."""
    options: Mapping[str, Any] = field(default_factory=dict)
    start_from: Path | None = None
    """A checkpoint to fine-tune."""
    pretrained: str | None = None
    """timm weights for the backbone."""
    resume: bool = False
    reduced_labels: bool = False
    """For pages: all of a form's values share one class."""
    page_width: int = PAGE_WIDTH


def train(job: Job) -> Trained | None:
    """Train, keeping the model with the best validation F1 at `job.out`.

    Under torchrun only the leading process has a result.
    """
    settings = job.settings
    check_out(job.out, job.resume)
    data, validation = _hold_out(job)
    torch.manual_seed(settings.seed)
    if job.architecture == UNet.architecture:
        return _train_on_pages(job, data, validation)
    sets = [*data, *job.synthetic]
    labels = [label for lines in sets for label in labels_of(lines)]
    characters = {*"".join(labels), *"".join(labels_of(validation))}
    model = _starting_model(job, characters, family_named(job.architecture).default_spec)

    def stages(hardware: Hardware) -> Sequence[Stage]:
        store = LineStore(sets, model, bool(job.start_from), hardware.workers)
        lessons = Lessons(store, len(data), validation)
        return recipe(model, settings, lessons, hardware, bool(job.start_from))

    fitting = Fitting(model, settings, job.out, (labels, labels_of(validation)), job.pretrained)
    return fit(fitting, stages)


def _train_on_pages(
    job: Job, data: list[Sequence[Line]], held_out: Sequence[Line]
) -> Trained | None:
    real, validation = _pages(data), _pages([held_out])
    pages = real + _pages(job.synthetic)
    regions = [
        each
        for page in pages + validation
        for each in page.regions or ()
        if each.legible and each.label
    ]
    if job.charset:
        raise InputError("a page model's classes are its annotations' labels: drop --charset")
    classes = {reduced(each.label) if job.reduced_labels else each.label for each in regions}
    holds_lines = all(each.is_line for each in regions)
    spec = partial(page_spec, width=job.page_width, holds_lines=holds_lines)
    model = _starting_model(job, classes, spec)
    if model.spec.layout.holds_lines != holds_lines:
        theirs = "blocks" if holds_lines else "single lines"
        raise InputError(f"{job.start_from} finds {theirs}, unlike these pages' regions")

    def stages(hardware: Hardware) -> Sequence[Stage]:
        store = PageStore(pages, model.spec)
        return [PageStage(job.settings, model, store, len(real), validation, hardware)]

    outlines = [each.points for each in regions]
    return fit(Fitting(model, job.settings, job.out, outlines, job.pretrained), stages)


def _pages(sets: Sequence[Sequence[Line]]) -> list[Page]:
    pages = [page for each in sets for page in each]
    require_regions(pages)
    return cast(list[Page], pages)


def _starting_model(
    job: Job, characters: set[str], spec_for: Callable[[tuple[str, ...]], Spec]
) -> Recogniser:
    if not job.start_from:
        if not (charset := job.charset or tuple(sorted(characters))):
            raise InputError("every label is empty")
        return build_model(job.architecture, spec_for(charset), job.options)
    if job.pretrained or job.page_width != PAGE_WIDTH:
        raise InputError(
            "--from takes the weights and page width of its checkpoint: give no others"
        )
    model = load_checkpoint(job.start_from)
    if model.architecture != job.architecture:
        raise InputError(f"{job.start_from} is a {model.architecture}, not a {job.architecture}")
    if job.options:
        model = deepened(model, job.options)
    known = model.spec.charset
    return with_charset(model, job.charset or (*known, *sorted(characters - set(known))))


def _hold_out(job: Job) -> tuple[list[Sequence[Line]], Sequence[Line]]:
    if job.validation is not None:
        return list(job.data), job.validation
    unit = "pages" if job.architecture == UNet.architecture else "lines"
    most = max(1, _MOST_HELD_OUT[unit] // len(job.data))
    parts = [split_off(lines, min(most, len(lines) // 10), job.settings.seed) for lines in job.data]
    validation = [line for held_out, _ in parts for line in held_out]
    if not validation:
        raise InputError(f"there are too few {unit} to hold some out for validation: give --val")
    say(f"Holding out {len(validation):,} {unit} for validation")
    return [rest for _, rest in parts], validation
