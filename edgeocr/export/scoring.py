"""Reading with a source model as it is, and what that costs."""

from collections.abc import Sequence

import numpy as np
from onnx import ModelProto

from edgeocr.bundle.manifest import Cost
from edgeocr.data.lines import Line
from edgeocr.export.head import with_greedy_head
from edgeocr.export.source import Source
from edgeocr.quantize.graphs import constants_of
from edgeocr.quantize.survey import survey
from edgeocr.reading.opening import pipeline_for
from edgeocr.reading.pipeline import Pipeline
from edgeocr.reading.segmenter import Segmenter
from edgeocr.runtimes.onnxruntime import OnnxSession
from edgeocr.runtimes.session import SessionOptions
from edgeocr.text.spec import ORDINARY_ASPECT, Spec

_PAGE_ASPECT = 1.41


def cost_of(graph: ModelProto, spec: Spec) -> Cost:
    aspect = _PAGE_ASPECT if spec.task == "page" else ORDINARY_ASPECT
    width = spec.bucket(min(round(aspect * spec.height), spec.widths[-1]))
    line = np.zeros((1, spec.height, width, spec.channels), np.uint8)
    weights = (value.size for value in constants_of(graph).values() if value.dtype.kind == "f")
    return Cost(sum(weights), round(2 * survey(graph, [line]).multiply_adds), width)


def open_source(source: Source, lines: Sequence[Line]) -> tuple[Pipeline | Segmenter, Cost]:
    """The float graph with the model's own preprocessing, as a gate's baseline is read."""
    graph, spec = source.graph(lines), source.native_spec
    session = OnnxSession(with_greedy_head(graph).SerializeToString(), SessionOptions("fp32", ()))
    return pipeline_for(session, spec), cost_of(graph, source.spec)
