"""The committed checkpoints: NVIDIA's compiler takes their graphs, and they read real receipts."""

from functools import cache
from pathlib import Path

import onnx
import pytest

from edgeocr.builtin import checkpoint_path
from edgeocr.calibration.selection import batches_of
from edgeocr.data.lines import read_lines
from edgeocr.export.head import with_greedy_head
from edgeocr.export.loading import load_source
from edgeocr.export.pipeline import Export, export
from edgeocr.export.scoring import open_source
from edgeocr.export.targets import TARGETS
from edgeocr.export.tensorrt_rules import check_graph
from edgeocr.gate.evaluate import labels_of, read_all
from edgeocr.quantize.backend import Plan
from edgeocr.quantize.survey import survey
from edgeocr.reading.batching import input_shapes
from edgeocr.reading.reader import Reader
from edgeocr.runtimes.session import SessionOptions
from edgeocr.text.metrics import score
from tests.fakes.rtx import compile_with_rtx

CHECKPOINTS = Path(__file__).parents[2] / "checkpoints"
MODELS = {
    "builtin": checkpoint_path("builtin"),
    "crnn": CHECKPOINTS / "crnn.safetensors",
    "attention": CHECKPOINTS / "attention.safetensors",
}


def f1_of(pipeline, lines):
    with pipeline:
        return score(read_all(pipeline, lines, "Reading"), labels_of(lines), ignore_case=True).f1


@cache
def unseen_lines_and_float_f1(name, real_data):
    lines = read_lines(real_data / "sroie-lines/test")[::6]
    return lines, f1_of(open_source(load_source(MODELS[name]), lines)[0], lines)


@pytest.mark.parametrize("name", MODELS)
def test_tensorrt_builds_both_jetson_graphs_in_the_intended_precisions(name, samples, tmp_path):
    source = load_source(MODELS[name])
    graph, batches = with_greedy_head(source.graph(samples)), batches_of(samples[:8], source.spec)
    costs = survey(graph, batches)
    convolutions = {layer.name for layer in costs.layers if layer.operator == "Conv"}
    for target, dtype in ((TARGETS["jetson-fp16"], "Half"), (TARGETS["jetson-int8"], "Int8")):
        backend = target.backend(graph, costs, batches)
        plan = Plan(frozenset(layer.name for layer in backend.layers), backend.methods[0])
        path = tmp_path / backend.write(plan, tmp_path).graph
        check_graph(onnx.load(path), None, target.precisions[0])
        compiled = compile_with_rtx(
            path, SessionOptions(target.precisions[0], input_shapes(source.spec))
        )
        assert compiled.convolutions_in(dtype) == plan.lowered & convolutions
        assert costs.share_of(frozenset(compiled.convolutions_in(dtype))) > 85


@pytest.mark.parametrize(("name", "least"), [("builtin", 92), ("crnn", 92), ("attention", 92)])
def test_it_reads_real_receipts(name, least, real_data):
    assert unseen_lines_and_float_f1(name, real_data)[1] >= least


def test_the_crnn_in_int8_passes_on_real_receipts_and_holds_on_others(real_data, tmp_path):
    source, lines = load_source(MODELS["crnn"]), read_lines(real_data / "sroie-lines/val")[::4]
    outcome = export(Export(source=source, target="cpu-int8", data=lines, out=tmp_path / "out"))
    assert outcome.verdict.passed and outcome.lowered_share > 90
    unseen, in_float = unseen_lines_and_float_f1("crnn", real_data)
    assert in_float - f1_of(Reader(tmp_path / "out"), unseen) <= 0.5
