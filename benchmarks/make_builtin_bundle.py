"""Rebuild the ready bundle in the wheel from the built-in checkpoint.

python benchmarks/make_builtin_bundle.py
"""

from pathlib import Path

from edgeocr import builtin
from edgeocr.data.samples import sample_lines
from edgeocr.export.loading import load_source
from edgeocr.export.pipeline import Export, export
from edgeocr.report.terminal import print_outcome

job = Export(
    source=load_source(builtin.LINES),
    target="onnx",
    data=sample_lines(900),
    out=builtin.bundle_path(builtin.LINES),
)
outcome = export(job)
print_outcome(outcome)
Path(outcome.report).unlink()
raise SystemExit(not outcome.verdict.passed)
