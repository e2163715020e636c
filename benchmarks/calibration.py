"""Does choosing calibration lines for coverage beat a random pick?

python benchmarks/calibration.py MODEL --data LINES

For each seed, both picks come from the same pool and set Jetson INT8 scales. The figure is how
often a step's best class then differs from float32's, on other lines: far steadier than F1.
"""

import argparse
from pathlib import Path

import numpy as np

from edgeocr.calibration.selection import batches_of, draw, select, set_aside
from edgeocr.data.lines import read_lines
from edgeocr.export.loading import load_source
from edgeocr.gate.evaluate import labels_of
from edgeocr.quantize.graphs import open_in_memory
from edgeocr.quantize.qdq import RANGE_METHODS, Quantiser, Scheme, quantisable
from edgeocr.quantize.survey import survey

HELD_OUT_LINES = 600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--data", type=Path, required=True, help="labelled lines")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    source = load_source(options.model)
    lines, others = set_aside(read_lines(options.data), seed=0)
    graph = source.graph(lines)
    held_out = batches_of(draw(others, HELD_OUT_LINES, seed=0), source.spec, size=16)

    def best_classes(model):
        run = open_in_memory(model)
        return np.concatenate([run(batch)["logits"].argmax(2).ravel() for batch in held_out])

    exact = best_classes(graph)

    def changed(picked):
        costs = survey(graph, batches_of(picked, source.spec))
        layers = {layer.name for layer in quantisable(graph, costs)}
        quantised = Quantiser(costs, Scheme(True, 127)).apply(graph, layers, RANGE_METHODS[0])
        return 100 * (best_classes(quantised) != exact).mean()

    print("| Lines | Steps changed, covering | Random |\n|---|---|---|")
    for count in (16, 128):
        results = []
        for seed in range(options.seeds):
            pool = draw(lines, len(lines), seed)
            covering = select(pool, labels_of(pool), source.spec, count).calibration
            results.append((changed(covering), changed(pool[:count])))
        cells = zip(np.mean(results, axis=0), np.std(results, axis=0), strict=True)
        print(f"| {count} | " + " | ".join(f"{m:.3f}% ± {s:.3f}" for m, s in cells) + " |")


if __name__ == "__main__":
    main()
