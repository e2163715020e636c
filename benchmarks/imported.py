"""Bundles of imported models, timed beside the projects that the models came from.

python benchmarks/imported.py --peers FOLDER --data LINES --every 5 \
    --small BUNDLE --tiny BUNDLE --easyocr BUNDLE
"""

import argparse
import sys
from pathlib import Path

import peers
from race import Contestant, print_table, race, reading_with

from edgeocr import Reader
from edgeocr.data.images import load_image
from edgeocr.data.lines import read_lines
from edgeocr.errors import EdgeOCRError
from edgeocr.gate.evaluate import labels_of

MODELS = {"small": "PP-OCRv6 small", "tiny": "PP-OCRv6 tiny", "easyocr": "EasyOCR's english_g2"}


def peers_of(model: str, folder: Path) -> dict[str, Contestant]:
    if model == "easyocr":
        return {"EasyOCR as installed": peers.easyocr(folder)}
    return {
        "RapidOCR as installed (ONNX Runtime)": peers.rapidocr(folder, model, "onnxruntime"),
        "RapidOCR on OpenVINO": peers.rapidocr(folder, model, "openvino"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="Filled by fetch_peers.py.")
    parser.add_argument("--data", type=Path, required=True, help="Labelled test lines.")
    parser.add_argument("--every", type=int, default=1, help="Use every Nth line.")
    parser.add_argument("--rounds", type=int, default=3)
    for model, title in MODELS.items():
        parser.add_argument(f"--{model}", metavar="BUNDLE", help=f"Exported from {title}.")
    options = parser.parse_args()
    bundles = {model: bundle for model in MODELS if (bundle := getattr(options, model))}
    if not bundles or min(options.every, options.rounds) < 1:
        parser.error("give at least one bundle, and --every and --rounds of 1 or more")
    lines = read_lines(options.data)[:: options.every]
    images, labels = [load_image(line.image, "rgb") for line in lines], labels_of(lines)
    for model, bundle in bundles.items():
        with Reader(bundle) as reader:
            contestants = peers_of(model, options.peers) | {"edgeocr": reading_with(reader)}
            results = race(contestants, images, labels, options.rounds)
            runtime = f"{reader.runtime.runtime} {reader.bundle.manifest.artefact.precision}"
            print(f"\n{MODELS[model]}, {len(lines):,} lines, {reader.machine}, {runtime}\n")
        print_table(results, "edgeocr")


if __name__ == "__main__":
    try:
        main()
    except EdgeOCRError as error:
        sys.exit(f"error: {error}")
