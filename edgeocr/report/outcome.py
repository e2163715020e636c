"""All that an export or a gate found out. It names the user's lines, so it never ships."""

from typing import Any

import msgspec

from edgeocr.bundle.folder import Bundle
from edgeocr.bundle.manifest import Verdict
from edgeocr.gate.compare import Breakdown, Change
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

    @property
    def name(self) -> str:
        details = [self.method] if self.method else []
        details += [f"{self.float_layers} in float"] if self.float_layers else []
        return ", ".join([self.precision, *details])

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


class Origin(msgspec.Struct, frozen=True):
    source_sha256: str
    calibration_sha256: str | None
    exporter: str
    versions: dict[str, str]


class Outcome(msgspec.Struct, frozen=True, kw_only=True):
    target: str
    precision: str
    bundle: str | None
    """None when an export failed its gate."""
    verdict: Verdict
    origin: Origin
    source_bytes: int
    bytes: int
    source_lines_per_second: float | None = None
    lines_per_second: float | None = None
    """None for a simulation, whose speed says nothing about the device."""
    source_latency_ms: tuple[float, ...] = ()
    latency_ms: tuple[float, ...] = ()
    """At the percentiles 0, 5, ... 95 and 99."""
    lowered_share: float | None = None
    float_layers: tuple[str, ...] = ()
    work: dict[str, float] = {}
    """Each layer's percentage of the multiply-adds."""
    sensitivity: dict[str, float] = {}
    """Each layer's damage, in the order they go back to float. Empty if it was not measured."""
    source_tuning_f1: float | None = None
    trials: tuple[Trial, ...] = ()
    changes: tuple[Change, ...] = ()
    breakdown: Breakdown = Breakdown()
    devices: tuple[DeviceVerdict, ...] = ()
    """With any, `verdict` has the figures of the worst, and passes only if all did."""
    advice: str | None = None
    report: str | None = None

    @property
    def passed(self) -> bool:
        return self.verdict.passed

    @property
    def name(self) -> str:
        is_plain = self.target.endswith(self.precision)
        return self.target if is_plain else f"{self.target} ({self.precision})"

    def as_json(self, with_changes: bool = False) -> dict[str, Any]:
        """One flat object, with the verdict's fields first."""
        fields = msgspec.to_builtins(self)
        if not with_changes:
            del fields["changes"]
        return dict(fields.pop("verdict") | fields)


class Shrunk(msgspec.Struct, frozen=True, kw_only=True):
    size: float
    checkpoint: str
    parameters: int
    outcome: Outcome
    """Its export, gated against the teacher."""

    @property
    def name(self) -> str:
        return f"size {self.size:g}"


class Shrinking(msgspec.Struct, frozen=True, kw_only=True):
    method: str
    results: tuple[Shrunk, ...]
    """Smallest first."""
    report: str | None = None

    @property
    def best(self) -> Shrunk:
        """The smallest that passed, or else the nearest miss."""
        passed = (each for each in self.results if each.outcome.passed)
        return next(passed, min(self.results, key=lambda each: each.outcome.verdict.drop))

    @property
    def passed(self) -> bool:
        return self.best.outcome.passed

    @property
    def advice(self) -> str | None:
        verdict = self.best.outcome.verdict
        if self.passed or verdict.drop <= verdict.limits.max_drop:
            return None
        cure = "Try another --out with more --minutes or lines"
        if self.method != "quantise":
            cure += ", or a larger --size"
        if verdict.metric == "agreement":
            cure = (
                "Agreement counts every difference from the teacher as a loss, even where the "
                "teacher is wrong: labelled lines as --val give a real score"
            )
        return f"{cure}. To accept it as it is, add --resume and a larger --max-drop."

    def as_json(self, with_changes: bool = False) -> dict[str, Any]:
        """The figures of `best`, and under `results` those of each size."""

        def flat(each: Shrunk) -> dict[str, Any]:
            fields = msgspec.structs.asdict(each)
            return dict(fields.pop("outcome").as_json(with_changes) | fields)

        whole = {"method": self.method, "advice": self.advice, "report": self.report}
        return flat(self.best) | whole | {"results": [*map(flat, self.results)]}


def gate_outcome(bundle: Bundle, judgement: Judgement) -> Outcome:
    manifest, made = bundle.manifest, bundle.manifest.provenance
    return Outcome(
        target=manifest.target,
        precision=manifest.artefact.precision,
        bundle=str(bundle.folder),
        verdict=judgement.verdict,
        origin=Origin(made.source_sha256, made.calibration_sha256, made.exporter, made.versions),
        source_bytes=bundle.size_of(manifest.source),
        bytes=bundle.size_of(manifest.artefact),
        lowered_share=made.lowered_share,
        float_layers=made.float_layers,
        changes=tuple(judgement.changes),
        breakdown=judgement.breakdown,
    )
