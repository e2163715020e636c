"""`edgeocr gate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from edgeocr.cli.device import Devices, RemoteEdgeocr
from edgeocr.cli.options import BundleName, IgnoreCase, PageBundle, Reports, limits_given
from edgeocr.cli.output import Json, print_json
from edgeocr.errors import GateError, InputError

if TYPE_CHECKING:
    from edgeocr.bundle.folder import Bundle
    from edgeocr.bundle.manifest import Limits
    from edgeocr.devices.remote.device import Device

_AS_EXPORTED = "Default: as at export."


def gate(
    name: BundleName,
    data: Annotated[Path | None, Option(help="Your lines. Without them: the self-check.")] = None,
    pages: PageBundle = None,
    max_drop: Annotated[float | None, Option(min=0, max=100, help=_AS_EXPORTED)] = None,
    min_f1: Annotated[float | None, Option(min=0, max=100, help=_AS_EXPORTED)] = None,
    ignore_case: IgnoreCase = None,
    device: Devices = None,
    remote_edgeocr: RemoteEdgeocr = None,
    report: Reports = None,
    as_json: Json = False,
) -> None:
    """Repeat a bundle's gate on this machine or on devices, and record the verdict in it."""
    from edgeocr.bundle.folder import Bundle
    from edgeocr.devices.remote.device import devices_named

    devices = devices_named(device, remote_edgeocr)
    bundle = Bundle.open(name)
    if data is None:
        if pages or report or (max_drop, min_f1, ignore_case) != (None, None, None):
            raise InputError(
                "--pages, --report, the limits and the case options need --data to apply to"
            )
        raise Exit(0 if _self_check(bundle, devices, as_json) else GateError.exit_code)
    if pages and devices:
        raise InputError("with --device, gate each of the two bundles on its own")
    limits = limits_given(max_drop, min_f1, ignore_case, bundle.manifest.limits)
    finder = Bundle.open(pages) if pages else None
    passed = _gate(bundle, finder, data, limits, devices, report or [], as_json)
    raise Exit(0 if passed else GateError.exit_code)


def _self_check(bundle: "Bundle", devices: list["Device"], as_json: bool) -> bool:
    from edgeocr.devices.remote.ssh import raise_any
    from edgeocr.devices.remote.tasks import check_on_devices
    from edgeocr.gate.repeat import SelfCheck, check_bundle
    from edgeocr.report.devices import checks_as_json, print_checks
    from edgeocr.report.terminal import print_self_check

    if not devices:
        check = check_bundle(bundle)
        (print_json if as_json else print_self_check)(check)
        return check.passed
    checks = check_on_devices(devices, bundle)
    answered = [each for each in checks.values() if isinstance(each, SelfCheck)]
    if answered and as_json:
        print_json(checks_as_json(checks))
    elif answered:
        print_checks(checks)
    raise_any([*checks.values()])
    return all(each.passed for each in answered)


def _gate(
    bundle: "Bundle",
    finder: "Bundle | None",
    data: Path,
    limits: "Limits",
    devices: list["Device"],
    reports: list[Path],
    as_json: bool,
) -> bool:
    from edgeocr.data.pages import read_data
    from edgeocr.devices.remote.tasks import DeviceGates, gate_on_devices
    from edgeocr.gate.judge import fair_lines
    from edgeocr.gate.repeat import gate_bundle, gate_pair, record
    from edgeocr.report.devices import print_devices, with_devices
    from edgeocr.report.files import check_report_paths, gate_evidence, write_report
    from edgeocr.report.outcome import gate_outcome
    from edgeocr.report.terminal import print_outcome

    check_report_paths(reports)
    lines, gates = read_data(data, bool(finder) or bundle.finds_regions), DeviceGates({})
    if devices:
        lines = fair_lines(lines, bundle.manifest.provenance.used_lines)
        gates = gate_on_devices(devices, bundle, lines, limits)
        if not (judgements := gates.judgements):
            gates.raise_errors()
    elif finder:
        judgements = [gate_pair(bundle, finder, lines, limits)]
    else:
        judgements = [gate_bundle(bundle, lines, limits)]
    if not finder:  # The verdict on a pair belongs to neither of the two.
        record(bundle, *(each.verdict for each in judgements))
    outcome = with_devices(gate_outcome(bundle, judgements[-1]), gates)
    if as_json:
        print_json(outcome.as_json())
    else:
        print_devices(outcome)
        print_outcome(outcome)
    for path in reports:
        write_report(outcome, path, gate_evidence(finder or bundle, outcome, lines))
    gates.raise_errors()
    return outcome.passed
