import json
from pathlib import Path

import pytest
from PIL import Image

from edgeocr.builtin import checkpoint_path
from edgeocr.data.samples import sample_pages
from edgeocr.models.checkpoint import load_checkpoint, save_checkpoint
from edgeocr.reading.batching import input_shapes
from edgeocr.runtimes.session import SessionOptions
from tests.fakes.rtx import compile_with_rtx


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for number, page in enumerate(sample_pages(15, seed=2)):
        Image.fromarray(page.image).save(folder / f"{number}.png")
        rows = (
            ",".join(f"{v:.0f}" for p in each.points for v in p) + f",{each.text}"
            for each in page.regions
        )
        (folder / f"{number}.txt").write_text("\n".join(rows))
    return folder


@pytest.mark.parametrize("target", ["cpu-int8", "mobile-int8", "jetson-fp16", "jetson-int8"])
def test_a_page_model_is_gated_on_mean_iou(cli, pages, target):
    finished = cli(
        "export", "builtin-pages", "--target", target, "--data", pages, "--out", "b", "--json"
    )
    result = finished.json
    assert finished.code == 0 and (result["metric"], result["lines"]) == ("iou", 10)
    assert result["f1"] > 80 and result["lowered_share"] > 90
    assert "What the artefact finds on" in Path("b.report.html").read_text()
    again = cli("gate", "b", "--data", pages, "--json").json
    assert (again["lines"], again["f1"]) == (10, result["f1"])
    if result["simulated"]:
        shapes = input_shapes(load_checkpoint(checkpoint_path("builtin-pages")).spec)
        compiled = compile_with_rtx(
            Path("b/model.onnx"), SessionOptions(result["precision"], shapes)
        )
        assert len(compiled.convolutions_in("Int8" if "int8" in target else "Half")) >= 11


def test_a_model_that_finds_nothing_or_too_few_pages_cannot_pass(cli, pages, tmp_path):
    model = load_checkpoint(checkpoint_path("builtin-pages"))
    model.classifier.bias.data[::3] += 100
    save_checkpoint(model, Path("blind.safetensors"))
    finished = cli("export", "blind.safetensors", "--target", "onnx", "--data", pages)
    assert finished.code == 2 and "barely finds" in finished.err
    Path("few").mkdir()
    for path in pages.glob("1*"):
        Path("few", path.name).write_bytes(path.read_bytes())
    finished = cli("export", "builtin-pages", "--target", "onnx", "--data", "few")
    assert finished.code == 2 and "6 page(s) and needs 8" in finished.err


def test_read_prints_pages_and_draws_them_without_replacing_a_file(cli, pages):
    options = ("read", "builtin", pages / "0.png", "--pages", "builtin-pages")
    (item,) = cli(*options, "--draw", "drawn", "--json").json
    assert cli(*options, "--draw", "drawn").out == item["text"] + "\n"
    assert item["lines"][0].keys() == {"box", "class", "text", "confidence"}
    assert sorted(path.name for path in Path("drawn").iterdir()) == ["0.read-2.jpg", "0.read.jpg"]


def test_eval_and_gate_score_the_pair_end_to_end(cli, pages):
    pair = ("builtin", "--pages", "builtin-pages", "--data", pages, "--json")
    scored, gated = (
        cli("eval", *pair).json,
        cli("gate", *pair, "--max-drop", 2, "--report", "r.html").json,
    )
    assert scored["f1"] == gated["f1"] > 95 and gated["unit"] == "page"
    assert cli("eval", "builtin-pages", "--data", pages, "--json").json["mean_iou"] > 80


def test_a_model_learns_a_form_and_names_its_fields(cli):
    assert cli("synth", "--kind", "forms", "--count", 12, "--out", "forms").code == 0
    options = ("--data", "forms", "--val", "forms", "--labels", "reduced", "--page-width", 320)
    quick = ("--epochs", 90, "--no-augment", "--rate", 0.01, "--batch", 24, "--validations", 1)
    trained = cli("train", "unet", *options, *quick, "--out", "form.safetensors", "--json")
    assert trained.json["f1"] > 60
    assert (
        cli("export", "form.safetensors", "--target", "onnx", "--data", "forms", "--out", "b").code
        == 0
    )
    right = []
    for item in cli("read", "builtin", "forms", "--pages", "b", "--json").json:
        shapes = json.loads(Path(item["path"]).with_suffix(".json").read_text())["shapes"]
        values = {
            each["label"][:-6]: each["description"] for each in shapes if "_value" in each["label"]
        }
        right += [item["fields"][name] == text for name, text in values.items()]
    assert sum(right) > len(right) / 2


@pytest.mark.parametrize("encoder", ["plain", "vgg16", "resnet50"])
def test_every_encoder_trains_and_its_graph_agrees_with_torch(cli, pages, encoder):
    from edgeocr.data.pages import read_pages
    from edgeocr.export.loading import load_source

    Path("one").mkdir()
    for path in pages.glob("0.*"):
        Path("one", path.name).write_bytes(path.read_bytes())
    options = ("--option", f"encoder={encoder}", "--page-width", 128, "--batch", 6, "--epochs", 0.2)
    finished = cli(
        "train", "unet", "--data", "one", "--val", "one", *options, "--out", "u.safetensors"
    )
    assert finished.code == 0, finished.err
    # This compares with torch at the shortest, the tallest and another page, in batches too.
    assert load_source("u.safetensors").graph(read_pages(pages)).graph.node


def test_the_built_in_models_read_real_receipts(cli, real_data):
    test = real_data / "sroie-pages/test"
    assert (
        cli("eval", "builtin", "--pages", "builtin-pages", "--data", test, "--json").json["f1"]
        >= 90
    )
