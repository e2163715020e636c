import sys

import pytest

from edgeocr.devices.doctor import RUNTIME_OF_TARGET, diagnose
from edgeocr.report.doctor import print_diagnosis
from tests.fakes.filesystem import write_files

ORIN_NANO = {
    "proc/device-tree/compatible": "nvidia,p3767-0005\0nvidia,tegra234",
    "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 1",
    "sys/class/thermal/thermal_zone0/temp": 48500,
    "sys/bus/i2c/devices/1-0040/name": "ina3221",
    "sys/bus/i2c/devices/1-0040/hwmon/hwmon1/in1_label": "VDD_IN",
    "sys/bus/i2c/devices/1-0040/hwmon/hwmon1/in1_input": 5000,
    "sys/bus/i2c/devices/1-0040/hwmon/hwmon1/curr1_input": 900,
}


def statuses(diagnosis):
    return {each.runtime: (each.status, each.remedy) for each in diagnosis.targets}


def test_every_target_is_listed_with_its_runtime():
    pytest.importorskip("torch")
    from edgeocr.export.targets import TARGETS

    assert {name: target.runtime for name, target in TARGETS.items()} == RUNTIME_OF_TARGET


def test_a_board_shows_its_name_jetpack_and_sensors(tmp_path, capsys):
    print_diagnosis(diagnose(write_files(tmp_path, ORIN_NANO)))
    said = capsys.readouterr().out
    for fact in ("Orin Nano (--board orin-nano)", "6 (L4T 36.4.3)", "4.5 W by ina3221", "48 C"):
        assert fact in said


def test_with_tensorrt_the_jetson_targets_run(monkeypatch, tmp_path):
    pytest.importorskip("onnx")
    from tests.fakes.tensorrt import install

    machine = install(monkeypatch, "10.3")
    diagnosis = diagnose(tmp_path)
    assert statuses(diagnosis)["tensorrt"] == ("runs", None)
    assert diagnosis.gpu.startswith(machine.device.name)


def test_a_runtime_that_is_there_but_broken_is_missing(monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "openvino", raising=False)
    monkeypatch.syspath_prepend(write_files(tmp_path, {"openvino.py": "raise OSError('libtbb')"}))
    status, remedy = statuses(diagnose(tmp_path))["openvino"]
    assert status == "missing"
    assert "libtbb" in remedy
