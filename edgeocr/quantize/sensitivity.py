"""How much each layer's rounding disturbs the output, by a signal far cheaper than F1."""

from collections.abc import Sequence

import msgspec
import numpy as np
from onnx import ModelProto

from edgeocr.progress import track
from edgeocr.quantize.backend import Backend
from edgeocr.quantize.graphs import open_in_memory
from edgeocr.runtimes.session import Array


class Sensitivity(msgspec.Struct, frozen=True):
    layer: str
    damage: float
    """Mean KL divergence of the output from float32's, with only this layer lowered."""
    saving: float


def rank_layers(backend: Backend, model: ModelProto, batches: Sequence[Array]) -> list[Sensitivity]:
    """The layers, from the most damage for the time it saves to the least.

    `model` gives `logits`, and has the layers of the back end's own graph.
    """
    exact = _log_probabilities(model, batches)
    weights = np.exp(exact)
    ranking = []
    for layer in track(backend.layers, "Ranking layers", len(backend.layers)):
        rounded = _log_probabilities(backend.imitate(model, layer.name), batches)
        damage = float((weights * (exact - rounded)).sum(1).mean())
        damage = max(damage, 0.0) if np.isfinite(damage) else float(np.finfo(np.float32).max)
        ranking.append(Sensitivity(layer.name, damage, max(layer.saving, 1.0)))
    return sorted(ranking, key=lambda each: -each.damage / each.saving)


def _log_probabilities(model: ModelProto, batches: Sequence[Array]) -> Array:
    session = open_in_memory(model)
    outputs = (session(batch)["logits"] for batch in batches)
    logits = np.concatenate([output.reshape(-1, output.shape[-1]) for output in outputs])
    with np.errstate(invalid="ignore"):
        logits -= logits.max(1, keepdims=True)
    return np.asarray(logits - np.log(np.exp(logits).sum(1, keepdims=True)))
