import json

import pytest
import safetensors.torch
import torch

from edgeocr.errors import InputError
from edgeocr.models.backbones import EfficientNetB2
from edgeocr.models.checkpoint import (
    build_model,
    family_named,
    load_checkpoint,
    read_safetensors,
    save_checkpoint,
)
from edgeocr.models.limits import limit_inputs
from edgeocr.models.pretrained import load_pretrained
from edgeocr.models.transfer import deepened, with_charset

SMALL = {"student": {"hidden": 16}, "crnn": {"channels": [8] * 7}, "attention": {"scale": 0.1}}


def small(architecture):
    spec = family_named(architecture).default_spec(tuple("ab c"))
    return build_model(architecture, spec, SMALL[architecture]).eval()


def pixels(model):
    return torch.randint(0, 255, (2, 32, 64, model.spec.channels), dtype=torch.uint8)


@pytest.mark.parametrize("architecture", SMALL)
def test_a_checkpoint_brings_back_sizes_spec_and_weights(architecture, tmp_path):
    model = small(architecture)
    save_checkpoint(model, tmp_path / "m.safetensors")
    loaded = load_checkpoint(tmp_path / "m.safetensors")
    assert (loaded.spec, loaded.options) == (model.spec, model.options)
    batch = pixels(model)
    assert loaded(batch).shape == (2, model.steps(64), 5)
    assert torch.allclose(loaded(batch)[:, 0], model(batch)[:, 0], atol=0.01)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda tensors, header: tensors.pop("classifier.bias"), "do not fit.*classifier.bias"),
        (lambda tensors, header: tensors["classifier.bias"].fill_(torch.nan), "NaN"),
        (lambda tensors, header: header.update(format=2), "upgrade edgeocr"),
        (lambda tensors, header: header.update(architecture="other"), "unknown architecture"),
        (lambda tensors, header: header["spec"].update(blank=9), "damaged.*blank"),
    ],
)
def test_a_damaged_checkpoint_is_refused(tmp_path, damage, message):
    save_checkpoint(small("student"), tmp_path / "whole.safetensors")
    tensors, metadata = read_safetensors(tmp_path / "whole.safetensors")
    damage(tensors, header := json.loads(metadata["edgeocr"]))
    safetensors.torch.save_file(
        tensors, tmp_path / "m.safetensors", {"edgeocr": json.dumps(header)}
    )
    with pytest.raises(InputError, match=message):
        load_checkpoint(tmp_path / "m.safetensors")


@pytest.mark.parametrize("architecture", SMALL)
def test_characters_keep_their_weights_in_another_charset(architecture):
    model = small(architecture)
    moved, batch = with_charset(model, tuple("cxa")), pixels(model)
    assert torch.allclose(moved(batch)[:, 0, [0, 1, 3]], model(batch)[:, 0, [0, 4, 1]], atol=1e-6)


def test_a_deepened_student_starts_as_it_was_and_its_new_blocks_can_learn():
    model = deepened(small("student"), {"depth": "1"})
    deeper = deepened(model, {"depth": "3", "dilations": ["1", "2", "4", "8", "1", "16"]})
    assert (len(deeper.features), len(deeper.context)) == (8, 6)
    batch = pixels(model)
    logits = deeper(batch)
    assert torch.allclose(logits, model(batch), atol=1e-3)
    logits.square().sum().backward()
    assert all(weight.grad.any() for weight in deeper.parameters())


@pytest.mark.parametrize(
    ("architecture", "options", "message"),
    [
        ("crnn", {"depth": "1"}, "only options are a student's"),
        ("student", {"hidden": "32"}, "only options are a student's"),
        ("student", {"dilations": ["1", "2"]}, "must start with 1,2,4,8,1"),
        ("student", {"depth": "many"}, "bad option"),
    ],
)
def test_only_added_blocks_deepen_a_model(architecture, options, message):
    with pytest.raises(InputError, match=message):
        deepened(small(architecture), options)


def test_deepening_does_not_drop_the_ranges_learnt_for_int8():
    model = small("student")
    limit_inputs(model, {"classifier": 2.0})
    with pytest.raises(InputError, match="cannot be deepened"):
        deepened(model, {"depth": "1"})


def test_the_reference_architectures_have_their_published_sizes():
    crnn = build_model("crnn", family_named("crnn").default_spec(tuple("abc")), {})
    assert round(sum(weight.numel() for weight in crnn.parameters()) / 1e6, 1) == 6.6
    backbone = EfficientNetB2(3, 1.0).eval()
    assert sum(map(len, backbone.blocks)) == 23
    assert backbone(torch.zeros(1, 3, 32, 64)).shape == (1, 352, 4, 8)


def test_pretrained_five_by_five_kernels_are_cropped_to_their_centre(tmp_path):
    backbone, name = EfficientNetB2(3, 0.1), "blocks.2.0.conv_dw.weight"
    theirs = {key: value.clone() for key, value in backbone.state_dict().items()}
    theirs |= {name: torch.rand(len(theirs[name]), 1, 5, 5), "classifier.bias": torch.zeros(9)}
    safetensors.torch.save_file(theirs, tmp_path / "timm.safetensors")
    load_pretrained(backbone, str(tmp_path / "timm.safetensors"))
    assert torch.equal(backbone.state_dict()[name], theirs[name][..., 1:4, 1:4])
