import torch

from edgeocr.builtin import checkpoint_path
from edgeocr.calibration.selection import batches_of
from edgeocr.export.source import TorchSource
from edgeocr.models.checkpoint import load_checkpoint, save_checkpoint
from edgeocr.models.limits import input_limits
from edgeocr.quantize.survey import survey
from edgeocr.training.shrink.quantising import RoundingModel


def test_the_checkpoint_keeps_the_rounded_weights_and_calibration_finds_its_ranges(
    samples, tmp_path
):
    original = load_checkpoint(checkpoint_path("builtin"))
    batches = batches_of(samples[:6], original.spec)
    rounding = RoundingModel(original, batches)
    pixels = torch.from_numpy(batches[0])
    assert not torch.equal(rounding.model(pixels), original(pixels))

    save_checkpoint(rounding.plain(), tmp_path / "plain.safetensors")
    plain = load_checkpoint(tmp_path / "plain.safetensors")
    channel = plain.context[0][0].weight[0].detach()
    steps = channel / channel.abs().max() * 63
    assert (steps - steps.round()).abs().max() < 0.05

    limits = input_limits(plain)
    assert len(limits) == sum(isinstance(each, torch.nn.Conv2d) for each in plain.modules())
    graph = TorchSource(plain).graph(samples)
    ranges = survey(graph, batches_of(samples[6:40], plain.spec)).ranges
    tops = [ranges[node.input[0]][1] for node in graph.graph.node if node.op_type == "Conv"]
    assert all(top <= limit + 1e-4 for top, limit in zip(tops, limits.values(), strict=True))
    assert any(top >= limit - 1e-4 for top, limit in zip(tops, limits.values(), strict=True))
