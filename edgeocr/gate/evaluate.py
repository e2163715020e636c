"""Reading a whole set of lines, to score it."""

from collections.abc import Sequence

from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.progress import track
from edgeocr.reading.pipeline import Pipeline


def read_texts(pipeline: Pipeline, lines: Sequence[Line], doing: str) -> list[str]:
    """The text of every line. Dropping one that cannot be opened would flatter the score."""
    texts = []
    for reading in track(pipeline.read(line.image for line in lines), doing, len(lines)):
        if reading.error:
            raise InputError(reading.error)
        texts.append(reading.text)
    return texts
