"""Starting a backbone from timm's ImageNet weights."""

from pathlib import Path

from torch import Tensor, nn

from edgeocr.errors import InputError, UnavailableError, needs_extra
from edgeocr.models.checkpoint import load_weights, read_safetensors


def load_pretrained(backbone: nn.Module, source: str) -> None:
    """`source` is a safetensors file, or a model on huggingface.co: `timm/resnet34.a1_in1k`."""
    path = Path(source)
    tensors, _ = read_safetensors(path if path.suffix == ".safetensors" else _download(source))
    ours = backbone.state_dict()
    fitted = {name: _fitted(tensors[name], ours[name]) for name in ours if name in tensors}
    load_weights(backbone, fitted, path)


def _fitted(theirs: Tensor, ours: Tensor) -> Tensor:
    """Crop a 5x5 kernel to 3x3, and sum a colour kernel for grey."""
    if theirs.ndim == 4 and (theirs.shape[1], ours.shape[1]) == (3, 1):
        theirs = theirs.sum(1, keepdim=True)
    if theirs.ndim != 4 or (margin := (theirs.shape[-1] - ours.shape[-1]) // 2) <= 0:
        return theirs
    return theirs[..., margin:-margin, margin:-margin]


def _download(name: str) -> Path:
    with needs_extra("train"):
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import HFValidationError

    try:
        return Path(hf_hub_download(name, "model.safetensors"))
    except HFValidationError as error:
        raise InputError(f"{name} is neither a .safetensors file nor a model's name") from error
    except OSError as error:
        raise UnavailableError(f"cannot fetch {name} from huggingface.co: {error}") from error
