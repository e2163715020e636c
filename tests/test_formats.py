"""Files that format 1 wrote. They never change: every later version must open them whole."""

import json
from pathlib import Path

import pytest

from edgeocr import PageReader, Reader
from edgeocr.bundle.folder import Bundle
from edgeocr.calibration.saved import read_calibration
from edgeocr.gate.repeat import check_bundle
from edgeocr.models.checkpoint import load_checkpoint
from edgeocr.models.session import torch_pipeline

FOLDER = Path(__file__).parent / "fixtures" / "format-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", ["cpu-int8", "jetson-int8", "mobile-int8"])
def test_a_bundle_passes_its_self_check_and_reads_as_it_did(name):
    assert check_bundle(Bundle.open(FOLDER / name)).passed
    with Reader(FOLDER / name, simulate="jetson" in name) as reader:
        assert reader.read_one(FOLDER / "line.png").text == EXPECTED[name]


def test_a_page_bundle_reads_as_it_did():
    with PageReader(FOLDER / "mobile-int8", FOLDER / "pages") as reader:
        lines = reader.read_one(FOLDER / "pages/check-0.png").lines
    assert len(lines) == pytest.approx(EXPECTED["pages"], abs=2)


@pytest.mark.parametrize("name", ["student", "pruned-crnn", "attention", "limited"])
def test_a_checkpoint_reads_as_it_did(name):
    with torch_pipeline(load_checkpoint(FOLDER / f"{name}.safetensors")) as pipeline:
        text, confidence, *_ = pipeline.read_one(FOLDER / "line.png")
    assert [text, pytest.approx(confidence, abs=0.01)] == EXPECTED[name]


def test_a_calibration_set_has_the_same_lines():
    selection = read_calibration(FOLDER / "calibration")
    assert selection.sha256() == EXPECTED["calibration"]
    assert [line.text for line in selection.tuning] == EXPECTED["tuning"]
