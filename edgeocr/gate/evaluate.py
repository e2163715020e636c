"""Reading a whole set of lines or pages."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from edgeocr.bundle.folder import Bundle
from edgeocr.data.images import ImageSource
from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.pages.masks import PackedMask
from edgeocr.progress import say, track
from edgeocr.reading.opening import must_simulate
from edgeocr.reading.reader import Reader, RegionFinder
from edgeocr.reading.segmenter import Mask
from edgeocr.text.charset import describe_characters, unknown_characters
from edgeocr.text.metrics import has_one_case
from edgeocr.text.spec import Spec


class Readable(Protocol):
    """A line pipeline, a segmenter, or the two together.

    Each result is a tuple that starts with the text or the mask, and has an `error`.
    """

    spec: Spec

    def read(self, images: Iterable[ImageSource]) -> Iterator[Any]: ...

    def read_one(self, image: ImageSource) -> Any: ...


def open_for_scoring(bundle: Bundle) -> Reader | RegionFinder:
    """A reader whatever the bundle's verdicts, simulated where its runtime is absent."""
    kind = RegionFinder if bundle.finds_regions else Reader
    return kind(bundle, simulate=must_simulate(bundle.manifest.artefact), gated=False)


def read_all(pipeline: Readable, lines: Sequence[Line], doing: str) -> list[Any]:
    """Every text or mask. Dropping an image that cannot be opened would flatter the score."""
    outputs = []
    for result in track(pipeline.read(line.image for line in lines), doing, len(lines)):
        if result.error:
            raise InputError(result.error)
        outputs.append(PackedMask(result[0]) if isinstance(result, Mask) else result[0])
    return outputs


def try_extremes(pipeline: Readable) -> None:
    """Raises GateError if the graph overflows on black, white or stripes."""
    spec = pipeline.spec
    blank = np.zeros((spec.height, spec.widths[-1]), np.uint8)
    stripes = blank + np.arange(blank.shape[1]).astype(np.uint8) // 4 % 2 * 255
    for extreme in (blank, blank + 255, stripes):
        pipeline.read_one(extreme)


def labels_of(lines: Sequence[Line]) -> list[str]:
    for line in lines:
        if line.text is None:
            raise InputError(f"{line.name} has no label, and this job needs one for every line")
    return [" ".join((line.text or "").split()) for line in lines]


def ignores_case(lines: Iterable[Line], asked: bool | None = None) -> bool:
    """Unless the user says otherwise, case counts unless the labels hold only one."""
    if asked is not None:
        return asked
    labels = [line.text for line in lines if line.text is not None]
    return bool(labels) and has_one_case(labels)


def remark_on_charset(lines: Sequence[Line], spec: Spec, ignore_case: bool) -> None:
    labels = (line.text for line in lines if line.text and spec.task != "page")
    if unknown := unknown_characters(labels, spec.charset, ignore_case):
        say(f"Not in the model's charset, so counted as errors: {describe_characters(unknown)}")
