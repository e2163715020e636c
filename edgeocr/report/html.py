"""Reports as one offline HTML file, and as a Markdown summary."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeAlias

from jinja2 import Environment, PackageLoader, StrictUndefined
from rapidfuzz.distance import Levenshtein

from edgeocr.data.lines import Line
from edgeocr.devices.bench.result import Result
from edgeocr.report import charts
from edgeocr.report.bench import result_rows
from edgeocr.report.outcome import Outcome, Shrinking, lowered_name
from edgeocr.report.pictures import Picture, crop_url, picture_url
from edgeocr.report.plots import bench_plots, outcome_plots, shrinking_plots
from edgeocr.report.tables import Table, outcome_table, shrinking_table
from edgeocr.text.metrics import case_rule

Reported: TypeAlias = Outcome | Shrinking | Sequence[Result]

# With the limits on pictures, these keep a report under 5 MB.
MOST_CHANGES = 60
MOST_CHARACTERS = 240
_MOST_ROWS = 40


@dataclass(frozen=True)
class Evidence:
    """What a report shows that its JSON does not hold."""

    lines: Sequence[Line] = ()
    pictures: Sequence[Picture] = ()


def marked(text: str, other: str, ignore_case: bool = False) -> list[tuple[str, str]]:
    """Runs of the text, each `equal` to the other's, `changed`, or an empty `gap`."""
    shown, other = text[:MOST_CHARACTERS], other[:MOST_CHARACTERS]
    ours, theirs = ([c.casefold() if ignore_case else c for c in each] for each in (shown, other))
    kinds = {"equal": "equal", "insert": "gap"}
    runs = [
        (kinds.get(edit.tag, "changed"), shown[edit.src_start : edit.src_end])
        for edit in Levenshtein.opcodes(ours, theirs)
    ]
    return runs + [("equal", "…")] * (shown != text)


def render(reported: Reported, form: str, evidence: Evidence) -> str:
    """`form` is html or md."""
    table: Table
    if isinstance(reported, Outcome):
        kind, table, plots = "outcome", outcome_table(reported), outcome_plots(reported)
    elif isinstance(reported, Shrinking):
        kind, table, plots = "shrinking", shrinking_table(reported), shrinking_plots(reported)
    else:
        kind, table, plots = "bench", result_rows(reported), bench_plots(reported)
    template = _environment().get_template(f"{kind}.html" if form == "html" else "summary.md")
    return template.render(
        reported=reported,
        kind=kind,
        table=table,
        plots=plots,
        pictures=evidence.pictures,
        images={line.name: line.image for line in evidence.lines},
        command=_command(),
    )


def _command() -> str | None:
    is_ours = Path(sys.argv[0]).stem == "edgeocr" or Path(sys.argv[0]).parent.name == "edgeocr"
    return shlex.join(["edgeocr", *sys.argv[1:]])[:4000] if is_ours else None


def _markdown(value: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~@#$])", r"\\\1", " ".join(str(value).split()))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("edgeocr.report"),
        autoescape=lambda name: not (name or "").endswith(".md"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "crop_url": crop_url,
        "picture_url": picture_url,
        "marked": marked,
        "md": _markdown,
        "lowered_name": lowered_name,
        "case_rule": case_rule,
        "fmt": format,
    }
    environment.globals |= {"frame": charts, "most_changes": MOST_CHANGES, "most_rows": _MOST_ROWS}
    return environment
