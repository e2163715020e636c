"""All that an export or a gate found out. It names the user's lines, so it never ships."""

import json
from pathlib import Path
from typing import Any

import msgspec

from edgeocr.bundle.folder import Bundle
from edgeocr.bundle.manifest import Verdict
from edgeocr.files import write_atomically
from edgeocr.gate.compare import Change
from edgeocr.gate.judge import Judgement


def lowered_name(precision: str) -> str:
    return precision.partition("+")[0].upper()


class Trial(msgspec.Struct, frozen=True, kw_only=True):
    """One variant that the export built."""

    precision: str
    method: str | None
    lowered_share: float | None
    float_layers: int
    tuning_drop: float | None
    lines_per_second: float | None

    def __str__(self) -> str:
        text = self.precision + (f" ({self.method})" if self.method else "")
        if self.lowered_share is not None:
            text += f", {self.lowered_share:.0f}% in {lowered_name(self.precision)}"
        if self.float_layers:
            text += f", {self.float_layers} layer(s) in float"
        if self.tuning_drop is not None:
            text += f": drop {self.tuning_drop:+.2f} on the tuning lines"
        return text


class DeviceVerdict(msgspec.Struct, frozen=True):
    device: str
    verdict: Verdict | None
    error: str | None = None
    """Why there is no verdict."""


class Outcome(msgspec.Struct, frozen=True, kw_only=True):
    target: str
    precision: str
    bundle: str | None
    """None when an export failed its gate."""
    verdict: Verdict
    source_bytes: int
    bytes: int
    source_lines_per_second: float | None = None
    lines_per_second: float | None = None
    """None for a simulation, whose speed says nothing about the device."""
    lowered_share: float | None = None
    float_layers: tuple[str, ...] = ()
    sensitivity: dict[str, float] = {}
    """Each layer's damage, in the order they go back to float. Empty if there was no need."""
    trials: tuple[Trial, ...] = ()
    changes: tuple[Change, ...] = ()
    devices: tuple[DeviceVerdict, ...] = ()
    """With any, `verdict` has the figures of the worst, and passes only if all did."""
    advice: str | None = None
    report: str | None = None

    def as_json(self, with_changes: bool = False) -> dict[str, Any]:
        """One flat object, with the verdict's fields first."""
        fields = msgspec.to_builtins(self)
        if not with_changes:
            del fields["changes"]
        return dict(fields.pop("verdict") | fields)

    def save(self, path: Path) -> None:
        text = json.dumps(self.as_json(with_changes=True), indent=1, ensure_ascii=False)
        # A file's name need not be UTF-8; this writes such bytes as JSON escapes.
        write_atomically(path, text.encode(errors="backslashreplace") + b"\n")


def gate_outcome(bundle: Bundle, judgement: Judgement) -> Outcome:
    manifest = bundle.manifest
    return Outcome(
        target=manifest.target,
        precision=manifest.artefact.precision,
        bundle=str(bundle.folder),
        verdict=judgement.verdict,
        source_bytes=bundle.size_of(manifest.source),
        bytes=bundle.size_of(manifest.artefact),
        lowered_share=manifest.provenance.lowered_share,
        float_layers=manifest.provenance.float_layers,
        changes=tuple(judgement.changes),
    )


def report_path(out: Path, passed: bool) -> Path:
    """Beside the bundle. A failure has its own name, to spare the report of an earlier pass."""
    return out.with_name(f"{out.name}.{'report' if passed else 'failed'}.json")
