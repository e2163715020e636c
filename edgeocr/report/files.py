"""Writing reports. They hold the user's lines, so they go beside a bundle and never inside it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from edgeocr.bundle.folder import Bundle
from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.files import write_atomically
from edgeocr.gate.evaluate import open_for_scoring
from edgeocr.report.html import Evidence, Reported, render
from edgeocr.report.outcome import Outcome, Shrinking
from edgeocr.report.pictures import overlays, worst_lines

FORMS = (".html", ".md", ".json")

Judged = TypeVar("Judged", Outcome, Shrinking)


def check_report_paths(paths: Sequence[Path]) -> None:
    """Before the work that they are to report on."""
    for path in paths:
        if path.suffix.lower() not in FORMS or path.is_dir():
            raise InputError(f"--report must name a {', '.join(FORMS)} file, not {path}")
        if any(map(_is_bundle, path.resolve().parents)):
            raise InputError(f"{path} is inside a bundle, which ships: put the report beside it")


def _is_bundle(folder: Path) -> bool:
    with suppress(InputError):
        return bool(Bundle.open(folder))
    return False


def gate_evidence(bundle: Bundle, outcome: Outcome, lines: Sequence[Line]) -> Evidence:
    if not bundle.finds_regions:
        return Evidence(lines)
    with open_for_scoring(bundle) as segmenter:
        return Evidence(lines, overlays(segmenter, worst_lines(outcome.changes, lines)))


def write_report(reported: Reported, path: Path, evidence: Evidence) -> None:
    """The suffix decides the form."""
    form = path.suffix.lower()[1:]
    if form != "json":
        text = render(reported, form, evidence)
    elif isinstance(reported, Outcome | Shrinking):
        text = json.dumps(reported.as_json(with_changes=True), indent=1, ensure_ascii=False)
    else:
        text = json.dumps(msgspec.to_builtins(reported), indent=1, ensure_ascii=False)
    # A file's name need not be UTF-8; this writes such bytes as escapes.
    write_atomically(path, text.encode(errors="backslashreplace") + b"\n")


def write_reports(judged: Judged, out: Path, evidence: Evidence) -> Judged:
    """Every form, beside `out`. A failure has its own names, to spare an earlier pass's report."""
    stem = f"{out.name}.{'report' if judged.passed else 'failed'}"
    judged = msgspec.structs.replace(judged, report=str(out.with_name(f"{stem}.html")))
    for form in FORMS:
        write_report(judged, out.with_name(stem + form), evidence)
        if judged.passed:
            out.with_name(f"{out.name}.failed{form}").unlink(missing_ok=True)
    return judged
