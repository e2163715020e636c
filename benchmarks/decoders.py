"""Word F1 and speed of each CTC decoder, on the same logits.

python benchmarks/decoders.py MODEL.safetensors --data LINES --text TEXT.txt
"""

import argparse
import hashlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from edgeocr.data.lines import read_lines
from edgeocr.errors import EdgeOCRError, InputError
from edgeocr.gate.evaluate import read_all
from edgeocr.models.checkpoint import load_checkpoint
from edgeocr.models.recogniser import Recogniser
from edgeocr.models.session import TorchSession
from edgeocr.reading.pipeline import Pipeline
from edgeocr.runtimes.session import Array
from edgeocr.text.decoded import Decoded, Decoder, Outputs
from edgeocr.text.decoding import Decoding, make_decoder
from edgeocr.text.metrics import has_one_case, score
from edgeocr.text.ngram import NGram


class RememberingSession(TorchSession):
    """Gives every decoder what it needs, and runs the network once for each batch."""

    def __init__(self, model: Recogniser) -> None:
        super().__init__(model, None)
        self._seen: dict[bytes, Outputs] = {}

    def __call__(self, batch: Array) -> Outputs:
        key = hashlib.sha256(repr(batch.shape).encode() + batch.tobytes()).digest()
        if key not in self._seen:
            self._seen[key] = super().__call__(batch)
        return self._seen[key]


class TimedDecoder:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self.cpu_seconds = 0.0

    def __call__(self, outputs: Outputs, width: int) -> list[Decoded]:
        start = time.thread_time()
        decoded = self._decoder(outputs, width)
        self.cpu_seconds += time.thread_time() - start
        return decoded


def table(checkpoint: Path, data: Path, text: Path | None, beam_width: int) -> Iterator[str]:
    model = load_checkpoint(checkpoint)
    if model.spec.task != "ctc":
        raise InputError(f"{checkpoint} is not a CTC model")
    lines = read_lines(data)
    labels = [line.text for line in lines if line.text is not None]
    if len(labels) < len(lines):
        raise InputError(f"{data} has no labels")
    ignore_case = has_one_case(labels)
    greedy, beam, prefix = (
        Decoding(search=search, beam_width=beam_width) for search in ("greedy", "beam", "prefix")
    )
    cases: list[tuple[Decoding, NGram | None]] = [(greedy, None), (beam, None), (prefix, None)]
    if text:
        ngram = NGram.from_text_file(text, model.spec)
        cases += [(beam, ngram), (prefix, ngram)]

    session = RememberingSession(model)
    yield f"{len(lines):,} lines, width {beam_width}, case {'ignored' if ignore_case else 'counts'}"
    yield "\n| Decoder | Language model | Word F1 | Lines/s, decoder alone, one core |"
    yield "|---|---|---|---|"
    for decoding, language_model in cases:
        decoder = TimedDecoder(make_decoder(model.spec, decoding, language_model))
        with Pipeline(session, model.spec, decoder) as pipeline:
            f1 = score(read_all(pipeline, lines, decoding.search), labels, ignore_case).f1
        speed = len(lines) / decoder.cpu_seconds
        used = "yes" if language_model else "no"
        yield f"| {decoding.search} | {used} | {f1:.2f} | {speed:,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="labelled lines")
    parser.add_argument("--text", type=Path, help="text for the language model, not from --data")
    parser.add_argument("--beam-width", type=int, default=Decoding().beam_width)
    try:
        print("\n".join(table(**vars(parser.parse_args()))))
    except EdgeOCRError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main()
