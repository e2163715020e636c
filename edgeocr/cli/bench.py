"""`edgeocr bench`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from edgeocr.cli.device import Devices, RemoteEdgeocr
from edgeocr.cli.options import IgnoreCase, Reports
from edgeocr.cli.output import Json, print_json
from edgeocr.errors import GateError

_WEEK = 7 * 24 * 3600


def bench(
    names: Annotated[list[str], Argument(metavar="BUNDLE...", help="Bundle folders, or builtin.")],
    data: Annotated[Path | None, Option(help="Your lines. Default: rendered samples.")] = None,
    device: Devices = None,
    remote_edgeocr: RemoteEdgeocr = None,
    count: Annotated[
        int, Option("--lines", min=1, max=100_000, help="The most to take, from all over the set.")
    ] = 500,
    seconds: Annotated[float, Option(min=0, max=_WEEK, help="Of throughput, for each bundle.")] = 3,
    soak: Annotated[
        float, Option(min=0, max=_WEEK, help="Seconds more for each bundle, to show drift.")
    ] = 0,
    threads: Annotated[int | None, Option(min=1, help="Default: one for each core.")] = None,
    requests: Annotated[
        int | None, Option(min=1, help="Calls at once. 1 gives a single line all the threads.")
    ] = None,
    ignore_case: IgnoreCase = None,
    save: Annotated[Path | None, Option(help="Write the results to this JSON file.")] = None,
    compare: Annotated[Path | None, Option(help="Exit with 1 if worse than this file's.")] = None,
    tolerance: Annotated[float, Option(min=0, help="Percent by which it may be worse.")] = 10,
    report: Reports = None,
    as_json: Json = False,
) -> None:
    """Measure latency, throughput, memory and energy on real lines."""
    import msgspec

    from edgeocr.bundle.folder import Bundle
    from edgeocr.data.lines import read_lines
    from edgeocr.data.samples import sample_lines
    from edgeocr.devices.bench.harness import bench_lines
    from edgeocr.devices.bench.result import Settings
    from edgeocr.devices.bench.saved import check_savable, compared, load_results, save_results
    from edgeocr.devices.bench.workload import describe
    from edgeocr.devices.remote.device import devices_named
    from edgeocr.devices.remote.ssh import raise_any
    from edgeocr.devices.remote.tasks import bench_on_devices
    from edgeocr.devices.throughput import spread
    from edgeocr.gate.evaluate import ignores_case
    from edgeocr.progress import say
    from edgeocr.report.bench import print_comparison, print_results
    from edgeocr.report.files import check_report_paths, write_report
    from edgeocr.report.html import Evidence

    devices = devices_named(device, remote_edgeocr)
    bundles = [Bundle.open(name) for name in names]
    saved = load_results(compare) if compare else None
    check_report_paths(report or ())
    if save:
        check_savable(save)
    if data is None:
        say(
            "No --data was given, so these are rendered sample lines. Yours may be wider or slower."
        )
    every_line = read_lines(data) if data else sample_lines(count)
    lines = spread(every_line, count)
    as_exported = bundles[0].manifest.limits.ignore_case  # One rule, so that the scores compare.
    settings = Settings(
        workload=describe(lines, rendered=data is None),
        ignore_case=ignores_case(every_line, as_exported if ignore_case is None else ignore_case),
        seconds=seconds,
        soak_seconds=soak,
        threads=threads,
        requests=requests,
    )
    if devices:
        answers = bench_on_devices(devices, bundles, lines, settings)
    else:
        answers = [bench_lines(bundles, lines, settings)]
    results = [
        msgspec.structs.replace(result, bundle=name)
        for answer in answers
        if isinstance(answer, list)
        for name, result in zip(names, answer, strict=True)
    ]
    try:
        raise_any(answers)
        judged = compared(results, saved, tolerance) if saved else results
        worse = any(result.regressions for result in judged)
        # Saved over its own baseline, a regression would pass the next time.
        if save and not (worse and compare and save.resolve() == compare.resolve()):
            save_results(results, save)
        results = judged
    finally:  # What was measured is shown, whatever else went wrong.
        if results:
            (print_json if as_json else print_results)(results)
            for path in report or ():
                write_report(results, path, Evidence())
    if saved and not as_json:
        print_comparison(results, tolerance)
    raise Exit(GateError.exit_code if worse else 0)
