import pytest
import safetensors.torch
import torch
from torch import nn
from torch.nn import functional

from edgeocr.errors import InputError
from edgeocr.export.loading import load_source
from edgeocr.export.tensorrt_rules import check_graph
from edgeocr.models.checkpoint import build_model, load_checkpoint, save_checkpoint
from edgeocr.models.foreign.state_dict import read_pickled_weights
from edgeocr.models.transfer import with_charset
from edgeocr.text.spec import Spec

PIXELS = torch.randint(256, (2, 32, 103, 3), generator=torch.Generator().manual_seed(0)).byte()
VARIANTS = [
    ("clovaai", "dtrb", {"backbone": "vgg", "channels": 32, "hidden": 8}),
    ("clovaai", "dtrb", {"backbone": "resnet", "channels": 16, "hidden": None}),
    ("crnn-pytorch", "crnn-pytorch-leaky", {"channels": [8] * 7, "hidden": 8, "leaky": True}),
    ("doctr", None, {"backbone": "mobilenet-small", "hidden": 8}),
]


def network(architecture, options):
    torch.manual_seed(0)
    classes = 126 if architecture == "doctr" else 36
    spec = Spec(charset=tuple(map(chr, range(100, 100 + classes))), colour="rgb")
    model = build_model(architecture, spec, options)
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
    model(PIXELS)  # Real statistics, or the image fades away on its way through.
    return model.eval()


def their_weights(model, prefix="module."):
    return {prefix + model.their_key(key): value for key, value in model.state_dict().items()}


@pytest.fixture
def weights():
    return their_weights(network("clovaai", VARIANTS[0][2]))


@pytest.fixture
def load(tmp_path):
    def load(content, preset="dtrb", **saving):
        torch.save(content, path := tmp_path / "model.pth", **saving)
        return load_source(path, preset=preset)

    return load


@pytest.mark.parametrize(("architecture", "preset", "options"), VARIANTS)
def test_a_layout_imports_exports_and_saves(architecture, preset, options, load, tmp_path, samples):
    original = network(architecture, options)
    source = load(their_weights(original), preset)
    model = source.model
    assert model.options == original.options
    images = model.normalise(PIXELS)
    assert torch.equal(model.logits(images), original.logits(images))
    assert model(PIXELS).shape[1] == model.steps(PIXELS.shape[2])
    check_graph(source.graph(samples), None, "fp32")

    save_checkpoint(model, tmp_path / "ours.safetensors")
    saved = load_checkpoint(tmp_path / "ours.safetensors")
    assert (saved.spec, saved.options) == (model.spec, model.options)
    kept = with_charset(model, ("a",))
    rows = [model.spec.classes.index(text) for text in kept.spec.classes]
    assert torch.allclose(kept(PIXELS), model(PIXELS)[..., rows], atol=1e-5)


def test_crnn_pytorch_computes_what_its_keys_describe(load):
    weights = their_weights(network("crnn-pytorch", {"channels": [8] * 7, "hidden": 8}), "")
    weights = {key: value for key, value in weights.items() if "num_batches" not in key}
    model = load(weights, "crnn-pytorch", _use_new_zipfile_serialization=False).model

    def part(prefix):
        return {key[len(prefix) :]: value for key, value in weights.items() if prefix in key}

    maps = model.normalise(PIXELS)
    for index in range(7):
        maps = functional.conv2d(maps, **part(f"cnn.conv{index}."), padding=int(index < 6))
        if index in (2, 4, 6):
            maps = functional.batch_norm(maps, **part(f"cnn.batchnorm{index}."))
        maps = maps.relu()
        if index in (0, 1, 3, 5):
            maps = functional.max_pool2d(maps, 2, *([] if index < 2 else [(2, 1), (0, 1)]))
    columns = maps[:, :, 0].permute(2, 0, 1)
    for index in range(2):
        (lstm := nn.LSTM(8, 8, bidirectional=True)).load_state_dict(part(f"rnn.{index}.rnn."))
        columns = functional.linear(lstm(columns)[0], **part(f"rnn.{index}.embedding."))
    assert torch.allclose(model(PIXELS), columns.transpose(0, 1), atol=1e-5)


def test_weights_are_found_in_a_training_checkpoint_or_safetensors(weights, load, tmp_path):
    expected = load(weights).sha256()
    assert load({"epoch": 3, "state_dict": weights}).sha256() == expected
    safetensors.torch.save_file(weights, tmp_path / "model.safetensors")
    assert load_source(tmp_path / "model.safetensors", preset="dtrb").sha256() == expected


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("Prediction.bias", None, "missing: Prediction.bias"),
        ("Prediction.weight", None, "lacks 'Prediction.weight'"),
        ("Prediction.scale", torch.ones(1), "extra: Prediction.scale"),
        ("Prediction.bias", torch.ones(3), "wrong shape: Prediction.bias"),
        ("Prediction.weight", torch.tensor(1.0), "shapes are not"),
        ("Prediction.bias", torch.full([37], torch.nan), "NaN"),
        ("Prediction.bias", 3, "not a state dict"),
        ("Transformation.GridGenerator.P_hat", torch.ones(1), "TPS"),
        ("Prediction.attention_cell.i2h.weight", torch.ones(1), "attention head"),
        ("FeatureExtraction.ConvNet.3.wgf_u.weight", torch.ones(1), "RCNN"),
    ],
)
def test_weights_that_do_not_fit_are_refused(weights, load, key, value, message):
    weights[f"module.{key}"] = value
    with pytest.raises(InputError, match=message):
        load({key: value for key, value in weights.items() if value is not None})


def test_an_unknown_layout_names_the_ways_in(load):
    with pytest.raises(InputError, match=r"backbone\.weight.*ONNX"):
        load({"backbone.weight": torch.ones(1)})


def test_keys_alone_do_not_decide_the_preprocessing(weights, load):
    with pytest.raises(InputError, match="one of dtrb, dtrb-pad"):
        load(weights, preset=None)


@pytest.mark.parametrize("as_zip", [True, False])
def test_a_pickle_never_runs_code(load, tmp_path, as_zip):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    with pytest.raises(InputError, match=r"torch\.save\(model\.state_dict"):
        load({"state_dict": Touches()}, _use_new_zipfile_serialization=as_zip)
    assert not (tmp_path / "touched").exists()


def test_a_file_from_before_torch_1_6_keeps_its_views_and_types_and_must_be_whole(tmp_path):
    shared = torch.arange(24.0).view(4, 6)
    tensors = nn.BatchNorm2d(2).state_dict() | {
        "corner": shared[1:, 2:].T,
        "half": shared.half(),
        "parameter": nn.Parameter(shared),
        "empty": torch.ones(0, 3),
    }
    path = tmp_path / "old.pth"
    torch.save({"epoch": 3, "model": tensors}, path, _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_pickled_weights(path), dict(tensors), rtol=0, atol=0)
    whole = path.read_bytes()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged"):
            read_pickled_weights(path)
