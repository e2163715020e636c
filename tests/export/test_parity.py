import pytest
import torch

from edgeocr.errors import GateError, InputError
from edgeocr.export import parity
from edgeocr.export.source import TorchSource
from edgeocr.models.student import Student, StudentOptions
from edgeocr.quantize.graphs import copy_of
from edgeocr.text.spec import Spec


def source_of(kind):
    torch.manual_seed(0)
    return TorchSource(kind(Spec(charset=tuple("ab")), StudentOptions(hidden=16)).eval())


class FreezesItsWidth(Student):
    def logits(self, images):
        return super().logits(images)[:, : int(images.shape[3]) // 4]


class FreezesItsBatch(Student):
    def logits(self, images):
        return torch.cat([super(FreezesItsBatch, self).logits(each[None]) for each in images])


class IgnoresItsInput(Student):
    def logits(self, images):
        return super().logits(images * 0)


@pytest.mark.parametrize("kind", [FreezesItsWidth, FreezesItsBatch])
def test_what_tracing_froze_is_found(kind, samples):
    with pytest.raises(GateError, match="at batch"):
        source_of(kind).graph(samples)


def test_a_model_that_ignores_its_input_is_refused(samples):
    with pytest.raises(InputError, match="same output for every image"):
        source_of(IgnoresItsInput).graph(samples)


def test_the_exported_graph_is_kept_when_simplifying_breaks_it(samples, monkeypatch, capsys):
    def fixing_the_width(graph, **options):
        broken = copy_of(graph)
        broken.graph.input[0].type.tensor_type.shape.dim[2].dim_value = 64
        return broken, True

    monkeypatch.setattr(parity.onnxsim, "simplify", fixing_the_width)
    graph = source_of(Student).graph(samples)
    assert graph.graph.input[0].type.tensor_type.shape.dim[2].dim_param == "width"
    assert "simplifying broke it" in capsys.readouterr().err
