"""The model that ships in the wheel: `builtin`, as a checkpoint and as a ready bundle."""

import os
from pathlib import Path

NAME = "builtin"
_HERE = Path(__file__).parent


def checkpoint_path(name: str | os.PathLike[str]) -> Path:
    return _HERE / "student.safetensors" if name == NAME else Path(name)


def bundle_path(name: str | os.PathLike[str]) -> Path:
    return _HERE / "lines" if name == NAME else Path(name)
