"""What several devices found, as one outcome and one table."""

from collections.abc import Mapping
from typing import Any

import msgspec

from edgeocr.devices.remote.tasks import DeviceGates
from edgeocr.errors import EdgeOCRError
from edgeocr.gate.judge import Judgement
from edgeocr.gate.repeat import SelfCheck
from edgeocr.report.outcome import DeviceVerdict, Outcome
from edgeocr.report.tables import drop_with_interval
from edgeocr.report.terminal import print_table

_NO_ANSWER = "NO ANSWER"


def with_devices(outcome: Outcome, gates: DeviceGates) -> Outcome:
    """The outcome with the worst device's figures. It passes only if every device did."""
    if not gates.answers:
        return outcome
    devices, failures = [], []
    for address, answer in gates.answers.items():
        if isinstance(answer, Judgement):
            devices.append(DeviceVerdict(address, answer.verdict))
            failures += [f"{address}: {failure}" for failure in answer.verdict.failures]
        else:
            devices.append(DeviceVerdict(address, None, str(answer)))
            failures.append(f"{address}: no verdict came back")
    # With no answer at all, the figures stay those of this machine.
    worst = gates.judgements[-1] if gates.judgements else outcome
    return msgspec.structs.replace(
        outcome,
        verdict=msgspec.structs.replace(
            worst.verdict, passed=gates.passed, failures=tuple(failures)
        ),
        changes=tuple(worst.changes),
        breakdown=worst.breakdown,
        devices=tuple(devices),
    )


def print_devices(outcome: Outcome) -> None:
    if not outcome.devices:
        return
    rows = []
    for each in outcome.devices:
        if (verdict := each.verdict) is None:
            rows.append((each.device, "-", "-", "-", "-", "-", _NO_ANSWER))
            continue
        rows.append(
            (
                each.device,
                str(verdict.machine),
                f"{verdict.runtime.runtime} {verdict.runtime.version}",
                f"{verdict.baseline_f1:.2f}",
                f"{verdict.f1:.2f}",
                drop_with_interval(verdict),
                "PASSED" if verdict.passed else "FAILED",
            )
        )
    metric = outcome.verdict.metric_name
    print_table(("Device", "Machine", "Runtime", "Source", metric, "Drop (95%)", "Verdict"), rows)
    print("\nOn the worst of them:" if len(rows) > 1 else "")


def checks_as_json(checks: Mapping[str, SelfCheck | EdgeOCRError]) -> dict[str, Any]:
    """The worst device's self-check, and under `devices` that of each. One must have answered."""
    answered = [each for each in checks.values() if isinstance(each, SelfCheck)]
    worst = max(answered, key=lambda each: (not each.passed, each.simulated, each.drop))
    return dict(
        msgspec.to_builtins(worst),
        passed=worst.passed and len(answered) == len(checks),
        devices=[
            {"device": address, "check": each, "error": None}
            if isinstance(each, SelfCheck)
            else {"device": address, "check": None, "error": str(each)}
            for address, each in checks.items()
        ],
    )


def print_checks(checks: Mapping[str, SelfCheck | EdgeOCRError]) -> None:
    rows, failures = [], []
    for address, check in checks.items():
        if not isinstance(check, SelfCheck):
            rows.append((address, "-", "-", _NO_ANSWER))
            continue
        rows.append(
            (address, str(check.machine), check.standing, "PASSED" if check.passed else "FAILED")
        )
        failures += [f"  {address}: {failure}" for failure in check.failures]
    print_table(("Device", "Machine", "Standing verdict", "Self-check"), rows)
    print("", *failures, "Add --data to measure the verdict on each device.", sep="\n")
