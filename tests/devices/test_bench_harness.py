"""The harness's own arithmetic and order, against a scripted worker and scripted sensors."""

from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from edgeocr.bundle.folder import Bundle
from edgeocr.devices.bench import harness, worker
from edgeocr.devices.bench.process import fresh_worker
from edgeocr.devices.bench.result import Settings, Stages, Workload
from edgeocr.devices.bench.worker import Streamed, Subject
from edgeocr.devices.image_files import file_content
from edgeocr.devices.telemetry import Telemetry
from edgeocr.devices.throughput import spread
from edgeocr.errors import InputError, UnavailableError
from edgeocr.reading.batching import input_shapes

SETTINGS = Settings(
    workload=Workload(lines=2, digest="", rendered=False), ignore_case=False, seconds=3
)
NO_SENSORS = Telemetry(1.0, None, None, None, None, None, None, None)


class ScriptedWorker:
    machine = runtime = None
    cold_start_seconds = 0.5

    def __init__(self, name, log):
        self._name, self._log, self._streams = name, log, count(1)

    def ask(self, kind, method, *arguments):
        self._log.append((self._name, method))
        if method == "stream":
            number = next(self._streams)
            return Streamed(1200, float(number), 100.0 + number, 200.0 + number)
        answers = {
            "first_pass": ["a b", "c x"],
            "latencies": [1.0] * 49 + [90.0],
            "stages": Stages(1, 2, 3, 4),
        }
        return answers[method]


@pytest.fixture
def scripted(monkeypatch):
    def run(names, sensors=lambda: NO_SENSORS, labels=("a b", "c d"), **settings):
        log = []

        @contextmanager
        def start(folder, images, settings):
            yield ScriptedWorker(folder.name, log)

        @contextmanager
        def record():
            yield SimpleNamespace(result=sensors())

        monkeypatch.setattr(harness, "fresh_worker", start)
        monkeypatch.setattr(harness, "record_telemetry", record)
        bundles = [Bundle(Path(name), SimpleNamespace(target="onnx")) for name in names]
        settings = msgspec.structs.replace(SETTINGS, **settings)
        return harness.bench_files(bundles, [Path("0"), Path("1")], labels, settings), log

    return run


def test_bundles_take_turns_and_each_starts_a_round(scripted):
    _, log = scripted("abc")
    assert "".join(name for name, method in log if method == "stream") == "abcbcacab"


def test_no_slow_round_or_line_is_discarded(scripted):
    [result], _ = scripted("a")
    assert (result.lines_per_second, result.rounds) == (600, (1200, 600, 400))
    assert msgspec.structs.astuple(result.latency_ms)[:4] == (1, 1, 90, 150)
    assert (result.stages_ms, result.peak_memory_mb, result.f1) == (Stages(1, 2, 3, 4), 203, 75)


def test_what_is_not_measured_is_none(scripted):
    [result], _ = scripted("a", labels=(None, None))
    absent = "f1 watts joules_per_line power_source peak_celsius power_mode throttled soak"
    assert {getattr(result, name) for name in absent.split()} == {None}


def test_energy_is_shared_among_the_lines(scripted):
    readings = [
        Telemetry(seconds, "ina3221", watts, watts, watts * seconds, celsius, "15W", throttled)
        for seconds, watts, celsius, throttled in (
            (1, 12, 50, False),
            (2, 6, 70, True),
            (3, 4, 60, False),
        )
    ]
    [result], _ = scripted("a", partial(next, iter(readings)))
    assert (result.watts, result.joules_per_line) == pytest.approx((6, 36 / 3600))
    assert (result.peak_celsius, result.power_mode, result.throttled) == (70, "15W", True)
    [gap], _ = scripted("a", partial(next, iter([*readings[:2], NO_SENSORS])))
    assert (gap.watts, gap.joules_per_line, gap.power_source) == (None, None, None)


def test_a_soak_gives_the_drift_from_its_first_window_to_its_last(scripted):
    [result], _ = scripted("a", soak_seconds=10)
    assert [window.memory_mb for window in result.soak.windows] == [*range(104, 114)]
    assert result.soak.memory_drift == pytest.approx(100 * 9 / 104)
    assert result.soak.speed_drift == pytest.approx(100 * (4 / 13 - 1))
    assert (result.soak.lines, result.lines_per_second) == (12_000, 600)


def test_lines_come_from_all_over_the_set():
    assert spread(range(10), 4) == [0, 2, 5, 7]
    assert spread(range(3), 500) == [0, 1, 2]


@pytest.fixture
def images(samples, tmp_path):
    paths = [tmp_path / str(number) for number in range(3)]
    for path, line in zip(paths, samples, strict=False):
        path.write_bytes(file_content(line.image))
    return paths


def test_warming_up_meets_every_shape_that_is_timed(images):
    with Subject("builtin", images, 1, None) as subject:
        session, shapes = subject._session, set()
        subject._session = lambda batch: shapes.add(batch.shape) or session(batch)
        subject.first_pass()
        subject._session = session
        widths = {shape[2] for shape in shapes}
        assert shapes == {shape for shape in input_shapes(subject.spec) if shape[2] in widths}
        assert len(widths) > 1


def test_each_stage_is_charged_its_own_time(images, monkeypatch):
    clock = SimpleNamespace(now=0.0)

    def taking(milliseconds, function):
        def slowed(*arguments):
            clock.now += milliseconds / 1000
            return function(*arguments)

        return slowed

    with Subject("builtin", images, 1, None) as subject, monkeypatch.context() as patch:
        patch.setattr(worker, "perf_counter", lambda: clock.now)
        patch.setattr(worker, "load_image", taking(1, worker.load_image))
        for name, milliseconds in (("read_one", 2), ("_session", 4), ("_decoder", 8)):
            patch.setattr(subject, name, taking(milliseconds, getattr(subject, name)))
        assert msgspec.structs.astuple(subject.stages(0)) == pytest.approx((1, 2, 4, 8))


def test_peak_memory_is_not_that_of_the_parent(images):
    ballast = b"x" * 400_000_000
    with fresh_worker(Bundle.open("builtin").folder, images, SETTINGS) as process:
        streamed = process.ask(Streamed, "stream", 0)
    assert 20 < streamed.memory_mb <= streamed.peak_memory_mb < len(ballast) / 1e6
    assert streamed.lines == len(images)


def test_a_workers_failure_or_death_is_an_error(images):
    folder = Bundle.open("builtin").folder
    with fresh_worker(folder, images, SETTINGS) as process:
        process._process.kill()
        with pytest.raises(UnavailableError, match="stopped with status -9"):
            process.ask(Streamed, "stream", 0)
    images[0].write_text("no image")
    with pytest.raises(InputError, match="damaged"), fresh_worker(folder, images, SETTINGS):
        pass
