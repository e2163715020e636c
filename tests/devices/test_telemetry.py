import os
import threading
from types import SimpleNamespace

import msgspec
import pytest

from edgeocr.devices.power import best_meter
from edgeocr.devices.telemetry import Recording, Telemetry, record_telemetry
from tests.fakes.filesystem import write_files

INA = "sys/bus/i2c/devices/1-0040"
RAPL = "sys/class/powercap/intel-rapl"
THERMAL = "sys/class/thermal"


def hwmon_rails(**milliamps):
    files = {f"{INA}/name": "ina3221", f"{INA}/hwmon/hwmon1/in7_label": "sum of shunt voltages"}
    for channel, (rail, current) in enumerate(milliamps.items(), 1):
        files[f"{INA}/hwmon/hwmon1/in{channel}_label"] = rail
        files[f"{INA}/hwmon/hwmon1/in{channel}_input"] = 5000
        files[f"{INA}/hwmon/hwmon1/curr{channel}_input"] = current
    return files


def rapl_zone(index, name, joules):
    values = {"name": name, "energy_uj": round(joules * 1e6), "max_energy_range_uj": 1000_000_000}
    return {f"{RAPL}:{index}/{file}": value for file, value in values.items()}


def recorded(root, at_start, *steps):
    """Each step is the seconds that pass and the files as they then are."""
    clock = SimpleNamespace(now=100.0)
    with best_meter(write_files(root, at_start), 0.1) as meter:
        recording = Recording(root, meter, lambda: clock.now)
        for index, (seconds, files) in enumerate(steps):
            if index:
                recording.sample()
            clock.now += seconds
            write_files(root, files)
        recording.finish(None)
    return recording.result


def power_of(result):
    return result.power_source, result.mean_watts, result.peak_watts, result.joules


def test_a_machine_without_sensors_reports_none_and_not_zero(tmp_path):
    with record_telemetry(tmp_path) as recording:
        pass
    result = recording.result
    assert result == Telemetry(result.seconds, *[None] * 7)
    assert msgspec.json.decode(msgspec.json.encode(result), type=Telemetry) == result


def test_samples_are_weighted_by_time_and_the_idle_start_is_left_out(tmp_path):
    idle, busy, light = (hwmon_rails(VDD_IN=mA, VDD_SOC=100) for mA in (200, 2000, 1200))
    result = recorded(tmp_path, idle, (1, busy), (3, light))
    assert (result.seconds, *power_of(result)) == (4, "ina3221", 7, 10, 28)


def test_rails_are_summed_without_an_input_rail(tmp_path):
    rails = hwmon_rails(VDD_GPU_SOC=1000, NC="", VIN_SYS_5V0=400)
    assert recorded(tmp_path, rails, (1, {})).mean_watts == 7


def test_a_sum_with_a_rail_missing_is_not_a_reading(tmp_path):
    whole, partial = hwmon_rails(GPU=1000, CPU=400), hwmon_rails(GPU=1000, CPU="")
    assert power_of(recorded(tmp_path, whole, (1, {}), (1, partial))) == ("ina3221", 7, 7, 14)


def test_ina3221_on_jetpack_4(tmp_path):
    files = {
        f"{INA}/name": "ina3221x",
        f"{INA}/iio:device0/rail_name_0": "POM_5V_IN",
        f"{INA}/iio:device0/in_power0_input": 2500,
        f"{INA}/iio:device0/rail_name_1": "POM_5V_GPU",
        f"{INA}/iio:device0/in_power1_input": 300,
    }
    assert power_of(recorded(tmp_path, files, (2, {}))) == ("ina3221", 2.5, 2.5, 5)


def test_rapl_sums_packages_only_and_survives_wrapping(tmp_path):
    def zones(first, second, other):
        packages = rapl_zone(0, "package-0", first) | rapl_zone(1, "package-1", second)
        return packages | rapl_zone("0:0", "core", other) | rapl_zone(2, "psys", other)

    steps = (1, zones(20, 110, 300)), (1, zones(25, 115, 600))
    assert power_of(recorded(tmp_path, zones(990, 100, 0), *steps)) == ("rapl", 25, 40, 50)


def test_a_last_instant_makes_no_false_peak(tmp_path):
    start, middle, end = (rapl_zone(0, "package-0", joules) for joules in (0, 10, 10.01))
    assert recorded(tmp_path, start, (1, middle), (1e-5, end)).peak_watts < 10.1


@pytest.mark.parametrize("counter", ["", 5])
def test_an_unreadable_or_frozen_rapl_gives_none(tmp_path, counter):
    files = rapl_zone(0, "package-0", 0) | {f"{RAPL}:0/energy_uj": counter}
    assert power_of(recorded(tmp_path, files, (1, {}), (1, {}))) == (None,) * 4


def test_the_peak_temperature_ignores_false_sensors(tmp_path):
    def zones(cpu):
        sensors = {"cpu-thermal": cpu, "PMIC-Die": 100000, "gpu-thermal": -256000, "cv0": ""}
        return {
            f"{THERMAL}/thermal_zone{index}/{file}": value
            for index, sensor in enumerate(sensors.items())
            for file, value in zip(("type", "temp"), sensor, strict=True)
        }

    result = recorded(tmp_path, zones(40000), (1, zones(71250)), (1, zones(55000)))
    assert result.peak_celsius == 71.25


@pytest.mark.parametrize(
    ("kind", "state", "throttled"),
    [("cpufreq-cpu0", 2, True), ("devfreq-17000000.gpu", 0, False), ("pwm-fan", 3, None)],
)
def test_a_passing_thermal_throttle_is_seen(tmp_path, kind, state, throttled):
    def device(value):
        folder = f"{THERMAL}/cooling_device0"
        return {f"{folder}/type": kind, f"{folder}/cur_state": value}

    result = recorded(tmp_path, device(0), (1, device(state)), (1, device(0)))
    assert result.throttled is throttled


@pytest.mark.parametrize(
    "counter",
    [
        "sys/class/hwmon/hwmon3/oc3_event_cnt",
        "sys/devices/system/cpu/cpu1/thermal_throttle/core_throttle_count",
    ],
)
def test_only_new_throttling_events_count(tmp_path, counter):
    assert recorded(tmp_path, {counter: 27}, (1, {})).throttled is False
    assert recorded(tmp_path, {counter: 27}, (1, {counter: 28})).throttled is True


def tegrastats(root, script):
    write_files(root, {"usr/bin/tegrastats": f'#!/bin/sh\necho $$ > "{root}/pid"\n{script}'})


def assert_tegrastats_has_ended(root):
    with pytest.raises(ProcessLookupError):
        os.kill(int((root / "pid").read_text()), 0)


def test_tegrastats_is_followed_in_the_background(tmp_path, monkeypatch):
    write_files(tmp_path, {"usr/sbin/nvpmodel": "#!/bin/sh\necho 'NV Power Mode: 15W'; echo 0"})
    line = "gpu@61.5C VDD_IN 8000mW/4000mW"
    tegrastats(tmp_path, f'[ "$*" = "--interval 10" ] && while echo {line}; do sleep 0.01; done')
    metered, sample = threading.Event(), Recording.sample

    def watched_sample(self, **options):
        sample(self, **options)
        if self._joules:
            metered.set()

    monkeypatch.setattr(Recording, "sample", watched_sample)
    with record_telemetry(write_files(tmp_path, hwmon_rails(VDD_IN=1)), 0.01) as recording:
        assert metered.wait(60)
    result = recording.result
    assert power_of(result) == pytest.approx(("tegrastats", 8, 8, 8 * result.seconds))
    assert (result.peak_celsius, result.power_mode) == (61.5, "15W")
    assert_tegrastats_has_ended(tmp_path)


@pytest.mark.parametrize("script", ["exit 1", "echo RAM 1/2MB cpu@40C; exec sleep 600"])
def test_a_tegrastats_without_power_gives_way_to_ina3221(tmp_path, script):
    tegrastats(tmp_path, script)
    assert recorded(tmp_path, hwmon_rails(VDD_IN=1000), (1, {})).power_source == "ina3221"
    assert_tegrastats_has_ended(tmp_path)


def test_a_failing_benchmark_leaves_nothing_running(tmp_path):
    tegrastats(tmp_path, "echo VDD_IN 1/1; exec sleep 600")
    threads = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt), record_telemetry(tmp_path):
        raise KeyboardInterrupt
    assert set(threading.enumerate()) <= threads
    assert_tegrastats_has_ended(tmp_path)
