"""Saved results, and whether new ones are worse."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from edgeocr.data.textfile import read_text
from edgeocr.devices.bench.result import Regression, Result
from edgeocr.errors import InputError
from edgeocr.files import write_atomically

_MAX_BYTES = 1 << 24

# Each with the direction that is worse. Cold start and p99 rest on too few samples to fail a job.
_FIGURES: dict[str, tuple[Callable[[Result], float | None], int]] = {
    "lines_per_second": (lambda result: result.lines_per_second, -1),
    "latency_ms.p50": (lambda result: result.latency_ms.p50, 1),
    "peak_memory_mb": (lambda result: result.peak_memory_mb, 1),
    "joules_per_line": (lambda result: result.joules_per_line, 1),
}
_CONDITIONS: dict[str, Callable[[Result], object]] = {
    "the lines": lambda result: f"{result.workload.lines} with digest {result.workload.digest}",
    "the machine": lambda result: ", ".join(
        (result.machine.cpu, *result.machine.features, result.machine.device)
    ),
    "the threads": lambda result: result.runtime.threads,
    "the requests": lambda result: result.runtime.requests,
    "the power mode": lambda result: result.power_mode,
}


def check_savable(path: Path) -> None:
    """Refuse, before anything is timed, to replace what is not an earlier result."""
    if path.exists() and (path.is_dir() or path.stat().st_size):
        try:
            load_results(path)
        except InputError as error:
            raise InputError(f"{error}. Choose another --save, or remove it.") from error


def save_results(results: Sequence[Result], path: Path) -> None:
    write_atomically(path, json.dumps(msgspec.to_builtins(results), indent=1).encode() + b"\n")


def load_results(path: Path) -> list[Result]:
    try:
        results = msgspec.convert(json.loads(read_text(path, _MAX_BYTES)), list[Result])
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is not what `edgeocr bench --save` writes: {error}") from error
    if not results:
        raise InputError(f"{path} holds no results")
    return results


def compared(results: Sequence[Result], saved: Sequence[Result], tolerance: float) -> list[Result]:
    """The results, each with its figures that are over `tolerance` percent worse than saved."""
    one_on_each_side = len({r.bundle for r in results}) == len({r.bundle for r in saved}) == 1
    return [
        _against(result, _counterpart(result, saved, any_name=one_on_each_side), tolerance)
        for result in results
    ]


def _counterpart(result: Result, saved: Sequence[Result], any_name: bool) -> Result:
    named = [each for each in saved if any_name or Path(each.bundle) == Path(result.bundle)]
    found = [each for each in named if each.device == result.device][:1] or named
    if len(found) != 1:
        titles = ", ".join(each.title for each in saved)
        raise InputError(f"nothing to compare {result.title} with: the saved results are {titles}")
    for condition, value_of in _CONDITIONS.items():
        if value_of(found[0]) != value_of(result):
            raise InputError(
                f"comparing {result.title} with the saved result would mean nothing: {condition} "
                f"changed from {value_of(found[0])} to {value_of(result)}. Save a new one."
            )
    return found[0]


def _against(result: Result, saved: Result, tolerance: float) -> Result:
    regressions = []
    for figure, (value_of, worse) in _FIGURES.items():
        before, now = value_of(saved), value_of(result)
        if figure == "joules_per_line" and saved.power_source != result.power_source:
            continue
        if before and now and not worse * 100 * (now - before) <= tolerance * before:
            regressions.append(Regression(figure=figure, saved=before, now=now))
    return msgspec.structs.replace(result, regressions=tuple(regressions))
