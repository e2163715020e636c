import shutil

import numpy as np
import onnx
import onnxsim
import pytest
import torch
from torch import nn

from edgeocr.builtin import checkpoint_path
from edgeocr.errors import InputError
from edgeocr.export import cutting
from edgeocr.export.loading import load_source
from edgeocr.export.shipping import keeping
from edgeocr.export.tensorrt_rules import check_graph
from edgeocr.models.checkpoint import load_checkpoint
from edgeocr.quantize.graphs import constants_of, open_in_memory
from tests.fakes.foreign import CHARSET, Net, save_onnx

PIXELS = np.random.default_rng(0).integers(256, size=(5, 32, 128, 3), dtype=np.uint8)


@pytest.fixture
def charset(tmp_path):
    (path := tmp_path / "charset.txt").write_text("\n".join(CHARSET))
    return path


@pytest.fixture
def model(tmp_path):
    return save_onnx(Net("softmax"), tmp_path / "model.onnx")


def logits_of(graph):
    return open_in_memory(graph)(PIXELS)["logits"]


def true_logits():
    with torch.no_grad():
        return Net()(torch.from_numpy(PIXELS).permute(0, 3, 1, 2) / 127.5 - 1).numpy()


@pytest.mark.parametrize(
    ("style", "export"),
    [
        ({"ending": "softmax"}, {"opset": 11}),
        ({"ending": "log_softmax", "steps_first": True}, {"opset": 18}),
        ({"ending": "softmax", "steps_first": True}, {"shape": (1, 3, 32, 128), "dynamic": ()}),
        ({}, {"shape": (1, 3, 32, 128), "dynamic": (3,)}),
        ({}, {"shape": (4, 3, 32, 128), "dynamic": ()}),
        ({"channels_last": True}, {"shape": (2, 32, 128, 3), "dynamic": (0,)}),
    ],
)
def test_every_style_becomes_our_kind_of_graph(style, export, charset, tmp_path, samples):
    path = save_onnx(Net(**style), tmp_path / "model.onnx", **export)
    source = load_source(path, charset=charset, preset="easyocr")
    graph = source.graph(samples)
    check_graph(graph, None, "fp32")
    assert np.allclose(logits_of(graph), true_logits(), atol=1e-4)
    assert [node.op_type for node in graph.graph.node if "pixels" in node.input] == ["Cast"]
    assert not {"BatchNormalization", "Constant"} & {node.op_type for node in graph.graph.node}
    assert [opset.version for opset in graph.opset_import if not opset.domain] == [17]

    cut = keeping(source, ("c", "h")).graph(samples)
    assert np.allclose(logits_of(cut), true_logits()[..., [0, 3, 8]], atol=1e-4)
    assert all(11 not in value.shape for value in constants_of(cut).values())


def test_a_fixed_batch_is_freed_after_simplifying_froze_every_shape(charset, tmp_path, samples):
    path = save_onnx(Net(), tmp_path / "model.onnx", (1, 3, 32, 128), dynamic=())
    onnx.save(onnxsim.simplify(onnx.load(path))[0], path)
    graph = load_source(path, charset=charset, preset="dtrb").graph(samples)
    check_graph(graph, None, "fp32")
    assert np.allclose(logits_of(graph), true_logits(), atol=1e-4)


def test_weights_in_constant_nodes_become_initializers(model, charset, samples):
    graph = onnx.load(model)
    for tensor in graph.graph.initializer:
        node = onnx.helper.make_node("Constant", [], [tensor.name], value=tensor)
        graph.graph.node.insert(0, node)
    del graph.graph.initializer[:]
    onnx.save(graph, model)
    cut = keeping(load_source(model, charset=charset, preset="easyocr"), ("a",)).graph(samples)
    assert (2, 12) in [value.shape for value in constants_of(cut).values()]


def test_probabilities_with_no_softmax_node_become_their_logs(charset, tmp_path, samples):
    path = save_onnx(Net("written out"), tmp_path / "model.onnx")
    graph = load_source(path, charset=charset, preset="easyocr").graph(samples)
    expected = torch.from_numpy(true_logits()).log_softmax(2)
    assert np.allclose(logits_of(graph), expected, atol=1e-4)


def test_a_fixed_width_reads_wide_lines_in_pieces_unless_it_stretches(charset, tmp_path, capsys):
    path = save_onnx(Net(), tmp_path / "model.onnx", dynamic=(0,))
    padded = load_source(path, charset=charset, preset="ppocr")
    assert (padded.spec.widths, padded.spec.too_wide) == ((128,), "pieces")
    assert (padded.native_spec.height, padded.native_spec.too_wide) == (32, "squeeze")
    assert load_source(path, charset=charset, preset="dtrb").spec.too_wide == "squeeze"
    assert "scaled down to fit" in capsys.readouterr().err


def test_a_classifier_that_cannot_be_cut_has_its_classes_picked(
    model, charset, samples, monkeypatch, capsys
):
    monkeypatch.setattr(cutting, "_cut_constant", lambda value, *_: value)
    cut = keeping(load_source(model, charset=charset, preset="easyocr"), ("a",))
    assert np.allclose(logits_of(cut.graph(samples)), true_logits()[..., :2], atol=1e-4)
    assert "every class is still computed" in capsys.readouterr().err


def test_cutting_keeps_a_last_blank_and_both_classes_of_a_repeat(model, charset, samples):
    charset.write_text("\n".join("abcdefgbij"))
    cut = keeping(load_source(model, charset=charset, preset="doctr"), ("b", "j"))
    assert cut.spec.classes == cut.native_spec.classes == ("b", "b", "j", "")
    assert logits_of(cut.graph(samples)).shape[2] == 4


@pytest.mark.parametrize("end", ["", "\n"])
def test_the_charset_in_the_metadata_gains_the_space(model, end):
    graph = onnx.load(model)
    onnx.helper.set_model_props(graph, {"character": "a\n\u3000\nc\n\u2028\ne\nf\ng\nh\ni" + end})
    onnx.save(graph, model)
    spec = load_source(model).spec
    assert spec.classes == ("", *"a\u3000c\u2028efghi ")
    assert spec.colour == "bgr"


def test_the_charset_beside_the_model_is_found(model):
    entries = "".join(f"  - {entry}\n" for entry in ("~", "'1'", "2", "y", "n", *"abcd"))
    model.with_name("inference.yml").write_text(f"PostProcess:\n  character_dict:\n{entries}")
    assert load_source(model).spec.charset == tuple("~12ynabcd ")


def test_a_wrong_class_count_gives_both_numbers(model, charset):
    charset.write_text("abcdefg")
    with pytest.raises(InputError, match=r"11 classes, but .*charset.txt has 7 entries"):
        load_source(model, charset=charset)
    with pytest.raises(InputError, match=r"11 classes .* --charset"):
        load_source(model)


def test_unknown_preprocessing_is_never_guessed(model, charset):
    with pytest.raises(InputError, match="--preset with one of ppocr, easyocr"):
        load_source(model, charset=charset)


def test_weights_in_files_must_lie_in_the_models_folder(model, charset, tmp_path):
    (inner := tmp_path / "inner").mkdir()
    path = inner / "model.onnx"
    onnx.save(onnx.load(model), path, save_as_external_data=True, location="w", size_threshold=0)
    expected = load_source(model, charset=charset, preset="dtrb").original(PIXELS)
    assert (load_source(path, charset=charset, preset="dtrb").original(PIXELS) == expected).all()

    shutil.move(inner / "w", outside := tmp_path / "w")
    with pytest.raises(InputError, match="cannot read"):
        load_source(path)
    (inner / "w").symlink_to(outside)
    for location in ("w", "../w", str(outside)):
        graph = onnx.load(path, load_external_data=False)
        for tensor in graph.graph.initializer:
            tensor.external_data[0].value = location
        path.write_bytes(graph.SerializeToString())
        with pytest.raises(InputError, match="outside its folder"):
            load_source(path)


@pytest.mark.parametrize("keep", [0, 1, 300, -9])
def test_a_truncated_file_is_refused(model, keep):
    model.write_bytes(model.read_bytes()[:keep])
    with pytest.raises(InputError, match=r"model\.onnx"):
        load_source(model)


def test_a_model_that_is_no_recogniser_is_refused(tmp_path, charset):
    detector = save_onnx(nn.Conv2d(3, 1, 3), tmp_path / "detector.onnx")
    with pytest.raises(InputError, match="a CTC recogniser gives"):
        load_source(detector, charset=charset)
    table = save_onnx(nn.Linear(4, 2), tmp_path / "table.onnx", (1, 4), ())
    with pytest.raises(InputError, match="float32 images"):
        load_source(table, charset=charset)


class StudentWithLastBlank(nn.Module):
    def __init__(self):
        super().__init__()
        self.student = load_checkpoint(checkpoint_path("builtin"))

    def forward(self, images):
        grey = images.mean(1, keepdim=True) * 0.3 * 255
        return self.student(grey.permute(0, 2, 3, 1)).roll(-1, 2).softmax(2)


@pytest.fixture
def reads(tmp_path):
    """A model that really reads, and its charset."""
    module = StudentWithLastBlank().eval()
    (charset := tmp_path / "all.txt").write_text("\n".join(module.student.spec.charset), "utf-8")
    return save_onnx(module, tmp_path / "reads.onnx"), charset


def test_labelled_lines_choose_the_preset(reads, samples, capsys):
    source = load_source(reads[0], charset=reads[1], lines=samples[:24])
    assert source.spec.classes[-1] == ""
    assert "on 24 labelled lines, by preset: doctr" in capsys.readouterr().err


def test_export_and_eval_take_a_spec_file(cli, reads, sample_folder, tmp_path):
    (spec := tmp_path / "spec.toml").write_text('blank = "last"\nstd = 0.3\npadding = "mean"')
    options = (reads[0], "--charset", reads[1], "--spec", spec, "--data", sample_folder, "--json")
    done = cli("export", *options, "--target", "onnx", "--keep-chars", "ascii", "--out", "bundle")
    assert done.code == 0, done.err
    assert done.json["baseline_f1"] > 60
    assert cli("eval", *options).json["f1"] == pytest.approx(done.json["baseline_f1"], abs=1)

    digits = ("--target", "onnx", "--keep-chars", "0123456789", "--out", "digits")
    assert cli("export", *options, *digits).code == 1
    assert not (tmp_path / "digits").exists()
    assert cli("eval", "builtin", "--preset", "ppocr", "--data", sample_folder).code == 2
