"""All that a run needs to go on after it was killed, in one safetensors file."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec
import safetensors.torch
from torch import Tensor, nn
from torch.optim import Optimizer

from edgeocr.errors import InputError
from edgeocr.files import write_atomically
from edgeocr.formats import decode_versioned
from edgeocr.models.checkpoint import load_weights, read_safetensors

FORMAT = 1


class Position(msgspec.Struct):
    """How far a run has come."""

    format: int = FORMAT
    run: str = ""
    """A hash of the model's options and the data, which must not change when it resumes."""
    stage: int = 0
    epoch: int = 0
    step: int = 0
    progress_at_epoch_start: float = 0.0
    seconds: float = 0.0
    validations: int = 0
    best_score: float | None = None


def state_path(checkpoint: Path) -> Path:
    return checkpoint.with_name(checkpoint.name + ".resume")


def save_state(
    path: Path, position: Position, model: nn.Module, optimisers: Sequence[Optimizer]
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, values in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": tensor for name, tensor in values.items()}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {"position": msgspec.json.encode(position).decode()}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


class SavedState:
    def __init__(self, path: Path, run: str) -> None:
        self._path = path
        self._tensors, metadata = read_safetensors(path)
        self.position = decode_versioned(metadata.get("position", ""), Position, FORMAT, path)
        if self.position.run != run:
            raise InputError(
                f"{path} belongs to a run with another model, data, seed or optimiser. "
                "Repeat that run's command, or delete the file to start again."
            )

    def restore_model(self, model: nn.Module) -> None:
        load_weights(model, self._under("model/"), self._path)

    def restore_optimisers(self, optimisers: Sequence[Optimizer]) -> None:
        for number, optimiser in enumerate(optimisers):
            state: defaultdict[int, dict[str, Tensor]] = defaultdict(dict)
            for key, tensor in self._under(f"{number}/").items():
                index, name = key.split("/")
                state[int(index)][name] = tensor
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})

    def _under(self, prefix: str) -> dict[str, Tensor]:
        return {
            key.removeprefix(prefix): tensor
            for key, tensor in self._tensors.items()
            if key.startswith(prefix)
        }
