"""Running one job on several devices at once, through the system's ssh."""

import subprocess
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from edgeocr.devices.remote.device import JOB_COMMAND, Device
from edgeocr.devices.remote.job import Job, pack
from edgeocr.devices.replies import Answer, NoReplyError, OutdatedError, next_reply
from edgeocr.errors import EdgeOCRError, UnavailableError
from edgeocr.progress import say

_SSH_FAILED = 255
_NO_SUCH_PROGRAM = (126, 127)
_SECONDS_TO_FINISH = 30


def run_on_devices(
    devices: Sequence[Device], job: Job, kind: type[Answer]
) -> list[Answer | EdgeOCRError]:
    """Each device's answer, or else its error, which names it."""
    with ThreadPoolExecutor(2 * len(devices), "ssh") as threads, ExitStack() as stack:
        answers = []
        for device in devices:
            # Several prompts at once would garble each other on the terminal.
            call = _Call(device, job, may_prompt=len(devices) == 1)
            stack.callback(call.hang_up)
            answers.append((threads.submit(call.upload), threads.submit(call.answer, kind)))
        for upload, _ in answers:
            upload.result()
        return [answer.result() for _, answer in answers]


def raise_any(outcomes: Sequence[object]) -> None:
    """Raise the devices' errors as one, with the highest of their exit codes."""
    if errors := [each for each in outcomes if isinstance(each, EdgeOCRError)]:
        kind = type(max(errors, key=lambda error: error.exit_code))
        raise kind("\n".join(map(str, errors)))


class _Call:
    def __init__(self, device: Device, job: Job, may_prompt: bool) -> None:
        self._device, self._job, self._may_prompt = device, job, may_prompt
        pipe = subprocess.PIPE
        try:
            self._ssh = subprocess.Popen(
                device.ssh_command(may_prompt), stdin=pipe, stdout=pipe, stderr=pipe
            )
        except FileNotFoundError as error:
            raise UnavailableError("--device needs ssh: install the OpenSSH client") from error
        self._last_remark = ""
        self._lacks_command = False
        # A proxy or a shared connection can hold stderr open for longer than ssh lives.
        self._relay = threading.Thread(target=self._relay_progress, daemon=True)
        self._relay.start()

    def upload(self) -> None:
        """Stdin stays open afterwards: the device takes its end for a hang-up."""
        assert self._ssh.stdin
        try:
            pack(self._job, self._ssh.stdin)
        except BrokenPipeError:
            pass  # The device declined or the connection broke, and `answer` says which.
        except BaseException:
            self._ssh.kill()
            raise

    def answer(self, kind: type[Answer]) -> Answer | EdgeOCRError:
        assert self._ssh.stdout
        answer: Answer | EdgeOCRError
        with self._ssh.stdout:
            try:
                answer = next_reply(self._ssh.stdout, kind)
            except EdgeOCRError as error:
                answer = error
            with suppress(subprocess.TimeoutExpired):
                self._ssh.wait(_SECONDS_TO_FINISH)
        status = self._ssh.returncode
        self._ssh.kill()
        self._relay.join(2)
        if status != 0 and not isinstance(answer, EdgeOCRError):
            answer = NoReplyError("it replied but did not finish")
        if not isinstance(answer, EdgeOCRError):
            return answer
        return type(answer)(f"{self._device.address}: {self._explain(answer, status)}")

    def hang_up(self) -> None:
        assert self._ssh.stdin
        self._ssh.kill()
        self._ssh.wait()
        with suppress(BrokenPipeError):
            self._ssh.stdin.close()

    def _explain(self, error: EdgeOCRError, status: int | None) -> str:
        advice = self._device.install_advice(self._job.runtimes)
        if isinstance(error, OutdatedError):
            return f"its edgeocr is too old, or of another version: {error}.\n{advice}"
        if not isinstance(error, NoReplyError):
            return str(error)
        if status in _NO_SUCH_PROGRAM:
            return f"there is no {self._device.program or 'edgeocr'} to run.\n{advice}"
        if self._lacks_command:
            return f"its edgeocr is too old to take a job.\n{advice}"
        if status == _SSH_FAILED:
            prompts = "" if self._may_prompt else " With several devices, it must ask nothing."
            return (
                f"the connection failed or was cut ({self._last_remark or 'ssh gave no reason'}). "
                f"Check that `ssh {self._device.address}` works.{prompts}"
            )
        return f"{error}" + (f"; the job ended with status {status}" if status else "")

    def _relay_progress(self) -> None:
        assert self._ssh.stderr
        with self._ssh.stderr:
            for line in self._ssh.stderr:
                if remark := line.decode(errors="replace").rstrip():
                    self._last_remark = remark
                    self._lacks_command |= f"No such command '{JOB_COMMAND}'" in remark
                    say(f"[{self._device.address}] {remark}")
