from pathlib import Path

import torch

from edgeocr.builtin import checkpoint_path
from edgeocr.models.checkpoint import load_checkpoint, save_checkpoint


def hostile_to_int8(layers, factor=2000, context=False):
    """The built-in model, reading as well as ever, with one huge channel ahead of these layers."""
    model = load_checkpoint(checkpoint_path("builtin"))
    with torch.no_grad():
        for index in layers:
            norm, following = model.features[index - 1][1], model.features[index][0]
            channel = norm.bias.argmax()
            norm.weight[channel] *= factor
            norm.bias[channel] *= factor
            following.weight[:, channel] /= factor
        if context:  # Its input also runs through every block, so there the channel is given up.
            model.features[4][1].bias[0] = factor
            for reader in (*(block[0] for block in model.context), model.classifier):
                reader.weight[:, 0] = 0
    save_checkpoint(model, Path("hostile.safetensors"))
    return "hostile.safetensors"
