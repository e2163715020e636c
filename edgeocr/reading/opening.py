"""From an artefact's files to a pipeline that reads with them."""

from collections.abc import Callable
from pathlib import Path

from edgeocr.bundle.manifest import Artefact
from edgeocr.errors import InputError, UnavailableError
from edgeocr.reading.pipeline import input_shapes
from edgeocr.runtimes.session import Session, SessionOptions, usable_cores
from edgeocr.runtimes.table import missing, open_session, open_simulation
from edgeocr.text.decoded import Decoder
from edgeocr.text.decoding import make_decoder
from edgeocr.text.ngram import NGram
from edgeocr.text.spec import Spec


def must_simulate(artefact: Artefact) -> bool:
    """Whether scoring on this machine has to use the stand-in graph."""
    return artefact.simulation is not None and missing(artefact.runtime) is not None


def open_artefact(
    artefact: Artefact,
    locate: Callable[[str], Path],
    *,
    simulate: bool = False,
    threads: int | None = None,
    requests: int | None = None,
) -> tuple[Session, Spec, Decoder]:
    """The arguments of a `Pipeline`. `locate` gives the path of a file's name."""
    if min(1 if count is None else count for count in (threads, requests)) < 1:
        raise InputError("threads and requests must be 1 or more")
    spec, language_model = artefact.spec, None
    if artefact.language_model:
        language_model = NGram.from_bytes(locate(artefact.language_model).read_bytes())
    decoder = make_decoder(spec, artefact.decoding, language_model)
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
