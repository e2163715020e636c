"""A checkpoint's bundles through Reader, beside PyTorch and stock NNCF with OpenVINO, in one run.

python benchmarks/reference.py CHECKPOINT BUNDLE... --data TEST_LINES --calib OTHER_LINES
"""

import argparse
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import torch
from race import Contestant, print_table, race, reading_with

from edgeocr import Reader
from edgeocr.calibration.selection import batches_of, draw
from edgeocr.data.images import Pixels, load_image
from edgeocr.data.lines import Line, read_lines
from edgeocr.export.source import TorchSource
from edgeocr.export.tracing import trace
from edgeocr.gate.evaluate import labels_of
from edgeocr.models.checkpoint import load_checkpoint
from edgeocr.text.greedy import GreedyDecoder
from edgeocr.text.preprocess import load_line, stack
from edgeocr.text.spec import Spec

BATCH = 16
STOCK_CALIBRATION_LINES = 300


def on_sorted_batches(network: Callable[[Pixels], np.ndarray], spec: Spec) -> Contestant:
    """The usual hand-written loop: sort by width, and pad each batch to its widest line."""
    decode = GreedyDecoder(spec)

    def read(images: list[Pixels]) -> list[str]:
        lines = [load_line(image, spec) for image in images]
        order = sorted(range(len(lines)), key=lambda index: lines[index].shape[1])
        texts = [""] * len(lines)
        for start in range(0, len(order), BATCH):
            chosen = order[start : start + BATCH]
            width = max(lines[chosen[-1]].shape[1], spec.widths[0])
            if spec.task == "attention":  # Its number of steps is tied to the bucket.
                width = spec.bucket(min(width, spec.widths[-1]))
            logits = network(stack([lines[index][:, :width] for index in chosen], width, spec))
            unused = np.zeros(logits.shape[:2])
            outputs = {"ids": logits.argmax(2), "confidences": unused, "positions": unused}
            for index, decoded in zip(chosen, decode(outputs, width), strict=True):
                texts[index] = "".join(decoded.characters)
        return texts

    return read


def pytorch(source: TorchSource) -> Contestant:
    @torch.inference_mode()
    def network(batch: Pixels) -> np.ndarray:
        return source.model(torch.from_numpy(batch)).numpy()

    return on_sorted_batches(network, source.spec)


def stock_nncf(source: TorchSource, lines: list[Line]) -> Contestant:
    """`nncf.quantize` and `compile_model` with every default."""
    import nncf
    import openvino

    # With openvino.convert_model the speed is within 3%, but the CRNN loses 8 points of F1.
    graph = openvino.Core().read_model(trace(source.model).SerializeToString())
    batches = batches_of(draw(lines, STOCK_CALIBRATION_LINES, seed=0), source.spec)
    with redirect_stdout(sys.stderr):
        compiled = openvino.compile_model(nncf.quantize(graph, nncf.Dataset(batches)), "CPU")
    return on_sorted_batches(lambda batch: compiled(batch)["logits"], source.spec)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("bundles", nargs="+", help="the first is set against all the rest")
    parser.add_argument("--data", type=Path, required=True, help="labelled lines to time")
    parser.add_argument("--calib", type=Path, help="lines for stock NNCF; without them, no NNCF")
    parser.add_argument("--every", type=int, default=1, help="take every Nth line")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    source = TorchSource(load_checkpoint(options.checkpoint))
    contestants = {"PyTorch": pytorch(source)}
    if options.calib:
        contestants["Stock NNCF"] = stock_nncf(source, read_lines(options.calib))
    ours = {f"edgeocr {Path(name).name}": reading_with(Reader(name)) for name in options.bundles}
    lines = read_lines(options.data)[:: options.every]
    images = [load_image(line.image, "rgb") for line in lines]
    print_table(
        race(contestants | ours, images, labels_of(lines), options.rounds), next(iter(ours))
    )


if __name__ == "__main__":
    main()
