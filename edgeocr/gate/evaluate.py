"""Reading a whole set of lines, and scoring what was read."""

from collections.abc import Sequence

import numpy as np

from edgeocr.bundle.folder import Bundle
from edgeocr.data.lines import Line
from edgeocr.errors import GateError, InputError
from edgeocr.progress import say, track
from edgeocr.reading.opening import must_simulate
from edgeocr.reading.pipeline import Pipeline
from edgeocr.reading.reader import Reader
from edgeocr.text.charset import describe_characters, unknown_characters
from edgeocr.text.spec import Spec


def open_for_scoring(bundle: Bundle) -> Reader:
    """A reader whatever the bundle's verdicts, simulated where its runtime is absent."""
    return Reader(bundle, simulate=must_simulate(bundle.manifest.artefact), gated=False)


def read_texts(pipeline: Pipeline, lines: Sequence[Line], doing: str) -> list[str]:
    """The text of every line. Dropping one that cannot be opened would flatter the score."""
    texts = []
    for reading in track(pipeline.read(line.image for line in lines), doing, len(lines)):
        if reading.error:
            raise InputError(reading.error)
        texts.append(reading.text)
    return texts


def read_or_fault(
    pipeline: Pipeline, lines: Sequence[Line], doing: str
) -> tuple[list[str], str | None]:
    """The texts; or empty ones and the reason, if the graph overflows on these or extreme lines."""
    spec = pipeline.spec
    blank = np.zeros((spec.height, spec.widths[-1]), np.uint8)
    stripes = blank + np.arange(blank.shape[1]).astype(np.uint8) // 4 % 2 * 255
    try:
        for extreme in (blank, blank + 255, stripes):
            pipeline.read_one(extreme)
        return read_texts(pipeline, lines, doing), None
    except GateError as error:
        return [""] * len(lines), str(error)


def labels_of(lines: Sequence[Line]) -> list[str]:
    for line in lines:
        if line.text is None:
            raise InputError(f"{line.name} has no label, and this job needs one for every line")
    return [" ".join((line.text or "").split()) for line in lines]


def remark_on_charset(lines: Sequence[Line], spec: Spec, ignore_case: bool) -> None:
    labels = (line.text for line in lines if line.text)
    if unknown := unknown_characters(labels, spec.charset, ignore_case):
        say(f"Not in the model's charset, so counted as errors: {describe_characters(unknown)}")
