"""Weights saved before torch 1.6, which torch itself now opens only by running them as code.

Such a file is five pickles (three of header, the content, the storages' keys) and then each
storage's length and bytes. Every name in a pickle stands for plain data here, or is refused.
"""

import pickle
import struct
from collections import OrderedDict
from io import SEEK_CUR, BytesIO
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

MAGIC = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)
_STORAGE_TYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class _Storage(NamedTuple):
    key: str
    start: int


class _View(NamedTuple):
    storage: _Storage
    start: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _DataOnly(pickle.Unpickler):
    def __init__(self, file: BytesIO, dtypes: dict[str, torch.dtype]) -> None:
        super().__init__(file, encoding="utf-8")
        self._dtypes = dtypes

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *fields: _View(*fields[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *_: view
            case "torch" | "torch.cuda", _ if name in _STORAGE_TYPES:
                return _STORAGE_TYPES[name]
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")

    def persistent_load(self, saved: Any) -> _Storage:
        _, dtype, key, _, _, part = saved
        self._dtypes[key] = dtype
        return _Storage(key, part[1] if part else 0)


def load(content: bytes) -> Any:
    """What was saved, with the tensors of a dict and of the dicts directly in it."""
    file = BytesIO(content)
    dtypes: dict[str, torch.dtype] = {}
    _, _, system, saved, keys = (_DataOnly(file, dtypes).load() for _ in range(5))
    if not system["little_endian"]:
        raise ValueError("it is big-endian")
    storages = {}
    for key in keys:
        (length,) = struct.unpack("<Q", file.read(8))
        values = np.frombuffer(content, np.uint8, length * dtypes[key].itemsize, file.tell())
        storages[key] = torch.empty(length, dtype=dtypes[key])
        storages[key].view(torch.uint8).numpy()[:] = values
        file.seek(len(values), SEEK_CUR)

    def filled(value: Any, levels: int) -> Any:
        if isinstance(value, dict) and levels:
            return {key: filled(each, levels - 1) for key, each in value.items()}
        if not isinstance(value, _View):
            return value
        whole: Tensor = storages[value.storage.key]
        return whole.as_strided(value.shape, value.strides, value.storage.start + value.start)

    return filled(saved, levels=2)
