"""A picture of where hierarchical attention looks."""

import cv2
import numpy as np
import torch
from PIL import Image, ImageDraw

from edgeocr.data.images import ImageSource
from edgeocr.errors import InputError
from edgeocr.models.attention import AttentionRecogniser
from edgeocr.text.pieces import cut
from edgeocr.text.preprocess import load_line, stack

_ZOOM = 2
_CAPTION_WIDTH = 48


def has_heat_maps(model: object) -> bool:
    return isinstance(model, AttentionRecogniser) and model.alignment is not None


def heat_map_sheet(model: object, image: ImageSource, most: int = 1000) -> Image.Image:
    """The line once for each character read, with that character's heat map on it."""
    if not isinstance(model, AttentionRecogniser) or model.alignment is None:
        raise InputError("only a checkpoint with hierarchical attention has heat maps")
    spec = model.spec
    line = cut(load_line(image, spec), spec)[0]
    pixels = torch.from_numpy(stack([line], spec.bucket(line.shape[1]), spec))
    with torch.inference_mode():
        features = model.features(model.normalise(pixels))
        heat_maps, _ = model.alignment(features, model.steps(pixels.shape[2]))
        ids = [*model(pixels)[0].argmax(1).tolist(), spec.blank]
    size = (pixels.shape[2] * _ZOOM, spec.height * _ZOOM)
    picture = cv2.resize(pixels[0].float().mean(2).numpy(), size)[..., None]
    shown = min(ids.index(spec.blank) + 1, heat_maps.shape[1], most)
    sheet = Image.new("RGB", (size[0] + _CAPTION_WIDTH, size[1] * shown), "white")
    for step in range(shown):
        heat = cv2.resize(heat_maps[0, step].numpy(), size)[..., None]
        tinted = picture + (np.array([255, 40, 0]) - picture) * 0.7 * heat / heat.max()
        sheet.paste(Image.fromarray(tinted.astype(np.uint8)), (_CAPTION_WIDTH, step * size[1]))
        caption = spec.classes[ids[step]] or "end"
        middle = (_CAPTION_WIDTH / 2, (step + 0.5) * size[1])
        ImageDraw.Draw(sheet).text(middle, caption, "black", anchor="mm", font_size=22)
    return sheet
