"""--device end to end: a real OpenSSH server on loopback, whose edgeocr has no torch.

The keys, known hosts, configuration and the server's home folder are all temporary.
"""

import getpass
import os
import select
import shlex
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import ANY

import pytest

from edgeocr.bundle.folder import Bundle
from tests.fakes.filesystem import write_files

LOOPBACK = "127.0.0.1"
AWKWARD = 'it\'s "Hoá đơn" $(echo) &'

SERVER = """
ListenAddress {LOOPBACK}:{port}
HostKey {root}/host_key
AuthorizedKeysFile {root}/user_key.pub
PidFile none
StrictModes no
AuthenticationMethods publickey
PermitUserRC no
DisableForwarding yes
SetEnv HOME={root}/home "TMPDIR={root}/temp dir's" OMP_NUM_THREADS=1
"""
CLIENT = """
Host stranger
    UserKnownHostsFile {root}/no_known_hosts
Host board stranger
    Port {port}
    RemoteCommand tmux
    RequestTTY force
Host *
    HostName {LOOPBACK}
    HostKeyAlias test-server
    UserKnownHostsFile {root}/known_hosts
    GlobalKnownHostsFile none
    IdentityFile {root}/user_key
    IdentitiesOnly yes
    IdentityAgent none
    BatchMode yes
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not sshd:
        pytest.skip("needs sshd: install openssh-server")
    if not (python := os.environ.get("EDGEOCR_TEST_DEVICE_PYTHON")):
        pytest.skip("set EDGEOCR_TEST_DEVICE_PYTHON to a Python with edgeocr and without torch")
    python = str(Path(python).absolute())
    subprocess.run(
        [python, "-c", "from importlib.util import find_spec; assert not find_spec('torch')"],
        check=True,
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # Root's sshd needs it; the service would make it.
    root = tmp_path_factory.mktemp("ssh")
    for key in ("host_key", "user_key"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", root / key], check=True
        )
    with socket.create_server((LOOPBACK, 0)) as unused:
        port = unused.getsockname()[1]
    values = {"root": root, "port": port, "LOOPBACK": LOOPBACK}
    edgeocr = f'#!/bin/sh\nexec {shlex.quote(python)} -m edgeocr "$@"'
    files = {
        "sshd_config": SERVER.format(**values),
        "config": CLIENT.format(**values),
        "known_hosts": f"test-server {(root / 'host_key.pub').read_text()}",
        "bin/ssh": f'#!/bin/sh\nexec {shutil.which("ssh")} -F {root}/config "$@"',
        "home/edgeocr-venv/bin/edgeocr": edgeocr,
        f"home/{AWKWARD}/edgeocr": edgeocr,
    }
    write_files(root, files)
    (temporary := root / "temp dir's").mkdir()
    log = root / "log"
    log.touch()
    with subprocess.Popen([sshd, "-D", "-f", root / "sshd_config", "-E", log]) as process:
        try:
            eventually(lambda: "Server listening" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield SimpleNamespace(root=root, port=port, jobs=lambda: [*temporary.glob("edgeocr*")])
        finally:
            process.terminate()


@pytest.fixture(autouse=True)
def client(server, monkeypatch):
    monkeypatch.setenv("PATH", str(server.root / "bin"), prepend=os.pathsep)
    yield
    eventually(lambda: not server.jobs())


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(Bundle.open("builtin").folder, tmp_path / AWKWARD / "bundle")


@contextmanager
def cable(server, is_cut):
    """Gives an address for the server. The connection breaks once `is_cut(bytes sent)` holds."""

    def carry():
        with listener.accept()[0] as near, socket.create_connection((LOOPBACK, server.port)) as far:
            sent = 0
            while not is_cut(sent):
                for source in select.select([near, far], [], [], 0.02)[0]:
                    if not (block := source.recv(1 << 14)):
                        return
                    (far if source is near else near).sendall(block)
                    sent += len(block) * (source is near)

    with socket.create_server((LOOPBACK, 0)) as listener:
        threading.Thread(target=carry, daemon=True).start()
        yield f"ssh://{getpass.getuser()}@{LOOPBACK}:{listener.getsockname()[1]}"


def test_export_gate_and_bench(cli, sample_folder):
    pytest.importorskip("torch")
    data = shutil.copytree(sample_folder, Path(AWKWARD, "my lines"))
    out = Path(AWKWARD, "-a bundle")
    address = f"{getpass.getuser()}@board"
    there = ("--data", data, "--device", address, "--remote-edgeocr", f"~/{AWKWARD}/edgeocr")

    export = cli("export", "--target", "cpu-fp32", "--out", out, *there, "--json")
    assert (export.code, export.json["passed"], export.json["simulated"]) == (0, True, False)
    assert [each["device"] for each in export.json["devices"]] == [address]
    here, on_device = Bundle.open(out).manifest.verdicts
    assert (on_device.lines, on_device.f1) == (here.lines, pytest.approx(here.f1, abs=0.5))

    gate = cli("gate", out, *there, "--min-f1", 100)
    assert gate.code == 1
    assert f"{address}: word F1 is {on_device.f1:.2f}, under the minimum" in gate.out
    assert [verdict.passed for verdict in Bundle.open(out).manifest.verdicts] == [True, False]
    assert cli("gate", out, *there).code == 0

    bench = cli("bench", out, "builtin", *there, "--lines", 3, "--seconds", 0, "--json")
    assert bench.code == 0
    assert [
        (each["bundle"], each["device"], each["runtime"]["runtime"]) for each in bench.json
    ] == [
        (str(out), address, "openvino"),
        ("builtin", address, "onnxruntime"),
    ]
    assert all(each["lines_per_second"] > 0 for each in bench.json)


def test_a_cut_during_the_upload_is_exit_3(cli, server, bundle, sample_folder):
    before = Bundle.open(bundle).manifest

    def is_midway(sent):
        if sent > 200_000:
            eventually(
                lambda: any(folder.joinpath("bundle-0").exists() for folder in server.jobs())
            )
        return sent > 200_000

    with cable(server, is_midway) as address:
        done = cli("gate", bundle, "--data", sample_folder, "--device", address, "--json")
    assert (done.code, done.json) == (3, {"passed": False, "error": ANY})
    assert "failed or was cut" in done.err
    assert Bundle.open(bundle).manifest == before


def test_a_cut_during_the_work_stops_it(cli, server, bundle):
    def has_arrived(sent):
        return any(folder.joinpath("lines/0").exists() for folder in server.jobs())

    with cable(server, has_arrived) as address:
        done = cli("bench", bundle, "--lines", 1, "--soak", 3600, "--device", address, "--json")
    assert (done.code, done.json) == (3, {"passed": False, "error": ANY})
    eventually(lambda: not server.jobs())


def test_a_cut_export_writes_no_bundle(cli, server, sample_folder, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("edgeocr.export.pipeline.probe_devices", lambda *_: None)  # One cable.
    with cable(server, lambda sent: sent > 100_000) as address:
        done = cli("export", "--target", "onnx", "--data", sample_folder, "--device", address)
    assert done.code == 3
    assert "Gating on" in done.err
    assert not [*Path().rglob("manifest.json")]


def test_an_unknown_host_key_is_refused(cli, server, bundle):
    done = cli("gate", bundle, "--device", "stranger", "--device", "board")
    assert done.code == 3
    assert "stranger: the connection failed or was cut (Host key verification failed" in done.err
    endings = {row.split()[0]: row.split()[-1] for row in done.out.splitlines() if row}
    assert (endings["board"], endings["stranger"]) == ("PASSED", "ANSWER")
    assert not (server.root / "no_known_hosts").exists()


def test_a_device_without_edgeocr_gets_the_install_command(cli, bundle):
    done = cli("gate", bundle, "--device", "board", "--remote-edgeocr", "absent/edgeocr")
    assert done.code == 3
    assert "there is no absent/edgeocr to run" in done.err
    assert "ssh board 'cat > edgeocr-" in done.err
