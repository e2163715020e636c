"""Devices that answer badly, or not at all. None of it may look like a pass."""

import json
import shlex
import shutil
from pathlib import Path
from unittest.mock import ANY

import msgspec
import pytest

from edgeocr.bundle.folder import Bundle
from edgeocr.devices.remote.device import Device
from edgeocr.devices.remote.tasks import check_on_devices
from tests.fakes.devices import Devices


@pytest.fixture
def devices(tmp_path, monkeypatch):
    return Devices(tmp_path / "devices", monkeypatch)


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(Bundle.open("builtin").folder, tmp_path / "bundle")


def verdicts(bundle):
    return Bundle.open(bundle).manifest.verdicts


def replying(**reply):
    return f"printf '%s\\n' {shlex.quote('edgeocr-reply ' + json.dumps(reply))}"


def judging(changes=(), **fields):
    """A script that answers with the built-in bundle's verdict, as if from another processor."""
    verdict = msgspec.to_builtins(verdicts("builtin")[0]) | fields
    verdict["machine"]["cpu"] = "Cortex-A78AE"
    return replying(value={"verdict": verdict, "changes": changes})


STRANGER = {"line": "99999", "label": "", "source": "a", "artefact": "b", "lost": 1}
FAULTS = {
    "silent": (lambda: "true", "no reply came"),
    "cut short": (lambda: judging().replace("]}}'", "'"), "garbled"),
    "another answer": (lambda: replying(value=True), "garbled"),
    "contradictory": (lambda: judging(failures=["it drops"]), "garbled"),
    "other lines": (lambda: judging([STRANGER]), "garbled"),
    "simulated": (lambda: judging(simulated=True), "only simulated"),
    "dropped after replying": (lambda: judging() + "; exit 255", "was cut"),
    "out of memory": (lambda: 'touch "$2/upload"; kill -9 $$', "status 137"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_reply_is_exit_3_and_records_nothing(fault, cli, devices, bundle, sample_folder):
    script, cause = FAULTS[fault]
    before = verdicts(bundle)
    done = cli("gate", bundle, "--data", sample_folder, *devices.add("orin", script()), "--json")
    assert (done.code, done.json) == (3, {"passed": False, "error": ANY})
    assert cause in done.err
    assert verdicts(bundle) == before
    assert not devices.leftovers()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "there is no edgeocr"),
        ("echo \"Error: No such command 'device-job'.\" >&2; exit 2", "too old"),
        (replying(error="OutdatedError", message="it reads format 0"), "too old"),
    ],
)
def test_a_device_without_this_edgeocr_gets_the_install_command(script, cause, cli, devices):
    done = cli("gate", "builtin", *devices.add("me@orin", script))
    assert done.code == 3
    assert cause in done.err
    assert "pip wheel" in done.err
    [command] = [row for row in done.err.splitlines() if row.startswith("  ssh ")]
    _, address, remote, _, wheel = shlex.split(command)
    assert address == "me@orin"
    assert f'edgeocr-venv/bin/pip install "./{Path(wheel).name}"' in remote


def test_one_table_and_no_pass_when_one_device_is_away(cli, devices, bundle, sample_folder):
    here = devices.add("here", "echo Welcome; echo Working >&2; " + judging())
    arguments = ("gate", bundle, "--data", sample_folder, *here, "--device", "away")
    done = cli(*arguments)
    assert done.code == 3
    endings = {row.split()[0]: row.split()[-1] for row in done.out.splitlines() if row}
    assert (endings["here"], endings["away"]) == ("PASSED", "ANSWER")
    assert "[here] Working" in done.err
    assert "Could not resolve" in done.err
    assert verdicts(bundle)[-1].machine.cpu == "Cortex-A78AE"
    outcome = cli(*arguments, "--json").json
    assert not outcome["passed"]
    assert [each["verdict"] is None for each in outcome["devices"]] == [False, True]


def test_of_two_like_boards_the_failure_stands(cli, devices, bundle, sample_folder):
    bad = devices.add("bad", judging(passed=False, failures=["it drops"], drop=-1))
    done = cli(
        "gate", bundle, "--data", sample_folder, *bad, *devices.add("good", judging()), "--json"
    )
    assert (done.code, done.json["passed"], done.json["failures"]) == (1, False, ["bad: it drops"])
    assert [verdict.passed for verdict in verdicts(bundle)[1:]] == [False]


def test_devices_work_at_the_same_time(cli, devices, sample_folder):
    def meeting(other):
        wait = f"for _ in $(seq 300); do [ -e ../{other}/busy ] && break; sleep 0.1; done"
        return f"touch busy; {wait}; [ -e ../{other}/busy ] && {judging()}"

    pair = *devices.add("a", meeting("b")), *devices.add("b", meeting("a"))
    assert cli("gate", "builtin", "--data", sample_folder, *pair).code == 0


def test_a_self_check_or_benchmark_with_a_device_away_is_no_pass(cli, devices):
    pair = *devices.add("here"), "--device", "away"
    check = cli("gate", "builtin", *pair, "--json")
    assert (check.code, check.json["passed"]) == (3, False)
    assert check.json["devices"][0]["check"]["passed"]
    bench = cli("bench", "builtin", *pair, "--lines", 1, "--seconds", 0, "--save", "a", "--json")
    assert (bench.code, [result["device"] for result in bench.json]) == (3, ["here"])
    assert not Path("a").exists()


def test_a_damaged_bundle_is_the_senders_fault(cli, devices, bundle):
    (bundle / "check-0.png").write_bytes(b"")
    done = cli("gate", bundle, *devices.add("orin", "cat > /dev/null"))
    assert done.code == 2
    assert str(bundle / "check-0.png") in done.err


def test_a_bundle_that_the_device_cannot_open_means_that_it_is_too_old(devices, bundle):
    opened = Bundle.open(bundle)
    source = msgspec.structs.replace(opened.manifest.source, runtime="of the future")
    newer = Bundle(bundle, msgspec.structs.replace(opened.manifest, source=source))
    error = check_on_devices([Device(devices.add("orin")[1])], newer)["orin"]
    assert error.exit_code == 3
    assert "too old" in str(error)


def test_without_ssh_the_message_names_it(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = cli("gate", "builtin", "--device", "orin")
    assert done.code == 3
    assert "OpenSSH client" in done.err
