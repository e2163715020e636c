"""Opening whatever was named as MODEL."""

from edgeocr.builtin import checkpoint_path
from edgeocr.export.source import Source, TorchSource
from edgeocr.models.checkpoint import load_checkpoint


def load_source(model: str) -> Source:
    return TorchSource(load_checkpoint(checkpoint_path(model)))
