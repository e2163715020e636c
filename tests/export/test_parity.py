import random
from pathlib import Path

import pytest
import torch

from edgeocr.data.samples import draw_line
from edgeocr.errors import GateError, InputError
from edgeocr.export import parity
from edgeocr.export.pipeline import Export, export
from edgeocr.export.source import TorchSource
from edgeocr.export.tracing import trace
from edgeocr.models.checkpoint import load_checkpoint
from edgeocr.models.student import Student, StudentOptions
from edgeocr.quantize.graphs import copy_of, open_in_memory
from edgeocr.text.metrics import score
from edgeocr.text.preprocess import load_line, stack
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


def test_it_checks_the_extremes_and_an_odd_width_and_never_the_traced_shape(samples):
    shapes = []

    class NotesShapes(Student):
        def logits(self, images):
            shapes.append((int(images.shape[0]), int(images.shape[3]), torch.jit.is_tracing()))
            return super().logits(images)

    (source := source_of(NotesShapes)).graph(samples)
    [traced] = {shape for shape in shapes if shape[2]}
    batches, widths, _ = map(set, zip(*(s for s in shapes if s[:2] != traced[:2]), strict=True))
    narrowest, odd, widest = sorted(widths)
    assert batches == {1, 2, 7} and traced[0] not in batches and traced[1] not in widths
    assert (narrowest, odd % 2, widest) == (source.spec.widths[0], 1, source.spec.widths[-1])


def test_a_graph_that_disagrees_leaves_nothing(samples, tmp_path):
    source = source_of(FreezesItsBatch)
    with pytest.raises(GateError, match="at batch"):
        export(Export(source=source, target="onnx", data=samples, out=tmp_path / "out"))
    assert not [*tmp_path.iterdir()]


def test_a_decoder_traced_on_a_blank_reads_a_line_of_the_greatest_width(samples):
    model = load_checkpoint(Path(__file__).parents[2] / "checkpoints/attention.safetensors")
    spec, text = model.spec, " ".join(line.text for line in samples[:6])
    while (line := load_line(draw_line(text, random.Random(0)), spec)).shape[1] > spec.widths[-1]:
        text = text[:-1].strip()
    assert line.shape[1] > 0.9 * spec.widths[-1]
    logits = open_in_memory(trace(model))(stack([line], spec.widths[-1], spec))["logits"]
    ids = logits[0].argmax(1).tolist()
    reading = "".join(spec.classes[each] for each in ids[: ids.index(spec.blank)])
    assert score([reading], [text], ignore_case=True).cer < 3
