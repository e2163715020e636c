import pytest
import safetensors.torch
import torch

from edgeocr.errors import InputError
from edgeocr.models.checkpoint import (
    build_model,
    family_named,
    load_checkpoint,
    read_safetensors,
    save_checkpoint,
)
from edgeocr.models.transfer import with_charset
from edgeocr.training.shrink.pruning import pruned

CRNN = {"channels": (32, 64, 64, 64, 96, 96, 96), "hidden": 16}
MODELS = [
    ("crnn", CRNN),
    ("crnn", CRNN | {"cell": "gru", "batch_norm": False}),
    ("student", {}),
    ("student", {"depth": 2}),
    ("attention", {"scale": 0.25, "hidden": 16, "blocks": 1}),
    ("attention", {"scale": 0.125, "hidden": 16, "backbone": "resnet34", "attention": "additive"}),
    ("crnn-pytorch", CRNN),
    ("clovaai", {"channels": 128, "hidden": 16}),
    ("clovaai", {"channels": 64, "hidden": None, "backbone": "resnet"}),
    ("doctr", {"backbone": "mobilenet-small", "hidden": 16}),
]
PIXELS = torch.randint(256, (2, 32, 96, 3), dtype=torch.uint8, generator=torch.manual_seed(0))


def make(architecture, options):
    torch.manual_seed(0)
    spec = family_named(architecture).default_spec(tuple("abc"))
    return build_model(architecture, spec, options).eval()


def outputs(model):
    with torch.no_grad():
        return model(PIXELS[..., : model.spec.channels])


def convolutions(model):
    return {n: each for n, each in model.named_modules() if isinstance(each, torch.nn.Conv2d)}


@pytest.mark.parametrize(("architecture", "options"), MODELS)
def test_a_pruned_model_is_an_ordinary_checkpoint_in_blocks_of_16(architecture, options, tmp_path):
    whole = make(architecture, options)
    narrow = pruned(whole, 0.5)
    before, after = convolutions(whole), convolutions(narrow)
    cut = [name for name in before if after[name].out_channels != before[name].out_channels]
    assert cut
    assert all(after[name].out_channels % 16 == 0 for name in cut)
    weights = [sum(each.weight.numel() for each in layers.values()) for layers in (before, after)]
    assert weights[1] < 0.65 * weights[0]
    assert outputs(narrow).shape == outputs(whole).shape

    save_checkpoint(narrow, tmp_path / "narrow.safetensors")
    loaded = load_checkpoint(tmp_path / "narrow.safetensors")
    torch.testing.assert_close(outputs(loaded)[:, 0], outputs(narrow)[:, 0], atol=0.01, rtol=0)
    assert outputs(with_charset(loaded, tuple("abcde"))).shape[2] == 6


def test_channels_that_do_nothing_go_first_so_the_output_is_kept():
    whole = make("crnn", CRNN)
    with torch.no_grad():
        for block in whole.features:
            if isinstance(block, torch.nn.Sequential):
                idle = torch.randperm(len(block[0].weight))[: len(block[0].weight) // 2]
                block[0].weight[idle] = block[1].weight[idle] = 0
    torch.testing.assert_close(outputs(pruned(whole, 0.5)), outputs(whole))


def test_widths_that_do_not_fit_together_are_refused(tmp_path):
    path = tmp_path / "narrow.safetensors"
    save_checkpoint(pruned(make("crnn", CRNN), 0.5), path)
    tensors, metadata = read_safetensors(path)
    for wrong, reason in (("[null,32]", "do not fit together"), ("[null,9999]", "cannot have")):
        altered = metadata["edgeocr"].replace("[null,16]", wrong)
        path.write_bytes(safetensors.torch.save(tensors, {"edgeocr": altered}))
        with pytest.raises(InputError, match=reason):
            load_checkpoint(path)
