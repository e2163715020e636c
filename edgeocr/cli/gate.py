"""`edgeocr gate`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from edgeocr.cli.options import BundleName, IgnoreCase
from edgeocr.cli.output import Json, print_json
from edgeocr.errors import GateError

_AS_EXPORTED = "Default: as at export."


def gate(
    name: BundleName,
    data: Annotated[Path | None, Option(help="Your lines. Without them: the self-check.")] = None,
    max_drop: Annotated[float | None, Option(min=0, max=100, help=_AS_EXPORTED)] = None,
    min_f1: Annotated[float | None, Option(min=0, max=100, help=_AS_EXPORTED)] = None,
    ignore_case: IgnoreCase = None,
    as_json: Json = False,
) -> None:
    """Repeat a bundle's gate on this machine, and record the verdict in it."""
    import msgspec

    from edgeocr.bundle.folder import Bundle
    from edgeocr.data.lines import read_lines
    from edgeocr.gate.repeat import check_bundle, gate_bundle, record
    from edgeocr.report.outcome import gate_outcome
    from edgeocr.report.terminal import print_outcome, print_self_check

    bundle = Bundle.open(name)
    if data is None:
        check = check_bundle(bundle)
        (print_json if as_json else print_self_check)(check)
        raise Exit(0 if check.passed else GateError.exit_code)
    given = {"max_drop": max_drop, "min_f1": min_f1, "ignore_case": ignore_case}
    limits = msgspec.structs.replace(
        bundle.manifest.limits, **{key: value for key, value in given.items() if value is not None}
    )
    judgement = gate_bundle(bundle, read_lines(data), limits)
    record(bundle, judgement.verdict)
    outcome = gate_outcome(bundle, judgement)
    if as_json:
        print_json(outcome.as_json())
    else:
        print_outcome(outcome)
    raise Exit(0 if judgement.verdict.passed else GateError.exit_code)
