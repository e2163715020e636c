"""From an artefact's files to a pipeline that reads with them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from edgeocr.bundle.manifest import Artefact
from edgeocr.errors import InputError, UnavailableError
from edgeocr.reading.batching import input_shapes
from edgeocr.reading.pipeline import Pipeline
from edgeocr.reading.segmenter import Segmenter, mask_decoder
from edgeocr.runtimes.session import Session, SessionOptions, usable_cores
from edgeocr.runtimes.table import missing, open_session, open_simulation
from edgeocr.text.decoded import Outputs
from edgeocr.text.decoding import Decoding, make_decoder
from edgeocr.text.ngram import NGram
from edgeocr.text.spec import Spec


def must_simulate(artefact: Artefact) -> bool:
    """Whether scoring on this machine has to use the stand-in graph."""
    return artefact.simulation is not None and missing(artefact.runtime) is not None


def decoder_for(
    spec: Spec, decoding: Decoding, language_model: NGram | None = None
) -> Callable[[Outputs, int], list[Any]]:
    if spec.task == "page":
        return mask_decoder(spec)
    return make_decoder(spec, decoding, language_model)


def pipeline_for(
    session: Session, spec: Spec, decoder: Callable[[Outputs, int], list[Any]] | None = None
) -> Pipeline | Segmenter:
    """By default it decodes greedily."""
    kind = Segmenter if spec.task == "page" else Pipeline
    return kind(session, spec, decoder or decoder_for(spec, Decoding()))


def open_artefact(
    artefact: Artefact,
    locate: Callable[[str], Path],
    *,
    simulate: bool = False,
    threads: int | None = None,
    requests: int | None = None,
) -> tuple[Session, Spec, Callable[[Outputs, int], list[Any]]]:
    """The arguments of a `Batcher`. `locate` gives the path of a file's name."""
    if min(1 if count is None else count for count in (threads, requests)) < 1:
        raise InputError("threads and requests must be 1 or more")
    spec, language_model = artefact.spec, None
    if artefact.language_model:
        language_model = NGram.from_bytes(locate(artefact.language_model).read_bytes())
    decoder = decoder_for(spec, artefact.decoding, language_model)
    options = SessionOptions(
        artefact.precision, input_shapes(spec), threads or usable_cores(), requests
    )
    if simulate:
        if artefact.simulation is None:
            raise InputError(f"a bundle for {artefact.runtime} runs as it is, with no simulation")
        return open_simulation(locate(artefact.simulation), options), spec, decoder
    if must_simulate(artefact):
        raise UnavailableError(
            f"{missing(artefact.runtime)}\nTo try the bundle slowly on this machine's CPU, "
            "add --simulate (in Python, simulate=True)."
        )
    return open_session(artefact.runtime, locate(artefact.graph), options), spec, decoder
