"""Checkpoints: one safetensors file, with the architecture and Spec in its metadata."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from edgeocr.errors import InputError
from edgeocr.files import write_atomically
from edgeocr.formats import decode_versioned
from edgeocr.models.attention import AttentionRecogniser
from edgeocr.models.crnn import CRNN
from edgeocr.models.foreign.table import LAYOUTS
from edgeocr.models.limits import input_limits, limit_inputs
from edgeocr.models.recogniser import Recogniser
from edgeocr.models.student import Student
from edgeocr.models.unet import UNet
from edgeocr.models.widths import Widths, narrow, narrowed_widths
from edgeocr.text.spec import Spec

FORMAT = 1
_FAMILIES: tuple[type[Recogniser], ...] = (CRNN, Student, AttentionRecogniser, UNet, *LAYOUTS)
ARCHITECTURES = {family.architecture: family for family in _FAMILIES}


class _Header(msgspec.Struct):
    format: int
    architecture: str
    options: dict[str, Any]
    spec: Spec
    widths: Widths = {}
    """Of the layers that pruning narrowed."""
    input_limits: dict[str, Annotated[float, msgspec.Meta(gt=0)]] = {}
    """Of the layers that were fine-tuned for INT8."""


def family_named(architecture: str) -> type[Recogniser]:
    if architecture not in ARCHITECTURES:
        raise InputError(
            f"unknown architecture {architecture!r}; choose from {', '.join(ARCHITECTURES)}"
        )
    return ARCHITECTURES[architecture]


def build_model(architecture: str, spec: Spec, options: Mapping[str, Any]) -> Recogniser:
    family = family_named(architecture)
    try:
        return family(spec, msgspec.convert(options, family.options_type, strict=False))
    except msgspec.ValidationError as error:
        known = ", ".join(family.options_type.__struct_fields__)
        raise InputError(f"bad option for {architecture} ({known}): {error}") from error


def save_checkpoint(model: Recogniser, path: Path) -> None:
    header = _Header(
        FORMAT,
        model.architecture,
        msgspec.to_builtins(model.options),
        model.spec,
        narrowed_widths(model),
        input_limits(model),
    )
    tensors = {name: _compact(tensor) for name, tensor in model.state_dict().items()}
    metadata = {"edgeocr": msgspec.json.encode(header).decode()}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def weights_sha256(model: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in model.state_dict().values():
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()


def _compact(tensor: Tensor) -> Tensor:
    # Vectors cost next to nothing, and batch norm's variances can leave float16's range.
    return (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()


def read_safetensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and the metadata."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safetensors.safe_open(path, "pt") as file:
            return {
                name: file.get_tensor(name) for name in file.offset_keys()
            }, file.metadata() or {}
    except (safetensors.SafetensorError, OSError) as error:
        raise InputError(f"{path} is not a readable safetensors file: {error}") from error


def architecture_of(path: Path) -> str | None:
    """None for any file that is not a checkpoint. Loading it says what is wrong."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = (file.metadata() or {}).get("edgeocr", "")
        return msgspec.json.decode(header, type=_Header).architecture
    except (safetensors.SafetensorError, OSError, msgspec.DecodeError):
        return None


def load_checkpoint(path: Path) -> Recogniser:
    """The model in float32, ready to read."""
    tensors, metadata = read_safetensors(path)
    if "edgeocr" not in metadata:
        raise InputError(f"{path} is not an edgeocr checkpoint: it does not name its architecture")
    header = decode_versioned(metadata["edgeocr"], _Header, FORMAT, path)
    model = build_model(header.architecture, header.spec, header.options)
    try:
        narrow(model, header.widths)
        limit_inputs(model, header.input_limits)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    load_weights(model, tensors, path)
    return model.eval()


def load_weights(model: torch.nn.Module, tensors: Mapping[str, Tensor], path: Path) -> None:
    """Fill the model, refusing a missing, extra, misshapen or non-finite tensor."""
    for name, tensor in tensors.items():
        if not tensor.isfinite().all():
            raise InputError(f"{path}: {name} holds NaN or infinity")
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        reason = " ".join(str(error).split())[:400]
        raise InputError(f"{path}: the weights do not fit the architecture. {reason}") from error
