"""A benchmark of several bundles. They take turns, so that heat and other load hit all alike."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
import numpy as np

from edgeocr.bundle.folder import Bundle
from edgeocr.data.lines import Line
from edgeocr.devices.bench.process import Worker, fresh_worker
from edgeocr.devices.bench.result import Latency, Result, Settings, Soak, Stages, Window
from edgeocr.devices.bench.worker import Streamed
from edgeocr.devices.image_files import file_content
from edgeocr.devices.telemetry import Telemetry, record_telemetry
from edgeocr.devices.throughput import percentiles_of
from edgeocr.errors import UnavailableError
from edgeocr.progress import say, track
from edgeocr.runtimes.table import missing
from edgeocr.text.metrics import score

ROUNDS = 3
SOAK_WINDOWS = 10
_LATENCY_SHARE = 0.3
_STAGES_SHARE = 0.1


class Run(NamedTuple):
    streamed: Streamed
    telemetry: Telemetry

    @property
    def lines_per_second(self) -> float:
        return self.streamed.lines / self.streamed.seconds


def bench_lines(
    bundles: Sequence[Bundle], lines: Sequence[Line], settings: Settings
) -> list[Result]:
    for bundle in bundles:
        if reason := missing(bundle.manifest.artefact.runtime):
            raise UnavailableError(
                f"{bundle.folder} cannot run here, and a simulation's speed would mean nothing. "
                f"{reason}\nTo time it on a board, add --device USER@HOST."
            )
    with TemporaryDirectory(prefix="edgeocr-") as folder:
        images = [Path(folder, str(number)) for number in range(len(lines))]
        for path, line in zip(images, lines, strict=True):
            path.write_bytes(file_content(line.image))
        return bench_files(bundles, images, [line.text for line in lines], settings)


def bench_files(
    bundles: Sequence[Bundle],
    images: Sequence[Path],
    labels: Sequence[str | None],
    settings: Settings,
) -> list[Result]:
    say(f"Timing {len(bundles)} bundle(s) on {len(images):,} lines")
    for bundle in bundles:
        # Unmeasured: it builds any engine, and fills the file cache for the first as for the rest.
        with fresh_worker(bundle.folder, images[:1], settings):
            pass
    with ExitStack() as stack:
        entrants = [
            _Entrant(bundle, stack.enter_context(fresh_worker(bundle.folder, images, settings)))
            for bundle in bundles
        ]
        for entrant in _turns(entrants, ROUNDS, "Timing"):
            entrant.time(settings.seconds / ROUNDS)
        if settings.soak_seconds:
            for entrant in _turns(entrants, SOAK_WINDOWS, "Soaking"):
                entrant.soaked.append(entrant.stream(settings.soak_seconds / SOAK_WINDOWS))
    return [entrant.result(labels, settings) for entrant in entrants]


def _turns(entrants: Sequence["_Entrant"], rounds: int, doing: str) -> Iterator["_Entrant"]:
    """Each round starts with another bundle."""
    count = len(entrants)
    order = [entrants[(start + step) % count] for start in range(rounds) for step in range(count)]
    return track(order, doing, len(order))


class _Entrant:
    def __init__(self, bundle: Bundle, worker: Worker) -> None:
        self._bundle, self._worker = bundle, worker
        self._texts = worker.ask(list[str], "first_pass")
        self._rounds: list[Run] = []
        self._latencies: list[float] = []
        self._stages: list[Stages] = []
        self.soaked: list[Run] = []

    def time(self, seconds: float) -> None:
        self._latencies += self._worker.ask(list[float], "latencies", _LATENCY_SHARE * seconds)
        self._stages.append(self._worker.ask(Stages, "stages", _STAGES_SHARE * seconds))
        self._rounds.append(self.stream(seconds))

    def stream(self, seconds: float) -> Run:
        with record_telemetry() as recording:
            streamed = self._worker.ask(Streamed, "stream", seconds)
        return Run(streamed, recording.result)

    def result(self, labels: Sequence[str | None], settings: Settings) -> Result:
        rounds, runs = self._rounds, self._rounds + self.soaked
        lines = sum(run.streamed.lines for run in rounds)
        rate = lines / sum(run.streamed.seconds for run in rounds)
        watts = _mean_watts([run.telemetry for run in rounds])
        p50, p90, p99 = np.percentile(self._latencies, (50, 90, 99)).tolist()
        by_stage = zip(*map(msgspec.structs.astuple, self._stages), strict=True)
        celsius = [c for run in runs if (c := run.telemetry.peak_celsius) is not None]
        throttled = [t for run in runs if (t := run.telemetry.throttled) is not None]
        f1 = None
        if None not in labels:
            f1 = score(self._texts, (label or "" for label in labels), settings.ignore_case).f1
        return Result(
            bundle=str(self._bundle.folder),
            target=self._bundle.manifest.target,
            lines_per_second=rate,
            rounds=tuple(run.lines_per_second for run in rounds),
            latency_ms=Latency(
                p50=p50,
                p90=p90,
                p99=p99,
                samples=len(self._latencies),
                percentiles=percentiles_of(self._latencies),
            ),
            stages_ms=Stages(*map(fmean, by_stage)),
            cold_start_seconds=self._worker.cold_start_seconds,
            peak_memory_mb=rounds[-1].streamed.peak_memory_mb,
            f1=f1,
            ignore_case=settings.ignore_case,
            watts=watts,
            joules_per_line=watts and watts / rate,
            power_source=rounds[0].telemetry.power_source if watts else None,
            peak_celsius=max(celsius, default=None),
            power_mode=rounds[0].telemetry.power_mode,
            throttled=max(throttled, default=None),
            soak=soak_of(self.soaked) if self.soaked else None,
            workload=settings.workload,
            machine=self._worker.machine,
            runtime=self._worker.runtime,
        )


def _mean_watts(recordings: Sequence[Telemetry]) -> float | None:
    metered = [(each.joules, each.seconds) for each in recordings if each.joules]
    if len(metered) < len(recordings):
        return None
    return sum(joules for joules, _ in metered) / sum(seconds for _, seconds in metered)


def soak_of(runs: Sequence[Run]) -> Soak:
    windows = tuple(
        Window(
            lines_per_second=run.lines_per_second,
            memory_mb=run.streamed.memory_mb,
            celsius=run.telemetry.peak_celsius,
        )
        for run in runs
    )
    first, last = windows[0], windows[-1]
    return Soak(
        seconds=sum(run.streamed.seconds for run in runs),
        lines=sum(run.streamed.lines for run in runs),
        speed_drift=100 * (last.lines_per_second / first.lines_per_second - 1),
        memory_drift=(
            first.memory_mb and last.memory_mb and 100 * (last.memory_mb / first.memory_mb - 1)
        ),
        windows=windows,
    )
