"""`edgeocr doctor`."""

from edgeocr.cli.output import Json, print_json


def doctor(as_json: Json = False) -> None:
    """Show what this machine can run, and how to get the rest."""
    from edgeocr.devices.doctor import diagnose
    from edgeocr.report.doctor import print_diagnosis

    (print_json if as_json else print_diagnosis)(diagnose())
