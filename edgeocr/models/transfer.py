"""Moving what a model has learnt onto another charset, or into a deeper model."""

from collections.abc import Mapping
from typing import Any

import msgspec
import torch

from edgeocr.errors import InputError
from edgeocr.models.checkpoint import build_model
from edgeocr.models.limits import input_limits, limit_inputs
from edgeocr.models.recogniser import Recogniser
from edgeocr.models.student import Student
from edgeocr.models.widths import narrow, narrowed_widths

# At zero, the ReLU after it would pass no gradient.
_NEW_BLOCK_SCALE = 0.01


def with_charset(model: Recogniser, charset: tuple[str, ...]) -> Recogniser:
    """A copy in which the characters of both charsets keep what they learnt."""
    blank = 0 if model.spec.blank == 0 else len(charset)
    spec = msgspec.structs.replace(model.spec, charset=charset, blank=blank)
    moved = type(model)(spec, model.options)
    narrow(moved, narrowed_widths(model))
    limit_inputs(moved, input_limits(model))
    old_index = {text: index for index, text in enumerate(model.spec.classes)}
    new_rows = [index for index, text in enumerate(spec.classes) if text in old_index]
    old_rows = [old_index[spec.classes[index]] for index in new_rows]
    weights = moved.state_dict()
    with torch.no_grad():
        for name, old in model.state_dict().items():
            if name.split(".")[-2] in model.class_layers:
                # Some layers give several steps at once: blocks of one row for each class.
                rows = weights[name].unflatten(0, (-1, len(spec.classes)))
                learnt = old.unflatten(0, (-1, len(model.spec.classes)))
                # A new class starts as an average one, which is never the likeliest.
                rows[:] = learnt.mean(1, keepdim=True)
                rows[:, new_rows] = learnt[:, old_rows]
            else:
                weights[name].copy_(old)
    return moved.train(model.training)


def deepened(model: Recogniser, options: Mapping[str, Any]) -> Recogniser:
    """A copy of a student with more residual blocks, which add next to nothing until trained."""
    if not isinstance(model, Student) or not options.keys() <= {"depth", "dilations"}:
        raise InputError("with --from, the only options are a student's depth and dilations")
    if narrowed_widths(model) or input_limits(model):
        raise InputError("a student that was pruned or fine-tuned for INT8 cannot be deepened")
    old = model.options
    deeper = build_model(model.architecture, model.spec, msgspec.to_builtins(old) | dict(options))
    assert isinstance(deeper, Student)
    new = deeper.options
    if new.depth < old.depth or new.dilations[: len(old.dilations)] != old.dilations:
        raise InputError(
            f"blocks can only be added: depth must be at least {old.depth}, "
            f"and dilations must start with {','.join(map(str, old.dilations))}"
        )
    ours, theirs = list(deeper.features.children()), list(model.features.children())
    # The last two blocks of `features` come after the ones that `depth` adds.
    for layers, learnt in (
        (ours[:-2], theirs[:-2]),
        (ours[-2:], theirs[-2:]),
        (list(deeper.context), list(model.context)),
    ):
        for layer, before in zip(layers, learnt, strict=False):
            layer.load_state_dict(before.state_dict())
        for layer in layers[len(learnt) :]:
            torch.nn.init.constant_(layer.get_parameter("1.weight"), _NEW_BLOCK_SCALE)
    deeper.classifier.load_state_dict(model.classifier.state_dict())
    return deeper.train(model.training)
