"""Benchmark results as one table, with a column for each bundle on each machine."""

from collections.abc import Callable, Sequence

from edgeocr.devices.bench.result import Result
from edgeocr.report.tables import Table, figure
from edgeocr.report.terminal import print_table
from edgeocr.text.metrics import case_rule

_YES_OR_NO = {True: "yes", False: "no", None: "-"}

_ROWS: dict[str, Callable[[Result], str]] = {
    "Target": lambda r: r.target,
    "Machine": lambda r: str(r.machine),
    "Runtime": lambda r: f"{r.runtime.runtime} {r.runtime.version}, {r.runtime.precision}",
    "Threads / requests": lambda r: f"{r.runtime.threads} / {r.runtime.requests}",
    "Lines/s": lambda r: f"{r.lines_per_second:,.0f}",
    "  slowest to fastest round": lambda r: f"{min(r.rounds):,.0f} to {max(r.rounds):,.0f}",
    "One line, p50 (ms)": lambda r: f"{r.latency_ms.p50:.2f}",
    "  p90": lambda r: f"{r.latency_ms.p90:.2f}",
    "  p99": lambda r: f"{r.latency_ms.p99:.2f}",
    "Image decoding (ms)": lambda r: f"{r.stages_ms.image_decoding:.3f}",
    "Preprocessing (ms)": lambda r: f"{r.stages_ms.preprocessing:.3f}",
    "Network (ms)": lambda r: f"{r.stages_ms.network:.3f}",
    "Text decoding (ms)": lambda r: f"{r.stages_ms.text_decoding:.3f}",
    "Cold start (s)": lambda r: f"{r.cold_start_seconds:.2f}",
    "Peak memory (MB)": lambda r: figure(r.peak_memory_mb, ",.0f"),
    "Word F1": lambda r: figure(r.f1, ".2f"),
    "Watts": lambda r: f"{r.watts:.1f} ({r.power_source})" if r.watts else "-",
    "Millijoules a line": lambda r: figure(r.joules_per_line and 1000 * r.joules_per_line, ",.2f"),
    "Peak temperature (C)": lambda r: figure(r.peak_celsius, ".0f"),
    "Power mode": lambda r: r.power_mode or "-",
    "Throttled": lambda r: _YES_OR_NO[r.throttled],
    "Soak: lines": lambda r: figure(r.soak.lines if r.soak else None, ","),
    "  speed drift (%)": lambda r: figure(r.soak.speed_drift if r.soak else None, "+.1f"),
    "  memory drift (%)": lambda r: figure(r.soak.memory_drift if r.soak else None, "+.1f"),
}


def result_rows(results: Sequence[Result]) -> Table:
    rows = [(name, *map(cell, results)) for name, cell in _ROWS.items()]
    measured = [row for row in rows if set(row[1:]) != {"-"}]
    return Table(("", *(result.title for result in results)), measured)


def print_results(results: Sequence[Result]) -> None:
    print_table(*result_rows(results))
    first = results[0]
    kind = "rendered sample lines" if first.workload.rendered else "lines"
    rule = "" if first.f1 is None else f", {case_rule(first.ignore_case)}"
    print(f"\n{first.workload.lines:,} {kind}{rule}.")
    if not any(result.watts for result in results):
        print("No power meter could be read.")


def print_comparison(results: Sequence[Result], tolerance: float) -> None:
    regressions = [(result, each) for result in results for each in result.regressions or ()]
    if not regressions:
        print(f"PASSED: nothing is over {tolerance:g}% worse than the saved result.")
        return
    print(f"FAILED: over {tolerance:g}% worse than the saved result.")
    for result, each in regressions:
        change = 100 * (each.now / each.saved - 1)
        print(
            f"  {result.title}: {each.figure} {each.saved:.5g} to {each.now:.5g} ({change:+.0f}%)"
        )
