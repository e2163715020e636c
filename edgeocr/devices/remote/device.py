"""A machine that ssh can reach, and the commands that run and install edgeocr there."""

import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from importlib.metadata import version

from edgeocr.errors import InputError
from edgeocr.runtimes.table import RuntimeName

JOB_COMMAND = "device-job"
_VENV = "edgeocr-venv"
_EXTRAS = {"openvino": "openvino", "tensorrt": "jetson"}

# ssh hands user and host to a ProxyCommand's shell, so neither may hold an option or shell syntax.
_ADDRESS = re.compile(r"(ssh://)?(\w[\w.-]*@)*[\w\[:][\w.:%\[\]-]*")
_WITH_PORT_OR_PATH = re.compile(r"[^:]+:[^:]*")

# The shell owns the folder, so it goes even if edgeocr crashes or is killed for memory.
_SCRIPT = "; ".join(
    (
        "cd",
        f'PATH="$HOME/{_VENV}/bin:$PATH:$HOME/.local/bin"',
        'folder=$(mktemp -d "${TMPDIR:-/tmp}/edgeocr.XXXXXX") || exit',
        'clean() { rm -rf "$folder"; }',
        "trap clean EXIT",
        "trap : HUP INT PIPE TERM",
        f'"$1" {JOB_COMMAND} "$folder"',
    )
)


@dataclass(frozen=True)
class Device:
    address: str
    """Whatever ssh takes: an alias, `user@host` or `ssh://user@host:port`."""
    program: str | None = None
    """edgeocr's executable there, absolute or from the home folder."""

    def __post_init__(self) -> None:
        if not _ADDRESS.fullmatch(self.address) or (
            _WITH_PORT_OR_PATH.fullmatch(self.address) and "/" not in self.address
        ):
            raise InputError(
                f"--device {self.address!r} is not an address: give user@host, "
                "ssh://user@host:port, or a Host from your ssh configuration"
            )

    def ssh_command(self, may_prompt: bool) -> list[str]:
        # These three are needed for a job. All else, host keys included, is the user's setting.
        options = ["-T", "-o", "RemoteCommand=none", "-o", "ServerAliveInterval=30"]
        if not may_prompt:
            options += ["-o", "BatchMode=yes"]
        program = re.sub("^~/", "./", self.program or "edgeocr")
        return [
            "ssh",
            *options,
            "--",
            self.address,
            shlex.join(["sh", "-c", _SCRIPT, "sh", program]),
        ]

    def install_advice(self, runtimes: Collection[RuntimeName]) -> str:
        wheel = f"edgeocr-{version('edgeocr')}-py3-none-any.whl"
        extras = ",".join(extra for runtime, extra in _EXTRAS.items() if runtime in runtimes)
        pip = f"{_VENV}/bin/pip"
        steps = (
            f"cat > {wheel}",
            # JetPack's TensorRT is a system package.
            f"python3 -m venv {'--system-site-packages ' * ('tensorrt' in runtimes)}{_VENV}",
            # pip would keep an older copy that has the same version number.
            f"{pip} uninstall -qqy edgeocr",
            f'{pip} install "./{wheel}{f"[{extras}]" if extras else ""}"',
            f"rm {wheel}",
        )
        return (
            f"To install this version in ~/{_VENV} there, run in edgeocr's source folder:\n"
            "  pip wheel --no-deps --wheel-dir dist .\n"
            f"  {shlex.join(['ssh', self.address, ' && '.join(steps)])} < dist/{wheel}\n"
            + (
                "Then leave out --remote-edgeocr."
                if self.program
                else "If it is installed elsewhere, give its path with --remote-edgeocr."
            )
        )


def devices_named(addresses: Iterable[str] | None, program: str | None) -> list[Device]:
    """Each once, since two jobs on one device would slow each other."""
    if program is not None and not addresses:
        raise InputError("--remote-edgeocr needs --device")
    return [Device(address, program) for address in dict.fromkeys(addresses or ())]
