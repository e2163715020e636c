"""What a calibration set fails to cover."""

from collections.abc import Sequence

import msgspec

from edgeocr.calibration.selection import Selection, traits_of
from edgeocr.data.images import fingerprint
from edgeocr.data.lines import Line
from edgeocr.text.metrics import has_one_case
from edgeocr.text.spec import Spec


class Audit(msgspec.Struct, frozen=True):
    calibration_lines: int
    tuning_lines: int
    labelled: bool
    """Without labels, the characters are those that the model read."""
    missing_characters: str
    """Of the model's charset, those in no calibration line."""
    missing_widths: list[int]
    gate_overlap: int | None
    """Gate lines that are also in the set, and so will be left out of the gate."""
    sha256: str


def audit(
    selection: Selection, readings: Sequence[str], spec: Spec, gate: Sequence[Line] | None
) -> Audit:
    """`readings` are the model's, of the calibration lines."""
    lines = selection.calibration
    traits = {
        trait for pair in zip(lines, readings, strict=True) for trait in traits_of(*pair, spec)
    }
    characters = {str(value) for kind, value in traits if kind == "character"}
    if has_one_case(characters):
        characters |= {character.swapcase() for character in characters}
    overlap = None
    if gate is not None:
        used = {fingerprint(line.image) for line in lines + selection.tuning}
        overlap = sum(fingerprint(line.image) in used for line in gate)
    return Audit(
        calibration_lines=len(lines),
        tuning_lines=len(selection.tuning),
        labelled=all(line.text is not None for line in lines + selection.tuning),
        missing_characters="".join(each for each in spec.charset if each not in characters),
        missing_widths=[width for width in spec.widths if ("width", width) not in traits],
        gate_overlap=overlap,
        sha256=selection.sha256(),
    )
