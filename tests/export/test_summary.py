import pytest

from edgeocr.bundle.folder import Bundle
from edgeocr.export.maker import VariantMaker
from edgeocr.export.summary import with_summary
from edgeocr.export.targets import TARGETS
from edgeocr.export.variant import Timing, Variant
from edgeocr.gate.judge import Judgement
from edgeocr.report.outcome import gate_outcome
from edgeocr.report.terminal import print_outcome


@pytest.mark.parametrize("speed", [99, 101])
def test_int8_that_is_slower_than_float_is_not_recommended(speed, monkeypatch, capsys):
    bundle = Bundle.open("builtin")
    manifest, speeds = bundle.manifest, {"fp32": 100, "int8": speed}
    source, int8 = (
        Variant(bundle.folder, each, frozenset()) for each in (manifest.source, manifest.artefact)
    )
    monkeypatch.setattr(Variant, "timing", lambda v, _: Timing(speeds[v.artefact.precision], ()))
    maker = VariantMaker(TARGETS["cpu-int8"], None, None, None)
    passed = gate_outcome(bundle, Judgement(manifest.verdicts[0], []))
    print_outcome(outcome := with_summary(passed, maker, None, source, int8, []))
    assert (outcome.source_lines_per_second, outcome.lines_per_second) == (100, speed)
    printed = capsys.readouterr().out
    assert "run in INT8" in printed and ("slower than float" in printed) == (speed < 100)
