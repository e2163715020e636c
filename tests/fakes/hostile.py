from pathlib import Path

import torch

from edgeocr.builtin import checkpoint_path
from edgeocr.models.checkpoint import load_checkpoint, save_checkpoint


def hostile_to_int8(layers, factor=2000):
    """The built-in model, reading as well as ever, with one huge channel ahead of these layers."""
    model = load_checkpoint(checkpoint_path("builtin"))
    with torch.no_grad():
        for index in layers:
            norm, following = model.features[index - 1][1], model.features[index][0]
            channel = norm.bias.argmax()
            norm.weight[channel] *= factor
            norm.bias[channel] *= factor
            following.weight[:, channel] /= factor
    save_checkpoint(model, Path("hostile.safetensors"))
    return "hostile.safetensors"
