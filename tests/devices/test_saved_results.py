import pytest
from msgspec.structs import replace

from edgeocr.devices.bench.result import Latency, Result, Stages, Workload
from edgeocr.devices.bench.saved import check_savable, compared, load_results, save_results
from edgeocr.errors import InputError
from edgeocr.report.bench import print_results
from edgeocr.runtimes.machine import Machine
from edgeocr.runtimes.session import RuntimeInfo

SAVED = Result(
    bundle="receipts",
    target="jetson-int8",
    lines_per_second=1000,
    rounds=(990, 1000, 1010),
    latency_ms=Latency(p50=2, p90=3, p99=4, samples=150),
    stages_ms=Stages(0.1, 0.1, 1.7, 0.1),
    cold_start_seconds=1,
    peak_memory_mb=100,
    f1=90,
    ignore_case=False,
    watts=10,
    joules_per_line=0.01,
    power_source="tegrastats",
    peak_celsius=60,
    power_mode="15W",
    throttled=False,
    soak=None,
    workload=Workload(lines=500, digest="ab", rendered=False),
    machine=Machine("aarch64", "ARMv8", (), "Orin"),
    runtime=RuntimeInfo("tensorrt", "10.3", "Orin", "int8", 1, 1),
)


def worse_figures(saved=(SAVED,), **changes):
    [result] = compared([replace(SAVED, **changes)], saved, 10)
    return [regression.figure for regression in result.regressions]


@pytest.mark.parametrize(
    ("changes", "figures"),
    [
        ({"lines_per_second": 900, "peak_memory_mb": 110}, []),
        ({"lines_per_second": 5000, "peak_memory_mb": 10, "cold_start_seconds": 9}, []),
        ({"lines_per_second": 899}, ["lines_per_second"]),
        ({"latency_ms": replace(SAVED.latency_ms, p50=2.3)}, ["latency_ms.p50"]),
        ({"peak_memory_mb": 111, "joules_per_line": 0.02}, ["peak_memory_mb", "joules_per_line"]),
        ({"joules_per_line": None}, []),
        ({"joules_per_line": 0.02, "power_source": "rapl"}, []),
        ({"bundle": "renamed", "device": "orin", "lines_per_second": 1}, ["lines_per_second"]),
    ],
)
def test_only_figures_beyond_the_tolerance_count(changes, figures):
    assert worse_figures(**changes) == figures


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"workload": replace(SAVED.workload, digest="cd")}, "the lines"),
        ({"machine": replace(SAVED.machine, device="Thor")}, "the machine"),
        ({"runtime": replace(SAVED.runtime, threads=4)}, "the threads"),
        ({"runtime": replace(SAVED.runtime, requests=4)}, "the requests"),
        ({"power_mode": "MAXN"}, "the power mode changed from 15W to MAXN"),
    ],
)
def test_other_conditions_are_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        worse_figures(**changes)


def test_each_result_meets_its_own_bundle_and_device():
    saved = [
        replace(SAVED, device="fast", lines_per_second=9000),
        replace(SAVED, device="slow"),
        replace(SAVED, device="slow", bundle="other", lines_per_second=9000),
    ]
    assert worse_figures(saved, device="slow", bundle="./receipts/") == []
    assert worse_figures(saved, device="fast") == ["lines_per_second"]
    for stranger in ({"device": "new"}, {"device": "slow", "bundle": "new"}):
        with pytest.raises(InputError, match="nothing to compare"):
            worse_figures(saved, **stranger)


def test_results_survive_saving_and_a_windows_editor(tmp_path):
    path = tmp_path / "new folder/bench.json"
    save_results([SAVED], path)
    path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    check_savable(path)
    assert load_results(path) == [SAVED]


@pytest.mark.parametrize(
    "content", ["[]", "{}", "[{", '[{"lines_per_second": 5}]', pytest.param("[" * 10**5, id="deep")]
)
def test_another_file_is_neither_compared_with_nor_replaced(content, tmp_path):
    path = tmp_path / "labels.json"
    path.write_text(content)
    for use in (load_results, check_savable):
        with pytest.raises(InputError, match=r"labels\.json"):
            use(path)


@pytest.mark.parametrize("rate", [0, -5, float("nan")])
def test_a_saved_speed_that_anything_would_beat_is_refused(rate, tmp_path):
    save_results([replace(SAVED, lines_per_second=rate)], tmp_path / "bench.json")
    with pytest.raises(InputError, match="lines_per_second"):
        load_results(tmp_path / "bench.json")


def test_the_table_has_a_column_each_and_no_row_of_nothing(capsys):
    print_results([replace(SAVED, device="orin"), replace(SAVED, watts=None)])
    rows = [" ".join(row.split()) for row in capsys.readouterr().out.splitlines()]
    assert rows[0] == "receipts on orin receipts"
    assert "Watts 10.0 (tegrastats) -" in rows
    assert not any("Soak" in row for row in rows)
