"""The models that ship in the wheel, each as a checkpoint and as a ready bundle."""

import os
from pathlib import Path

LINES, PAGES = "builtin", "builtin-pages"
_HERE = Path(__file__).parent
BUNDLES = {LINES: _HERE / "lines", PAGES: _HERE / "pages"}


def bundle_path(name: str | os.PathLike[str]) -> Path:
    return BUNDLES[name] if isinstance(name, str) and name in BUNDLES else Path(name)


def checkpoint_path(name: str | os.PathLike[str]) -> Path:
    return bundle_path(name).with_suffix(".safetensors") if name in BUNDLES else Path(name)
