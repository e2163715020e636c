"""A shrink's files, and the record that ties them to its teacher and lines."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from edgeocr.errors import InputError
from edgeocr.files import sha256_of, write_atomically
from edgeocr.formats import decode_versioned
from edgeocr.training.state import state_path

FORMAT = 1


@dataclass(frozen=True)
class Files:
    """A checkpoint gets the name that was asked for only by passing its gate."""

    passed: Path

    @property
    def ungated(self) -> Path:
        return self.passed.with_suffix(".ungated.safetensors")

    @property
    def failed(self) -> Path:
        return self.passed.with_suffix(".failed.safetensors")

    def existing(self) -> list[Path]:
        paths = (self.passed, self.failed, self.ungated, state_path(self.ungated))
        return list(filter(Path.exists, paths))


class Ledger(msgspec.Struct, kw_only=True):
    """With it, `--resume` gets the same lines, and never gates weights on lines they learnt."""

    format: int = FORMAT
    run: str
    lessons: int | None = None
    """How many lines the teacher had time for."""
    teacher_minutes: float = 0.0
    finished: dict[str, str] = {}
    """By size, the SHA-256 of its checkpoint."""

    @staticmethod
    def path(out: Path) -> Path:
        return out.with_name(f".{out.name}.shrink.json")

    @classmethod
    def open(cls, out: Path, run: str, files: list[Files]) -> "Ledger":
        if not (existing := [path for each in files for path in each.existing()]):
            return cls(run=run)
        path = cls.path(out)
        ledger = decode_versioned(path.read_bytes(), cls, FORMAT, path) if path.exists() else None
        if ledger is None or ledger.run != run:
            raise InputError(
                f"{existing[0]} is not from a run with this teacher, method, seed and these lines. "
                "Repeat that run's command, or choose another --out."
            )
        return ledger

    def save(self, out: Path) -> None:
        write_atomically(self.path(out), msgspec.json.encode(self))

    def trained(self, size: float, files: Files) -> Path | None:
        """The finished checkpoint of this size, if there is one."""
        for path in filter(Path.exists, (files.passed, files.failed, files.ungated)):
            if sha256_of(path) == self.finished.get(f"{size:g}"):
                return path
            if path != files.ungated:
                raise InputError(f"{path} is not this run's size {size:g}: choose another --out")
        return None

    def finish(self, size: float, files: Files, out: Path) -> None:
        self.finished[f"{size:g}"] = sha256_of(files.ungated)
        self.save(out)
