"""Reading an ONNX file that someone else wrote."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError, Message
from onnx import ModelProto, TensorProto, external_data_helper

from edgeocr.errors import InputError

# Graphs are copied as they are rewritten, and protobuf stops at 2 GB.
MAX_MODEL_BYTES = 1 << 30


def read_onnx(path: Path) -> ModelProto:
    """The model with all its weights in memory. They may lie in files in its own folder."""
    try:
        _check_size(size := path.stat().st_size, path)
        model = onnx.load_from_string(path.read_bytes())
        for tensor in filter(external_data_helper.uses_external_data, _tensors(model)):
            size += _load_external(tensor, path)
            _check_size(size, path)
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error
    except (DecodeError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(f"{path} is not a readable ONNX model: {error}") from error
    if not model.graph.node:
        raise InputError(f"{path} is not a readable ONNX model: it holds no graph")
    return model


def _load_external(tensor: TensorProto, path: Path) -> int:
    folder = path.parent.resolve()
    location = external_data_helper.ExternalDataInfo(tensor).location
    file = (folder / location).resolve()
    if not file.is_relative_to(folder):
        raise InputError(f"{path} keeps weights in {location}, which is outside its folder")
    _check_size(file.stat().st_size, path)
    external_data_helper.load_external_data_for_tensor(tensor, str(folder))
    tensor.data_location = TensorProto.DEFAULT
    del tensor.external_data[:]
    return len(tensor.raw_data)


def _check_size(size: int, path: Path) -> None:
    if size > MAX_MODEL_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_MODEL_BYTES >> 20} MB")


def _tensors(message: Message) -> Iterator[TensorProto]:
    """Wherever they are: in initializers, attributes, branches, functions or sparse tensors."""
    if isinstance(message, TensorProto):
        yield message
        return
    for described, value in message.ListFields():
        if described.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _tensors(inner)
