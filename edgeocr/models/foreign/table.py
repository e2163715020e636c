"""The layouts that a state dict may have."""

from edgeocr.models.foreign.clovaai import Clovaai
from edgeocr.models.foreign.crnn_pytorch import CrnnPytorch
from edgeocr.models.foreign.doctr import Doctr
from edgeocr.models.foreign.layout import Layout

LAYOUTS: tuple[type[Layout], ...] = (Clovaai, CrnnPytorch, Doctr)
