"""Results as tables on stdout."""

import shlex
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from edgeocr.bundle.manifest import Cost
from edgeocr.gate.analysis import Analysis
from edgeocr.gate.repeat import SelfCheck
from edgeocr.report.outcome import Outcome, lowered_name

_MOST_LAYERS_NAMED = 5


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column is text, and the others are figures."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="right" if number else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 200
    console.print(table)


def figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def case_rule(ignore_case: bool) -> str:
    return "ignoring case" if ignore_case else "case counts"


def print_outcome(outcome: Outcome) -> None:
    verdict = outcome.verdict
    if any(trial.lines_per_second for trial in outcome.trials):
        _print_variants(outcome)
    low, high = verdict.drop_interval
    name = outcome.target
    if not name.endswith(outcome.precision):
        name += f" ({outcome.precision})"
    print_table(
        ("", "Word F1" if verdict.metric == "f1" else "Agreement", "Drop (95%)", "Lines/s", "MB"),
        (
            (
                "source (fp32)",
                f"{verdict.baseline_f1:.2f}",
                "",
                figure(outcome.source_lines_per_second, ",.0f"),
                f"{outcome.source_bytes / 1e6:.2f}",
            ),
            (
                name,
                f"{verdict.f1:.2f}",
                f"{verdict.drop:+.2f} ({low:+.2f} to {high:+.2f})",
                figure(outcome.lines_per_second, ",.0f"),
                f"{outcome.bytes / 1e6:.2f}",
            ),
        ),
    )
    print(
        f"\n{verdict.lines:,} lines, {verdict.words:,} words, {case_rule(verdict.ignore_case)}; "
        f"{verdict.changed_lines:,} lines changed."
    )
    if outcome.lowered_share is not None:
        print(
            f"{outcome.lowered_share:.1f}% of multiply-adds run in "
            f"{lowered_name(outcome.precision)}; "
            f"{len(outcome.float_layers)} layer(s) stay in float."
        )
    where = "simulated in ONNX Runtime" if verdict.simulated else f"measured on {verdict.machine}"
    print(f"{'PASSED' if verdict.passed else 'FAILED'}, {where}.")
    for failure in verdict.failures:
        print(f"  {failure}")
    if outcome.sensitivity and not verdict.passed:
        print(f"Most sensitive: {', '.join([*outcome.sensitivity][:_MOST_LAYERS_NAMED])}")
    if outcome.advice:
        print(outcome.advice)
    if outcome.report:
        print(f"Report: {outcome.report}")


def print_next_command(outcome: Outcome) -> None:
    if outcome.bundle is None:
        print("No bundle was written.")
    elif outcome.verdict.simulated:
        print(f"Next, on the device: edgeocr gate {shlex.quote(outcome.bundle)} --data LINES")
    else:
        print(f"Next: edgeocr read {shlex.quote(outcome.bundle)} IMAGE...")


def print_self_check(check: SelfCheck) -> None:
    print(f"Self-check {'PASSED' if check.passed else 'FAILED'} on {check.machine}.")
    for failure in check.failures:
        print(f"  {failure}")
    how = "simulated" if check.simulated else f"measured on {check.verdict_machine}"
    print(f"Standing verdict ({how}): F1 {check.f1:.2f}, drop {check.drop:+.2f}.")
    print("Add --data to measure it on this machine.")


def print_analysis(analysis: Analysis, cost: Cost, simulated: bool) -> None:
    scores = analysis.scores
    headline = (scores.f1, scores.precision, scores.recall, scores.cer, scores.line_accuracy)
    print_table(
        ("Word F1", "Precision", "Recall", "CER", "Line accuracy"),
        [[f"{value:.2f}" for value in headline]],
    )
    how = "; simulated in ONNX Runtime" if simulated else ""
    print(
        f"\n{scores.lines:,} lines, {scores.words:,} words, {case_rule(scores.ignore_case)}{how}."
    )
    print(
        f"{cost.parameters:,} parameters; "
        f"{cost.flops / 1e9:.3f} GFLOPs for a line {cost.flops_at_width} pixels wide.\n"
    )
    print_table(
        ("Characters", "Lines", "Word F1"),
        [(band.characters, f"{band.lines:,}", f"{band.f1:.2f}") for band in analysis.by_length],
    )
    if analysis.confusions:
        print()
        print_table(
            ("Label", "Read as", "Times"),
            [
                (
                    *(repr(text) if text else "nothing" for text in (each.label, each.read)),
                    f"{each.count:,}",
                )
                for each in analysis.confusions
            ],
        )


def _print_variants(outcome: Outcome) -> None:
    rows = [
        (trial.precision, figure(trial.tuning_drop, "+.2f"), f"{trial.lines_per_second:,.0f}")
        for trial in outcome.trials
        if trial.lines_per_second
    ]
    print_table(("Variant", "Drop on tuning lines", "Lines/s"), rows)
    print()
