"""The tables that the terminal and the reports share."""

from collections.abc import Sequence
from typing import NamedTuple

from edgeocr.bundle.manifest import Verdict
from edgeocr.report.outcome import Outcome, Shrinking


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def outcome_table(outcome: Outcome) -> Table:
    return Table(
        _headings(outcome), [_source_row("source (fp32)", outcome), _row(outcome.name, outcome)]
    )


def shrinking_table(shrinking: Shrinking) -> Table:
    first = shrinking.results[0].outcome
    rows = [(*_source_row("teacher (fp32)", first), "", "")]
    for each in shrinking.results:
        verdict = "PASSED" if each.outcome.passed else "FAILED"
        rows.append(
            (
                *_row(f"{each.name}, {each.outcome.name}", each.outcome),
                f"{each.parameters:,}",
                verdict,
            )
        )
    return Table((*_headings(first), "Parameters", "Verdict"), rows)


def _headings(outcome: Outcome) -> tuple[str, ...]:
    verdict = outcome.verdict
    return ("", verdict.metric_name, "Drop (95%)", f"{verdict.unit.title()}s/s", "MB")


def _source_row(name: str, outcome: Outcome) -> tuple[str, ...]:
    speed = figure(outcome.source_lines_per_second, ",.0f")
    return (
        name,
        f"{outcome.verdict.baseline_f1:.2f}",
        "",
        speed,
        f"{outcome.source_bytes / 1e6:.2f}",
    )


def _row(name: str, outcome: Outcome) -> tuple[str, ...]:
    verdict, speed = outcome.verdict, figure(outcome.lines_per_second, ",.0f")
    return (
        name,
        f"{verdict.f1:.2f}",
        drop_with_interval(verdict),
        speed,
        f"{outcome.bytes / 1e6:.2f}",
    )


def drop_with_interval(verdict: Verdict) -> str:
    low, high = verdict.drop_interval
    return f"{verdict.drop:+.2f} ({low:+.2f} to {high:+.2f})"
