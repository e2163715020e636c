"""Against other projects' own files and code, which benchmarks/fetch_peers.py downloads."""

import os
import sys
from pathlib import Path
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks import peers as adapters
from edgeocr.data.images import load_image
from edgeocr.export.loading import load_source
from edgeocr.export.scoring import open_source
from edgeocr.export.shipping import keeping
from edgeocr.export.tensorrt_rules import check_graph
from edgeocr.export.torch_module import module_source
from edgeocr.quantize.graphs import constants_of, open_in_memory
from edgeocr.text.charset import ASCII
from edgeocr.text.metrics import score
from edgeocr.text.preprocess import load_line, stack

# docTR imports these to read files and draw, and its networks use none of them.
DOCTR_EXTRAS = ("anyascii", "defusedxml", "h5py", "langdetect", "pypdfium2", "validators")


@pytest.fixture(scope="module")
def peers():
    if not (folder := os.environ.get("EDGEOCR_TEST_PEERS")):
        pytest.skip("set EDGEOCR_TEST_PEERS to a folder that benchmarks/fetch_peers.py filled")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [*sys.path])
        for name in DOCTR_EXTRAS:
            patch.setitem(sys.modules, name, MagicMock())
        adapters.make_importable(Path(folder))
        yield Path(folder)


def batch_of(image, spec):
    line = load_line(image, spec)
    return stack([line], spec.bucket(line.shape[1]), spec)


@pytest.mark.parametrize(
    "name", ["PP-OCRv6_rec_small.onnx", "ppocrv6-tiny/rec.onnx", "ppocrv5/rec.onnx"]
)
def test_ppocr_is_cut_to_ascii_reads_and_suits_a_jetson(peers, name, samples):
    source = keeping(load_source(peers / "models" / name), ASCII)
    graph = source.graph(samples)
    check_graph(graph, None, "fp32")
    assert max(max(value.shape, default=0) for value in constants_of(graph).values()) < 2000
    with open_source(source, samples)[0] as pipeline:
        texts = [reading.text for reading in pipeline.read(line.image for line in samples[:12])]
    assert score(texts, [line.text for line in samples[:12]], ignore_case=False).cer < 10


def test_ppocr_is_fed_and_decoded_as_rapidocr_does(peers, samples):
    theirs = adapters.rapidocr_recogniser(peers, "tiny", "onnxruntime")
    model = peers / "models/ppocrv6-tiny/rec.onnx"
    spec = load_source(model).native_spec
    assert load_source(model, charset=model.with_name("dictionary.txt")).native_spec == spec
    assert list(spec.classes[1:]) == theirs.postprocess_op.character[1:]
    for line in samples[:20]:
        short = load_image(line.image, "rgb")[:, : 5 * line.image.shape[0]]
        expected = theirs.resize_norm_img(cv2.cvtColor(short, cv2.COLOR_RGB2BGR), 320 / 48)
        ours = batch_of(short, spec)[0].transpose(2, 0, 1)
        assert np.abs(ours - (expected + 1) * 127.5).max() < 0.51


def test_english_g2_gives_easyocrs_logits_from_easyocrs_pixels(peers, samples):
    from easyocr import config, recognition, utils
    from easyocr.model.vgg_model import Model

    path = peers / "models/english_g2.pth"
    source = load_source(path)
    characters = config.recognition_models["gen2"]["english_g2"]["characters"]
    assert source.spec.classes == ("", *characters)
    theirs = torch.nn.DataParallel(Model(1, 256, 256, 97)).eval()
    theirs.load_state_dict(torch.load(path, "cpu", weights_only=True))
    graphs = (source.graph(samples), module_source(theirs, source.spec).graph(samples))
    sessions = list(map(open_in_memory, graphs))
    for line in samples[:5]:
        grey = load_image(line.image, "grey")
        [(_, crop)], width = utils.get_image_list([[0, 9999, 0, 9999]], [], grey)
        with torch.no_grad():
            images = recognition.AlignCollate(64, width, True)([Image.fromarray(crop)])
            expected = theirs.module.cpu()(images, None).numpy()
        for session in sessions:
            logits = session(batch_of(grey, source.native_spec))["logits"]
            assert np.abs(logits - expected).max() < 1e-3


def assert_same_network(theirs, run, path, channels, **options):
    """With random weights, and batch statistics that keep the image alive through every layer."""
    torch.manual_seed(0)
    for layer in theirs.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
            layer.train().reset_running_stats()
    images = torch.randn(2, channels, 32, 128)
    with torch.no_grad():
        run(images)
        torch.save(theirs.eval().state_dict(), path)
        source = load_source(path, **options)
        assert torch.allclose(source.model.logits(images), run(images), atol=1e-4)
        assert not torch.allclose(run(images), run(images.flip(0)), atol=1e-3)
    return source.spec


def test_the_resnet_is_easyocrs_first_generation(peers, tmp_path):
    from easyocr.model.model import Model

    theirs = Model(1, 32, 16, 97).eval()
    assert_same_network(theirs, lambda images: theirs(images, None), tmp_path / "g1.pth", 1)


@pytest.mark.parametrize("name", ["vgg16_bn", "mobilenet_v3_small", "mobilenet_v3_large"])
def test_the_crnns_are_doctrs(peers, name, tmp_path):
    from doctr.models import recognition

    theirs = getattr(recognition, f"crnn_{name}")(pretrained_backbone=False, exportable=True).eval()
    spec = assert_same_network(theirs, lambda x: theirs(x)["logits"], tmp_path / "crnn.pt", 3)
    assert spec.classes == (*theirs.vocab, "")
    assert (spec.mean, spec.std) == (theirs.cfg["mean"], theirs.cfg["std"])
