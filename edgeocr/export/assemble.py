"""Turning a variant's graph into a whole bundle."""

import shutil
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import msgspec
import onnx
from PIL import Image

from edgeocr.bundle.folder import Bundle
from edgeocr.bundle.manifest import FORMAT, Limits, Manifest, Provenance
from edgeocr.data.images import load_image
from edgeocr.data.samples import sample_lines, sample_pages
from edgeocr.devices.boards import Board
from edgeocr.errors import GateError
from edgeocr.export.tensorrt_rules import check_graph, float32_nodes
from edgeocr.export.tracing import INPUT
from edgeocr.export.variant import Variant
from edgeocr.files import sha256_of
from edgeocr.reading.batching import input_shapes
from edgeocr.runtimes.session import SessionOptions
from edgeocr.runtimes.tensorrt import trtexec_command

_LIBRARIES = ("edgeocr", "torch", "onnx", "onnxsim", "onnxruntime", "openvino", "nncf")
_SELF_CHECK_LINES = 6


def library_versions() -> dict[str, str]:
    installed = ((each.name.lower(), each.version) for each in distributions())
    return {name: version for name, version in sorted(installed) if name in _LIBRARIES}


def assemble(
    folder: Path,
    target: str,
    variant: Variant,
    source: Variant,
    provenance: Provenance,
    limits: Limits,
) -> Bundle:
    """A bundle in the new `folder`, with no verdict yet."""
    shutil.copytree(variant.folder, folder)
    artefact, float_model = variant.artefact, source.artefact
    float_graph = source.folder / float_model.graph
    if sha256_of(float_graph) == sha256_of(folder / artefact.graph):
        float_model = msgspec.structs.replace(float_model, graph=artefact.graph)
    else:
        shutil.copy(float_graph, folder)
    self_check = _write_self_check(folder, variant)
    manifest = Manifest(
        format=FORMAT,
        target=target,
        artefact=artefact,
        source=float_model,
        provenance=msgspec.structs.replace(
            provenance, lowered_share=variant.lowered_share, float_layers=variant.float_layers
        ),
        limits=limits,
        files={path.name: sha256_of(path) for path in sorted(folder.iterdir())},
        self_check=self_check,
    )
    return Bundle(folder, manifest).save()


def _write_self_check(folder: Path, variant: Variant) -> dict[str, str]:
    """For lines, the samples that the artefact is surest of, which read alike on any machine."""
    is_page = variant.artefact.spec.task == "page"
    samples = sample_pages(1) if is_page else sample_lines(8 * _SELF_CHECK_LINES, seed=1)
    images = [load_image(sample.image, "grey") for sample in samples]
    try:
        with variant.open() as pipeline:
            results: list[Any] = list(pipeline.read(images))
    except GateError:
        return {}  # The gate fails a bundle that has no self-check.
    pairs = list(zip(results, images, strict=True))
    surest = pairs if is_page else sorted(pairs, key=lambda pair: -pair[0].confidence)
    expected = {}
    for number, (result, image) in enumerate(surest[:_SELF_CHECK_LINES]):
        Image.fromarray(image).save(folder / f"check-{number}.png")
        expected[f"check-{number}.png"] = result.text
    return expected


def prepare_for_tensorrt(variant: Variant, board: Board | None) -> None:
    """Check the graph against the board's rules, and add the command that builds its engine."""
    artefact = variant.artefact
    graph = onnx.load(variant.folder / artefact.graph)
    check_graph(graph, board, artefact.precision)
    options = SessionOptions(artefact.precision, input_shapes(artefact.spec))
    command = trtexec_command(artefact.graph, INPUT, options, float32_nodes(graph))
    (variant.folder / "trtexec.sh").write_text(command + "\n", encoding="utf-8")
