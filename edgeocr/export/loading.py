"""Opening whatever was named as MODEL."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from edgeocr.builtin import checkpoint_path
from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.export.feeding import settle
from edgeocr.export.hints import given_hints
from edgeocr.export.imported import ImportedSource
from edgeocr.export.onnx_model import OnnxModel
from edgeocr.export.source import Source, TorchSource
from edgeocr.export.torch_module import recogniser_source
from edgeocr.models.checkpoint import architecture_of, load_checkpoint, read_safetensors
from edgeocr.models.foreign.state_dict import StateDict, read_pickled_weights
from edgeocr.models.unet import UNet
from edgeocr.text.spec import Spec

_PICKLES = (".pth", ".pt", ".bin", ".ckpt", ".pkl", ".tar")


def load_source(
    model: str | os.PathLike[str],
    *,
    charset: Path | None = None,
    preset: str | None = None,
    spec_file: Path | None = None,
    lines: Sequence[Line] = (),
) -> Source:
    """A checkpoint, `builtin`, an ONNX file or another project's state dict.

    The other arguments supply what an imported file leaves out. If they still leave a choice of
    preprocessing, a few of the labelled `lines` decide it.
    """
    path = checkpoint_path(model)
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a model' if path.is_dir() else 'no such file'}")
    hints = given_hints(charset, preset, spec_file)
    if path.suffix.lower() == ".onnx":
        graph = OnnxModel(path)
        return settle(graph, hints.over(graph.own_hints(hints)), lines)
    if path.suffix.lower() in _PICKLES:
        weights = read_pickled_weights(path)
    else:
        weights, metadata = read_safetensors(path)
        if "edgeocr" in metadata:
            if charset or preset or spec_file:
                raise InputError(f"{model} has its own Spec: drop --charset, --preset and --spec")
            return TorchSource(load_checkpoint(path))
    return settle(_StateDictModel(StateDict.identify(weights, path)), hints, lines)


def finds_regions(model: str | os.PathLike[str]) -> bool:
    """Whether it is a page model, which says how its data is to be read."""
    return architecture_of(checkpoint_path(model)) == UNet.architecture


class _StateDictModel:
    fixed_size = (None, None)

    def __init__(self, weights: StateDict) -> None:
        self._weights = weights
        self.path, self.channels = weights.path, weights.channels
        self.presets = weights.layout.presets

    def classes(self, feeding: Spec) -> int:
        return self._weights.classes

    def source(self, native: Spec, shipped: Spec, variant: Mapping[str, Any]) -> ImportedSource:
        return recogniser_source(self._weights.model(shipped, variant), native)
