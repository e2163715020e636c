"""The gate, the self-check and the benchmark, on devices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from edgeocr.bundle.folder import Bundle
from edgeocr.bundle.manifest import Limits, Verdict
from edgeocr.data.lines import Line
from edgeocr.devices.bench.result import Result, Settings
from edgeocr.devices.remote.device import Device
from edgeocr.devices.remote.job import Job
from edgeocr.devices.remote.ssh import raise_any, run_on_devices
from edgeocr.errors import EdgeOCRError, UnavailableError
from edgeocr.gate.judge import Judgement
from edgeocr.gate.repeat import SelfCheck
from edgeocr.progress import say
from edgeocr.runtimes.table import RuntimeName


@dataclass(frozen=True)
class DeviceGates:
    """By address. No device at all counts as a pass."""

    answers: dict[str, Judgement | EdgeOCRError]

    @property
    def judgements(self) -> list[Judgement]:
        """Worst last, so that of two boards of one kind it is the worse whose verdict stands."""
        judged = (each for each in self.answers.values() if isinstance(each, Judgement))
        return sorted(judged, key=lambda each: (not each.verdict.passed, each.verdict.drop))

    @property
    def verdicts(self) -> list[Verdict]:
        return [judgement.verdict for judgement in self.judgements]

    @property
    def passed(self) -> bool:
        answers = self.answers.values()
        return all(isinstance(each, Judgement) and each.verdict.passed for each in answers)

    def raise_errors(self) -> None:
        raise_any([*self.answers.values()])


def probe_devices(devices: Sequence[Device], runtime: RuntimeName) -> None:
    """Raise unless every device answers and has the runtime, before minutes go into an export."""
    if devices:
        raise_any(run_on_devices(devices, Job("probe", [runtime]), bool))


def gate_on_devices(
    devices: Sequence[Device], bundle: Bundle, lines: Sequence[Line], limits: Limits
) -> DeviceGates:
    """`lines` have been through `fair_lines`, so each is known to open and none was tuned on."""
    if not devices:
        return DeviceGates({})
    say(f"Gating on {', '.join(device.address for device in devices)}")
    job = Job("gate", _runtimes([bundle]), [bundle], lines, limits)
    answers = zip(devices, run_on_devices(devices, job, Judgement), strict=True)
    return DeviceGates(
        {
            device.address: _trusted(device, each, lines) if isinstance(each, Judgement) else each
            for device, each in answers
        }
    )


def check_on_devices(
    devices: Sequence[Device], bundle: Bundle
) -> dict[str, SelfCheck | EdgeOCRError]:
    answers = run_on_devices(devices, Job("check", _runtimes([bundle]), [bundle]), SelfCheck)
    return {device.address: answer for device, answer in zip(devices, answers, strict=True)}


def bench_on_devices(
    devices: Sequence[Device], bundles: Sequence[Bundle], lines: Sequence[Line], settings: Settings
) -> list[list[Result] | EdgeOCRError]:
    """For each device, a result for each bundle."""
    job = Job("bench", _runtimes(bundles), bundles, lines, settings=settings)
    answers = run_on_devices(devices, job, list[Result])
    for number, (device, answer) in enumerate(zip(devices, answers, strict=True)):
        if isinstance(answer, list):
            answers[number] = (
                [msgspec.structs.replace(result, device=device.address) for result in answer]
                if len(answer) == len(bundles)
                else _garbled(device)
            )
    return answers


def _runtimes(bundles: Sequence[Bundle]) -> list[RuntimeName]:
    return sorted({bundle.manifest.artefact.runtime for bundle in bundles})


def _trusted(device: Device, answer: Judgement, lines: Sequence[Line]) -> Judgement | EdgeOCRError:
    """The judgement, with the lines' own names for their numbers."""
    verdict = answer.verdict
    if verdict.simulated:
        return UnavailableError(f"{device.address}: it only simulated, so nothing was measured")
    names = {str(number): line.name for number, line in enumerate(lines)}
    if verdict.passed == bool(verdict.failures) or any(c.line not in names for c in answer.changes):
        return _garbled(device)
    changes = [msgspec.structs.replace(each, line=names[each.line]) for each in answer.changes]
    return replace(answer, changes=changes)


def _garbled(device: Device) -> UnavailableError:
    return UnavailableError(f"{device.address}: the reply is garbled (it does not fit the job)")
