"""The float model as it will be used: cut to its charset, and with its decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from onnx import ModelProto

from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.export.cutting import CutSource
from edgeocr.export.head import with_greedy_head
from edgeocr.export.source import Source, TorchSource
from edgeocr.progress import say
from edgeocr.text.decoding import Decoding
from edgeocr.text.ngram import NGram
from edgeocr.text.spec import Spec


@dataclass(frozen=True)
class Shipping:
    graph: ModelProto
    logits_graph: ModelProto
    spec: Spec
    decoding: Decoding
    language_model: bytes | None
    differs: bool = False
    """Whether it can read otherwise than the source even in float32."""


def shipping_of(
    whole: Source,
    lines: Sequence[Line],
    keep: Sequence[str] | None,
    decoding: Decoding,
    corpus: Path | None,
) -> Shipping:
    source = keeping(whole, keep) if keep else whole
    graph, spec = source.graph(lines), source.spec
    if decoding.search == "greedy":
        decodes = with_greedy_head(graph)
    elif decoding.needs_logits(spec):
        decodes = graph
    else:
        assert isinstance(source, TorchSource)  # No attention model can be imported.
        decodes = source.searching(decoding).graph(lines)
    counts = None
    if corpus:
        labels = (line.text for line in lines if line.text)
        counts = NGram.from_text_file(corpus, spec, without=labels).to_bytes()
    differs = spec != whole.native_spec or decoding.search != "greedy"
    return Shipping(decodes, graph, spec, decoding, counts, differs)


def kept_of(spec: Spec, wanted: Sequence[str]) -> tuple[str, ...]:
    if kept := tuple(filter(set(wanted).__contains__, spec.charset)):
        return kept
    raise InputError("the model reads none of the characters to keep")


def keeping(source: Source, wanted: Sequence[str]) -> Source:
    """The model with its classifier cut down to those of these characters that it has."""
    kept = kept_of(source.spec, wanted)
    if absent := "".join(sorted(set(wanted) - set(kept))):
        say(f"The model cannot read {len(absent)} of the characters to keep: {absent[:60]}")
    return source.keeping(kept) if isinstance(source, TorchSource) else CutSource(source, kept)
