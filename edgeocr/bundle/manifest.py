"""What `manifest.json` holds. It ships, so none of it is the user's images or labels."""

from typing import Annotated, Literal

import msgspec

from edgeocr.runtimes.machine import Machine
from edgeocr.runtimes.session import Precision, RuntimeInfo
from edgeocr.runtimes.table import RuntimeName
from edgeocr.text.decoding import Decoding
from edgeocr.text.metrics import case_rule
from edgeocr.text.spec import Spec

FORMAT = 1
MANIFEST = "manifest.json"

FileName = Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9][a-z0-9_.-]*\Z")]
"""A plain name, so that a manifest cannot point outside its folder."""

Metric = Literal["f1", "agreement", "iou", "iou-agreement"]
METRIC_NAMES: dict[Metric, str] = {
    "f1": "Word F1",
    "agreement": "Agreement",
    "iou": "Mean IoU",
    "iou-agreement": "Agreement",
}


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    max_drop: float = 0.5
    min_f1: float = 0.0
    ignore_case: bool | None = None
    """None lets case count unless the labels hold only one."""

    def is_looser_than(self, other: "Limits") -> bool:
        forgives_case = bool(self.ignore_case and not other.ignore_case)
        return self.max_drop > other.max_drop or self.min_f1 < other.min_f1 or forgives_case


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    passed: bool
    simulated: bool
    metric: Metric
    """What the three figures named after F1 hold. Agreement is with the source's own outputs."""
    baseline_f1: float
    f1: float
    drop: float
    drop_interval: tuple[float, float]
    """Paired bootstrap, 95%."""
    lines: int
    words: int
    changed_lines: int
    ignore_case: bool
    limits: Limits
    failures: tuple[str, ...]
    machine: Machine
    runtime: RuntimeInfo
    unit: Literal["line", "page"] = "line"
    """What `lines` and `changed_lines` count."""

    @property
    def metric_name(self) -> str:
        return METRIC_NAMES[self.metric]

    @property
    def extent(self) -> str:
        size = f"{self.lines:,} {self.unit}s"
        if "iou" in self.metric:
            return size
        return f"{size}, {self.words:,} words, {case_rule(self.ignore_case)}"


class Artefact(msgspec.Struct, frozen=True, kw_only=True):
    """A graph, and how to run it."""

    runtime: RuntimeName
    precision: Precision
    graph: FileName
    spec: Spec
    classes: int
    """How many the graph chooses from."""
    decoding: Decoding = Decoding()
    language_model: FileName | None = None
    simulation: FileName | None = None
    """The same graph with its rounding written out, for machines that lack the runtime."""

    def __post_init__(self) -> None:
        if self.classes != (named := len(self.spec.classes)):
            raise ValueError(f"the graph has {self.classes:,} classes, and the charset {named:,}")


class Cost(msgspec.Struct, frozen=True):
    parameters: int
    """In the graph, where batch norm is folded away."""
    flops: int
    """For one line. A multiply-add counts as 2."""
    flops_at_width: int


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    source_sha256: str
    exporter: str
    versions: dict[str, str]
    cost: Cost
    calibration_sha256: str | None = None
    used_lines: tuple[str, ...] = ()
    """Fingerprints of the lines that set scales or chose layers. No later gate may use them."""
    lowered_share: float | None = None
    """The percentage of multiply-adds that run in INT8, or in FP16 for an FP16 target."""
    float_layers: tuple[str, ...] = ()


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    target: str
    artefact: Artefact
    source: Artefact
    """The float model with its own preprocessing, which every gate compares against."""
    provenance: Provenance
    limits: Limits
    files: dict[FileName, str]
    """The SHA-256 of every other file in the folder."""
    self_check: dict[FileName, str]
    """Rendered lines, and what the artefact read in them at export."""
    verdicts: tuple[Verdict, ...] = ()
    """The export's comes first; after it, the latest of each machine."""
