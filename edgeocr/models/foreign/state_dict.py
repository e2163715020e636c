"""Another project's weights: reading them without running code, and filling a layout."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from edgeocr.errors import InputError, listed
from edgeocr.models.checkpoint import build_model, load_weights
from edgeocr.models.foreign import old_torch_file
from edgeocr.models.foreign.layout import Layout, Weights
from edgeocr.models.foreign.table import LAYOUTS
from edgeocr.models.recogniser import Recogniser
from edgeocr.text.spec import Spec

# Added by DataParallel and by torch.compile.
_WRAPPERS = re.compile(r"^(module\.|_orig_mod\.)+")
_NESTED_UNDER = ("state_dict", "model_state_dict", "model")
# Batch norm's counter: it plays no part in reading, and files from before torch 0.4.1 lack it.
_COUNTER = ".num_batches_tracked"


def _load_without_code(path: Path) -> Any:
    with path.open("rb") as file:
        is_old = file.read(len(old_torch_file.MAGIC)) == old_torch_file.MAGIC
    if is_old:
        return old_torch_file.load(path.read_bytes())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return torch.load(path, "cpu", weights_only=True)


def read_pickled_weights(path: Path) -> Weights:
    try:
        content = _load_without_code(path)
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise InputError(
            f"{path} does not load as weights alone: it is damaged, or it holds Python objects, "
            "and loading those could run any code. If you trust it, open it in the project that "
            "wrote it and save only the weights: torch.save(model.state_dict(), 'weights.pth')"
        ) from error
    if isinstance(content, dict):
        content = next((content[key] for key in _NESTED_UNDER if key in content), content)
    if not isinstance(content, dict) or not all(
        isinstance(key, str) and isinstance(value, Tensor) and value.layout == torch.strided
        for key, value in content.items()
    ):
        raise InputError(f"{path} is not a state dict, which maps names to tensors")
    return content


@dataclass(frozen=True)
class StateDict:
    path: Path
    weights: Weights
    layout: type[Layout]
    options: dict[str, Any]
    channels: int
    classes: int

    @classmethod
    def identify(cls, tensors: Weights, path: Path) -> "StateDict":
        weights = {_WRAPPERS.sub("", key): value for key, value in tensors.items()}
        if len(weights) < len(tensors):
            raise InputError(f"{path} holds some weights twice, with and without `module.`")
        layouts = (each for each in LAYOUTS if any(key.startswith(each.marker) for key in weights))
        if (layout := next(layouts, None)) is None:
            raise InputError(
                f"{path} is not an edgeocr checkpoint, and its keys ({listed(weights)}) are not "
                f"those of {'; '.join(each.title for each in LAYOUTS)}. Export the model to ONNX, "
                "or give the torch module to edgeocr.export.torch_module.module_source."
            )
        try:
            options = layout.options_of(weights)
            classes = len(weights[layout.their_key("classifier.weight")])
            channels = weights[layout.first_kernel(options)].shape[1]
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except KeyError as error:
            raise InputError(f"{path} is from {layout.title}, but lacks {error}") from error
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(f"{path}: its shapes are not those of {layout.title}") from error
        return cls(path, weights, layout, options, channels, classes)

    def model(self, spec: Spec, variant: Mapping[str, Any]) -> Recogniser:
        """The filled network. `variant` holds options that leave no trace in the weights."""
        options = self.options | dict(variant)
        with torch.device("meta"):  # Takes no memory until the shapes are known to be real.
            wanted = build_model(self.layout.architecture, spec, options).state_dict()
        keys = {self.layout.their_key(key): key for key in wanted}
        faults = {
            "missing": [key for key in keys if key not in self.weights and _COUNTER not in key],
            "extra": [key for key in self.weights if key not in keys],
            "of the wrong shape": [
                key
                for key, value in self.weights.items()
                if key in keys and value.shape != wanted[keys[key]].shape
            ],
        }
        if found := [f"{fault}: {listed(names)}" for fault, names in faults.items() if names]:
            raise InputError(
                f"{self.path} does not fit the network of {self.layout.title}; {'; '.join(found)}"
            )
        model = build_model(self.layout.architecture, spec, options)
        load_weights(model, {keys[key]: value for key, value in self.weights.items()}, self.path)
        return model.eval()
