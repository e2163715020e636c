"""Other projects' recognisers with their default settings, from a folder of fetch_peers.py.

Each takes decoded RGB images. On lines, only the recogniser runs.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import cv2

from edgeocr.data.images import Pixels
from edgeocr.errors import InputError

RAPIDOCR_MODELS = {
    "small": {"Rec.model_path": "PP-OCRv6_rec_small.onnx"},
    "tiny": {
        "Rec.model_path": "ppocrv6-tiny/rec.onnx",
        "Rec.rec_keys_path": "ppocrv6-tiny/dictionary.txt",
    },
}
# Imported, but not used to recognise. torchvision's compiled operators fit only one build of torch.
_UNUSED = ("skimage", "torchvision._meta_registrations")


def make_importable(folder: Path) -> None:
    if not (folder / "lib").is_dir():
        raise InputError(f"{folder} holds no peers: run python benchmarks/fetch_peers.py {folder}")
    # Last, so that the peers run on the same ONNX Runtime, OpenVINO and torch as we do.
    sys.path.append(str(folder / "lib"))
    for name in _UNUSED:
        sys.modules.setdefault(name, MagicMock())


def rapidocr_recogniser(folder: Path, size: str, engine: str) -> Any:
    make_importable(folder)
    from rapidocr import EngineType, RapidOCR

    files = {key: str(folder / "models" / name) for key, name in RAPIDOCR_MODELS[size].items()}
    settings = {"Rec.engine_type": EngineType(engine), "Global.log_level": "error"}
    return RapidOCR(params=files | settings)._load_rec_model()


def rapidocr(folder: Path, size: str, engine: str) -> Callable[[list[Pixels]], list[str]]:
    """PP-OCRv6 "small" or "tiny", on "onnxruntime" (as installed) or "openvino".

    It gets all lines in one call, its best case: it then batches those of like width.
    """
    recognise = rapidocr_recogniser(folder, size, engine)
    from rapidocr.ch_ppocr_rec import TextRecInput

    def read(images: list[Pixels]) -> list[str]:
        lines = [cv2.cvtColor(image, cv2.COLOR_RGB2BGR) for image in images]
        return list(recognise(TextRecInput(lines)).txts)

    return read


def rapidocr_pages(folder: Path) -> Callable[[list[Pixels]], list[str]]:
    """The whole pipeline as installed: detector, angle classifier and recogniser."""
    make_importable(folder)
    from rapidocr import RapidOCR

    engine = RapidOCR(params={"Global.log_level": "error"})

    def read(pages: list[Pixels]) -> list[str]:
        results = (engine(cv2.cvtColor(page, cv2.COLOR_RGB2BGR)) for page in pages)
        return [" ".join(result.txts or ()) for result in results]

    return read


def easyocr(folder: Path) -> Callable[[list[Pixels]], list[str]]:
    """english_g2 as it runs on a CPU: line by line, with its LSTMs quantised."""
    make_importable(folder)
    from easyocr import Reader

    # Of features that torch plans to drop, and of pinned memory for every line.
    warnings.filterwarnings("ignore", module="torch|easyocr")
    reader = Reader(
        ["en"],
        gpu=False,
        detector=False,
        verbose=False,
        download_enabled=False,
        model_storage_directory=str(folder / "models"),
        user_network_directory=str(folder / "models"),
    )

    def read(images: list[Pixels]) -> list[str]:
        lines = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in images)
        return [" ".join(reader.recognize(line, detail=0)) for line in lines]

    return read
