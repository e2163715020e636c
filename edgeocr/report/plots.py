"""Which plots a result has."""

from collections.abc import Mapping, Sequence

from edgeocr.devices.bench.result import Result
from edgeocr.devices.throughput import PERCENTILES
from edgeocr.report.charts import Chart, Series, chart
from edgeocr.report.outcome import Outcome, Shrinking


def outcome_plots(outcome: Outcome) -> list[Chart]:
    latencies = {"source": outcome.source_latency_ms, outcome.target: outcome.latency_ms}
    return [*_variants(outcome), *_latencies(outcome.verdict.unit, latencies)]


def shrinking_plots(shrinking: Shrinking) -> list[Chart]:
    first = shrinking.results[0].outcome
    verdict, is_timed = first.verdict, not first.verdict.simulated
    teacher = first.source_lines_per_second if is_timed else first.source_bytes / 1e6
    series = [Series("teacher", [(teacher or 0, verdict.baseline_f1)], "source")]
    latencies = {"teacher": first.source_latency_ms}
    for each in shrinking.results:
        outcome = each.outcome
        point = (outcome.lines_per_second or outcome.bytes / 1e6, outcome.verdict.f1)
        series.append(Series(each.name, [point], "passed" if outcome.passed else "failed"))
        latencies[each.name] = outcome.latency_ms
    against, x_name = ("measured speed", "Lines a second") if is_timed else ("size", "MB")
    limit = max(verdict.baseline_f1 - verdict.limits.max_drop, verdict.limits.min_f1)
    name = verdict.metric_name
    return [
        chart(f"{name} against {against}", x_name, name, series, limit),
        *_latencies("line", latencies),
    ]


def bench_plots(results: Sequence[Result]) -> list[Chart]:
    latencies = {result.title: result.latency_ms.percentiles for result in results}
    series = [
        Series(result.title, [(result.lines_per_second, result.f1)], f"series{number % 4}")
        for number, result in enumerate(results)
        if result.f1 is not None
    ]
    title = "Word F1 against speed"
    speeds = [chart(title, "Lines a second", "Word F1", series)] if len(series) > 1 else []
    return [*speeds, *_latencies("line", latencies)]


def _variants(outcome: Outcome) -> list[Chart]:
    """On the tuning lines. A simulation has no speed, so its share in low precision stands in."""
    trials, source, verdict = outcome.trials, outcome.source_tuning_f1, outcome.verdict
    if source is None or not trials:
        return []
    is_timed = all(trial.lines_per_second for trial in trials)
    series = [
        Series("source", [(is_timed * (outcome.source_lines_per_second or 0), source)], "source")
    ]
    for trial in trials:
        x = trial.lines_per_second if is_timed else trial.lowered_share
        drop = trial.tuning_drop or 0
        style = "passed" if drop <= verdict.limits.max_drop else "failed"
        series.append(Series(trial.name, [(x or 0, source - drop)], style))
    x_name = f"{verdict.unit.title()}s a second" if is_timed else "Multiply-adds lowered (%)"
    title = f"Each variant tried, on the tuning {verdict.unit}s"
    return [chart(title, x_name, verdict.metric_name, series, source - verdict.limits.max_drop)]


def _latencies(unit: str, latencies: Mapping[str, Sequence[float]]) -> list[Chart]:
    series = [
        Series(name, list(zip(times, PERCENTILES, strict=True)), f"series{number % 4}")
        for number, (name, times) in enumerate(latencies.items())
        if times
    ]
    title, y_name = f"Latency of one {unit} at a time", f"{unit.title()}s done by then (%)"
    return [chart(title, "Milliseconds", y_name, series)] if series else []
