"""A really exported Jetson bundle on the fake TensorRTs: here, and behind --device."""

import shutil
from pathlib import Path
from unittest.mock import ANY

import pytest

from edgeocr import Reader
from edgeocr.bundle.folder import Bundle
from edgeocr.errors import GateError
from tests.fakes.devices import EDGEOCR, Devices, misread

tensorrt = pytest.importorskip("tests.fakes.tensorrt")


@pytest.fixture
def bundle(exported, tmp_path, request):
    return shutil.copytree(exported(getattr(request, "param", "jetson-int8")), tmp_path / "bundle")


@pytest.fixture(params=tensorrt.VERSIONS)
def machine(bundle, request, monkeypatch):
    """After the export, which has to meet a machine without TensorRT."""
    return tensorrt.install(monkeypatch, request.param)


@pytest.fixture
def devices(tmp_path, monkeypatch):
    return Devices(tmp_path / "devices", monkeypatch)


def verdicts(bundle):
    return Bundle.open(bundle).manifest.verdicts


@pytest.mark.parametrize("bundle", ["jetson-int8", "jetson-fp16"], indirect=True)
def test_it_reads_and_its_verdict_becomes_measured(machine, bundle, cli, samples, sample_folder):
    images = [line.image for line in samples[:10]]
    with Reader(bundle) as real, Reader(bundle, simulate=True) as simulated:
        assert real.runtime.runtime == "tensorrt"
        assert [r.text for r in real.read(images)] == [r.text for r in simulated.read(images)]
    assert cli("gate", bundle, "--json").json["simulated"]

    done = cli("gate", bundle, "--data", sample_folder, "--json")
    assert (done.code, done.json["simulated"]) == (0, False)
    assert [verdict.simulated for verdict in verdicts(bundle)] == [True, False]
    assert verdicts(bundle)[1].machine.device.startswith(machine.device.name)
    assert not cli("gate", bundle, "--json").json["simulated"]
    assert len(machine.builds) == 1


def test_a_wrong_engine_serves_nothing(machine, bundle, cli, monkeypatch):
    misread(monkeypatch)
    for _ in ("built", "cached"):
        with pytest.raises(GateError, match="fails its self-check"):
            Reader(bundle)
    read = cli("read", bundle, bundle / "check-0.png")
    assert (read.code, read.out) == (1, "")
    assert cli("gate", bundle).code == 1


@pytest.mark.parametrize("machine", ["10.3"], indirect=True)
def test_no_limit_is_so_lax_that_a_bundle_which_reader_refuses_passes(
    machine, bundle, cli, sample_folder, monkeypatch
):
    misread(monkeypatch)
    done = cli("gate", bundle, "--data", sample_folder, "--max-drop", 100, "--json")
    assert (done.code, verdicts(bundle)[-1].passed) == (1, False)
    assert "self-check" in done.json["failures"][0]


def test_an_export_ships_only_if_every_board_passes(cli, devices, sample_folder):
    Path("edgeocr.toml").write_text('target = "jetson-int8"\nout = "out"\ndevice = "good"')
    good = devices.add_board("good")
    done = cli("export", "--data", sample_folder, "--json")
    assert (done.code, done.json["simulated"]) == (0, False)
    assert [each["device"] for each in done.json["devices"]] == ["good"]
    assert "[good] Building an int8 engine" in done.err
    assert [verdict.simulated for verdict in verdicts("out")] == [True, False]
    shipped = {path: path.read_bytes() for path in Path("out").iterdir()}

    failed = cli("export", "--data", sample_folder, *good, *devices.add_board("bad", misreads=True))
    assert failed.code == 1
    endings = {row.split()[0]: row.split()[-1] for row in failed.out.splitlines() if row}
    assert (endings["good"], endings["bad"]) == ("PASSED", "FAILED")
    assert "No bundle was written" in failed.out
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == shipped
    assert f'"line": "{sample_folder}' in Path("out.failed.json").read_text()


def test_a_board_times_its_engine(cli, devices, bundle):
    done = cli("bench", bundle, *devices.add_board("orin"), "--lines", 2, "--seconds", 0, "--json")
    [result] = done.json
    assert (result["device"], result["runtime"]["runtime"]) == ("orin", "tensorrt")
    assert done.err.count("[orin] Building an int8 engine") == 1


def test_a_device_that_could_only_simulate_measures_nothing(cli, devices, bundle, sample_folder):
    hidden = "mkdir -p site; echo 'raise ImportError' > site/tensorrt.py; PYTHONPATH=site"
    laptop = devices.add("laptop", f"{hidden} {EDGEOCR}")
    for command in (("gate", bundle), ("export", "--target", "jetson-int8")):
        done = cli(*command, "--data", sample_folder, *laptop, "--json")
        assert (done.code, done.json) == (3, {"passed": False, "error": ANY})
        assert "laptop: it cannot run tensorrt" in done.err
        assert "Exporting" not in done.err
    assert len(verdicts(bundle)) == 1
