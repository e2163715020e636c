import numpy as np
import pytest
import torch
from torch import nn

from edgeocr.errors import InputError
from edgeocr.export.tensorrt_rules import check_graph
from edgeocr.export.torch_module import module_source
from edgeocr.quantize.graphs import open_in_memory
from edgeocr.text.spec import Spec
from tests.fakes.foreign import CHARSET, Net

SPEC = Spec(charset=CHARSET, colour="rgb", mean=(0.5,) * 3, std=(0.5,) * 3)


class PoolsAdaptively(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 8, 4, 4)
        self.pool = nn.AdaptiveAvgPool2d((None, 1))
        self.dropout = nn.Dropout()
        self.linear = nn.Linear(8, 11)

    def forward(self, images, text, is_train=True):
        columns = self.pool(self.conv(images).permute(0, 3, 1, 2)).squeeze(3)
        return self.linear(self.dropout(columns))


class GivesADict(Net):
    def forward(self, images):
        return {"logits": super().forward(images)}


def assert_same_logits(graph, reference):
    session = open_in_memory(graph)
    for lines, width in ((1, 48), (2, 203), (7, 640)):
        pixels = np.random.default_rng(0).integers(256, size=(lines, 32, width, 3), dtype=np.uint8)
        with torch.no_grad():
            expected = reference(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 127.5 - 1)
        assert np.abs(session(pixels)["logits"] - expected.numpy()).max() < 1e-4


def test_adaptive_pooling_and_an_unused_argument_need_no_edit(samples):
    module = PoolsAdaptively()
    graph = module_source(nn.DataParallel(module), SPEC).graph(samples)
    assert module.training
    assert_same_logits(graph, lambda images: module.eval()(images, None))


def test_probabilities_in_a_dict_with_steps_first(samples):
    graph = module_source(GivesADict("softmax", steps_first=True), SPEC).graph(samples)
    check_graph(graph, None, "fp32")
    assert_same_logits(graph, Net())


def test_a_wrong_class_count_gives_both_numbers(samples):
    with pytest.raises(InputError, match=r"14 classes, but its charset has 10"):
        module_source(Net(classes=14), SPEC).graph(samples)


def test_a_spec_that_does_not_suit_the_module_is_refused():
    with pytest.raises(InputError, match="does not run"):
        module_source(Net(), Spec(charset=CHARSET))
    with pytest.raises(InputError, match="same colour"):
        module_source(Net(), SPEC, Spec(charset=CHARSET))
