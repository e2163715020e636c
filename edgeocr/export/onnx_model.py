"""A CTC recogniser in ONNX, wrapped to take our `pixels`."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import torch
from onnx import ModelProto, TensorProto, ValueInfoProto
from torch import Tensor

from edgeocr.data.images import Pixels
from edgeocr.errors import InputError
from edgeocr.export.batching import with_free_batch
from edgeocr.export.hints import Hints, read_project_yaml
from edgeocr.export.imported import ImportedSource
from edgeocr.export.onnx_file import read_onnx
from edgeocr.export.scores import Scores, probe_batch
from edgeocr.export.tracing import IR_VERSION, OPSET, trace
from edgeocr.models.recogniser import Options, Recogniser
from edgeocr.quantize.graphs import Rewrite, copy_of, names_used_by, open_in_memory
from edgeocr.runtimes.session import Array
from edgeocr.text.spec import Spec

_QUANTISED = frozenset(
    ("DequantizeLinear", "DynamicQuantizeLinear", "QLinearConv", "ConvInteger", "MatMulInteger")
)


class _Normaliser(Recogniser):
    """The front of our own graphs, with no network behind it."""

    def __init__(self, spec: Spec, channels_last: bool) -> None:
        super().__init__(spec, Options())
        self._channels_last = channels_last

    def logits(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1) if self._channels_last else images


class OnnxModel:
    presets = ()

    def __init__(self, path: Path) -> None:
        self.path = path
        self._model = read_onnx(path)
        try:
            image = _keep_only_image_input(self._model)
            self._session = open_in_memory(self._model)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        dimensions = image.type.tensor_type.shape.dim
        self._batch, *sizes = (max(each.dim_value, 0) or None for each in dimensions)
        self._channels_last = sizes[0] not in (1, 3)
        channels = sizes.pop(2 if self._channels_last else 0)
        if channels not in (1, 3):
            raise InputError(f"{path}: its input must have 1 or 3 channels, second or last")
        self.channels = channels
        self.fixed_size = (sizes[0], sizes[1])

    def own_hints(self, given: Hints) -> Hints:
        """RapidOCR lists the charset in the metadata, and PaddleOCR in a file beside the model."""
        for entry in self._model.metadata_props:
            if entry.key == "character":
                entries = entry.value.replace("\r\n", "\n").removesuffix("\n").split("\n")
                return Hints("ppocr", tuple(entries), "its metadata")
        if not given.charset and (beside := self.path.with_name("inference.yml")).is_file():
            return read_project_yaml(beside)
        return Hints()

    def classes(self, feeding: Spec) -> int:
        return self._probe(feeding)[1].classes

    def source(self, native: Spec, shipped: Spec, variant: Mapping[str, Any]) -> ImportedSource:
        output, scores = self._probe(native)

        def original(pixels: Pixels) -> Array:
            size = self._batch or len(pixels)
            filled = pixels.take(np.arange(-(-len(pixels) // size) * size), axis=0, mode="wrap")
            parts = [
                self._run(part, native)[output] for part in np.split(filled, len(filled) // size)
            ]
            axis = int(scores.steps_first)
            return np.concatenate(parts, axis).take(np.arange(len(pixels)), axis)

        return ImportedSource(
            spec=shipped,
            native_spec=native,
            exporter="imported ONNX",
            digest=lambda: hashlib.sha256(self._model.SerializeToString()).hexdigest(),
            original=original,
            scores=scores,
            convert=lambda: self._wrapped(shipped, output),
        )

    def _run(self, pixels: Pixels, spec: Spec) -> dict[str, Array]:
        images = _Normaliser(spec, self._channels_last)(torch.from_numpy(pixels))
        try:
            return self._session(images.contiguous().numpy())
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise InputError(
                f"{self.path} does not run on {len(pixels)} line(s) of {pixels.shape[2]}x"
                f"{spec.height} pixels. If it takes only some sizes, give `height` and `widths` "
                f"in a --spec file. {' '.join(str(error).split())[:300]}"
            ) from error

    def _probe(self, spec: Spec) -> tuple[str, Scores]:
        """Which output holds the scores, and in what form."""
        batch = probe_batch(spec, self._batch)
        outputs = self._run(batch, spec)
        names = [name for name, value in outputs.items() if np.ndim(value) == 3] or list(outputs)
        if names[1:]:
            raise InputError(
                f"{self.path} must have one output of scores for each line, step and class, "
                f"but it has {', '.join(names)}"
            )
        return names[0], Scores.of(np.asarray(outputs[names[0]]), len(batch))

    def _wrapped(self, spec: Spec, output: str) -> ModelProto:
        # The prefix keeps its tensors' names apart from ours. Layers keep theirs, for the report.
        model = onnx.compose.add_prefix(self._at_our_opset(output), "source/", rename_nodes=False)
        front = trace(_Normaliser(spec, self._channels_last)).graph
        rewrite = Rewrite(model)
        for node in front.node:
            kept = rewrite.keep(node)
            kept.name = f"normalise{node.name}"
            if kept.output[0] == front.output[0].name:
                kept.output[0] = model.graph.input[0].name
        rewrite.nodes += model.graph.node
        rewrite.model.graph.initializer.extend(front.initializer)
        rewrite.model.graph.input[0].CopyFrom(front.input[0])
        wrapped = rewrite.finish()
        return with_free_batch(wrapped, probe_batch(spec, self._batch)) if self._batch else wrapped

    def _at_our_opset(self, output: str) -> ModelProto:
        model = copy_of(self._model)
        try:
            model = onnx.inliner.inline_local_functions(model) if model.functions else model
            model = onnx.version_converter.convert_version(model, OPSET)
        except (RuntimeError, onnx.version_converter.ConvertError) as error:
            raise InputError(
                f"{self.path} cannot be converted to opset {OPSET}, so export it again with that "
                f"opset. {str(error).rpartition('failed: ')[2]}"
            ) from error
        model.ir_version = IR_VERSION
        del model.metadata_props[:], model.graph.output[:]
        model.graph.output.append(ValueInfoProto(name=output))
        return model


def _keep_only_image_input(model: ModelProto) -> ValueInfoProto:
    """Old exporters list weights as inputs, and some keep an input that nothing reads."""
    graph = model.graph
    if any(node.op_type in _QUANTISED for node in graph.node):
        raise InputError("it is already quantised. Give the float32 model")
    read = {name for node in graph.node for name in names_used_by(node)}
    read -= {tensor.name for tensor in graph.initializer}
    for index in reversed(range(len(graph.input))):
        if graph.input[index].name not in read:
            del graph.input[index]
    model.ir_version = max(model.ir_version, 4)  # The first in which weights need not be inputs.
    kinds = [
        (value.type.tensor_type.elem_type, len(value.type.tensor_type.shape.dim))
        for value in graph.input
    ]
    if kinds != [(TensorProto.FLOAT, 4)]:
        inputs = ", ".join(map(onnx.helper.printable_value_info, graph.input))
        raise InputError(f"its only input must be a batch of float32 images, but it has {inputs}")
    image: ValueInfoProto = graph.input[0]
    return image
