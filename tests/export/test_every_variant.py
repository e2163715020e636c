"""Each architecture learns a tiny set, and every target's graph of it reads that set too."""

import random

import pytest

from edgeocr.calibration.selection import Selection
from edgeocr.data.lines import Line
from edgeocr.data.samples import draw_line
from edgeocr.export.assemble import prepare_for_tensorrt
from edgeocr.export.head import with_greedy_head
from edgeocr.export.maker import Tuning, VariantMaker
from edgeocr.export.shipping import Shipping
from edgeocr.export.source import TorchSource
from edgeocr.export.targets import TARGETS
from edgeocr.gate.evaluate import read_all
from edgeocr.gate.texts import TextBaseline
from edgeocr.models.checkpoint import load_checkpoint
from edgeocr.models.session import torch_pipeline
from edgeocr.quantize import survey
from edgeocr.reading.batching import input_shapes
from edgeocr.runtimes.session import SessionOptions
from edgeocr.text.decoding import Decoding
from edgeocr.training.job import Job, train
from edgeocr.training.settings import Settings
from tests.fakes.rtx import compile_with_rtx

TEXTS = ("123", "321", "213", "132", "331", "122")
LINES = [Line(text, draw_line(text, random.Random(0)), text, "page") for text in TEXTS]
CRNN = {"channels": [16, 16, 32, 32, 32, 32, 32], "hidden": 32}
ATTENTION = {"scale": 0.06, "hidden": 32, "backbone": "vgg16", "blocks": 1}
VARIANTS = {
    "student": ("student", {"hidden": 32}),
    "crnn": ("crnn", CRNN),
    "crnn-gru": ("crnn", CRNN | {"cell": "gru", "batch_norm": False}),
    "efficientnet": ("attention", ATTENTION | {"backbone": "efficientnet", "blocks": 2}),
    "resnet34-no-gate": ("attention", ATTENTION | {"backbone": "resnet34", "gate": False}),
    "vgg16-no-prior": ("attention", ATTENTION | {"blocks": 3, "counting": False}),
    "additive": ("attention", ATTENTION | {"attention": "additive"}),
}


@pytest.fixture(scope="module", params=VARIANTS)
def learnt(request, tmp_path_factory):
    architecture, options = VARIANTS[request.param]
    out = tmp_path_factory.mktemp("variant") / "model.safetensors"
    settings = Settings(
        epochs=110, batch=6, rate=0.01, augment=False, validations=1, mixed_precision=False
    )
    train(
        Job(
            architecture=architecture,
            options=options,
            data=[LINES],
            validation=LINES,
            out=out,
            settings=settings,
        )
    )
    source = TorchSource(load_checkpoint(out))
    # This compares with torch at the narrowest, the widest and an odd width, at every step.
    return source, source.graph(LINES)


def build(target, shipping, folder):
    tuning = Tuning(Selection(LINES, LINES), TextBaseline(LINES, TEXTS, shipping.spec, False), 0.5)
    (variant,) = VariantMaker(TARGETS[target], shipping, folder, tuning).best_first()
    with variant.open() as pipeline:
        assert tuple(read_all(pipeline, LINES, "Reading")) == TEXTS
    if variant.artefact.runtime == "tensorrt":
        prepare_for_tensorrt(variant, None)
        options = SessionOptions(variant.artefact.precision, input_shapes(shipping.spec)[:6])
        assert compile_with_rtx(variant.folder / variant.artefact.graph, options).engine
    return variant


def test_it_learns_a_tiny_set(learnt):
    with torch_pipeline(learnt[0].model) as pipeline:
        assert tuple(read_all(pipeline, LINES, "Reading")) == TEXTS


@pytest.mark.parametrize("target", sorted(TARGETS.keys() - {"cpu"}))
def test_every_target_reads_it(learnt, target, tmp_path, monkeypatch):
    # Layers this small gain nothing by INT8, and would all be left in float.
    monkeypatch.setattr(survey, "_COST_PER_LAYER", 0)
    monkeypatch.setattr(survey, "_COST_PER_VALUE", 5)
    source, graph = learnt
    variant = build(
        target, Shipping(with_greedy_head(graph), graph, source.spec, Decoding(), None), tmp_path
    )
    assert bool(variant.lowered_share) == target.endswith(("int8", "fp16"))


def test_beam_search_reads_it(learnt, tmp_path):
    (source, graph), beam = learnt, Decoding(search="beam", beam_width=3)
    searching = graph if beam.needs_logits(source.spec) else source.searching(beam).graph(LINES)
    for target in ("cpu-fp32", "jetson-fp16"):
        variant = build(target, Shipping(searching, graph, source.spec, beam, None), tmp_path)
        assert variant.artefact.decoding == beam
