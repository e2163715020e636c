"""Results as tables on stdout."""

import shlex
from collections.abc import Iterable, Sequence

import rich.table
from rich import box
from rich.console import Console

from edgeocr.bundle.manifest import Cost, Verdict
from edgeocr.gate.analysis import Analysis
from edgeocr.gate.masks import Overlap
from edgeocr.gate.repeat import SelfCheck
from edgeocr.report.outcome import Outcome, Shrinking, lowered_name
from edgeocr.report.tables import figure, outcome_table, shrinking_table
from edgeocr.text.metrics import Scores, case_rule

_MOST_LAYERS_NAMED = 5


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column is text, and the others are figures."""
    table = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="right" if number else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 200
    console.print(table)


def print_shrinking(shrinking: Shrinking) -> None:
    print_table(*shrinking_table(shrinking))
    best = shrinking.best
    print(f"\n{best.outcome.verdict.extent}.")
    _print_verdict(best.outcome.verdict)
    print(*filter(None, [shrinking.advice, f"Report: {shrinking.report}"]), sep="\n")
    if shrinking.passed:
        checkpoint, target = shlex.quote(best.checkpoint), best.outcome.target
        print(f"Next: edgeocr export {checkpoint} --target {target} --data LINES")
    else:
        print(f"The weights are kept as {best.checkpoint}")


def _print_verdict(verdict: Verdict) -> None:
    where = "simulated in ONNX Runtime" if verdict.simulated else f"measured on {verdict.machine}"
    print(f"{'PASSED' if verdict.passed else 'FAILED'}, {where}.")
    for failure in verdict.failures:
        print(f"  {failure}")


def print_page_scores(scores: Scores, simulated: bool) -> None:
    figures = (scores.f1, scores.precision, scores.recall)
    print_table(("Word F1", "Precision", "Recall"), [[f"{value:.2f}" for value in figures]])
    how = case_rule(scores.ignore_case) + "; simulated in ONNX Runtime" * simulated
    print(f"\n{scores.lines:,} pages, {scores.words:,} words matched per page, {how}.")


def print_overlap(overlap: Overlap, simulated: bool) -> None:
    rows = [(name, f"{iou:.2f}") for name, iou in overlap.by_class.items()]
    rows += [
        ("Mean", f"{overlap.mean_iou:.2f}"),
        ("Frequency-weighted", f"{overlap.weighted_iou:.2f}"),
    ]
    print_table(("Class", "IoU"), rows)
    print(f"\n{overlap.pages:,} pages{'; simulated in ONNX Runtime' * simulated}.")


def print_outcome(outcome: Outcome) -> None:
    verdict = outcome.verdict
    if len({trial.precision for trial in outcome.trials if trial.lines_per_second}) > 1:
        _print_variants(outcome)
    print_table(*outcome_table(outcome))
    print(f"\n{verdict.extent}; {verdict.changed_lines:,} {verdict.unit}s changed.")
    if outcome.lowered_share is not None:
        print(
            f"{outcome.lowered_share:.1f}% of multiply-adds run in "
            f"{lowered_name(outcome.precision)}; "
            f"{len(outcome.float_layers)} layer(s) stay in float."
        )
    _print_verdict(verdict)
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
    elif outcome.verdict.unit == "page":
        print(f"Next: edgeocr read builtin PAGE... --pages {shlex.quote(outcome.bundle)}")
    else:
        print(f"Next: edgeocr read {shlex.quote(outcome.bundle)} IMAGE...")


def print_self_check(check: SelfCheck) -> None:
    print(f"Self-check {'PASSED' if check.passed else 'FAILED'} on {check.machine}.")
    for failure in check.failures:
        print(f"  {failure}")
    print(f"Standing verdict: {check.standing}.")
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
        (trial.name, figure(trial.tuning_drop, "+.2f"), f"{trial.lines_per_second:,.0f}")
        for trial in outcome.trials
        if trial.lines_per_second
    ]
    print_table(("Variant", "Drop on tuning lines", "Lines/s"), rows)
    print()
