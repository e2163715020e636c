"""Moving a trained model onto another charset."""

import msgspec
import torch

from edgeocr.models.limits import input_limits, limit_inputs
from edgeocr.models.recogniser import Recogniser
from edgeocr.models.widths import narrow, narrowed_widths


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
