"""A bundle on disk: opening it, checking its files, and recording a verdict."""

import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edgeocr.builtin import bundle_path
from edgeocr.bundle.manifest import FORMAT, MANIFEST, Artefact, Manifest, Verdict
from edgeocr.errors import GateError, InputError
from edgeocr.files import sha256_of, write_atomically
from edgeocr.formats import decode_versioned
from edgeocr.runtimes.machine import Machine


def graph_files(folder: Path, graph: str) -> list[Path]:
    """A graph, with the weights file that OpenVINO keeps beside it."""
    path = folder / graph
    return [path, path.with_suffix(".bin")] if path.suffix == ".xml" else [path]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, name: str | os.PathLike[str]) -> "Bundle":
        """`name` is a bundle's folder, `builtin` or `builtin-pages`."""
        folder = bundle_path(name)
        path = folder / MANIFEST
        if not path.is_file():
            why = f"it has no {MANIFEST}" if folder.exists() else "there is no such folder"
            raise InputError(f"{folder} is not a bundle: {why}. `edgeocr export` writes one.")
        return cls(folder, decode_versioned(path.read_bytes(), Manifest, FORMAT, path))

    @property
    def finds_regions(self) -> bool:
        return self.manifest.artefact.spec.task == "page"

    def verified(self, name: str) -> Path:
        """The path of a file that is as it was at export."""
        for path in graph_files(self.folder, name):
            if not path.is_file():
                raise InputError(f"{path} is missing: copy the whole bundle again")
            if sha256_of(path) != self.manifest.files.get(path.name):
                raise InputError(f"{path} was cut short or altered: copy the whole bundle again")
        return self.folder / name

    def size_of(self, artefact: Artefact) -> int:
        return sum(path.stat().st_size for path in graph_files(self.folder, artefact.graph))

    def standing_verdict(self, machine: Machine) -> Verdict:
        """The latest verdict of this machine, or else the export's."""
        if not (verdicts := self.manifest.verdicts):
            raise GateError(f"{self.folder} never passed a gate: export it again")
        return next((each for each in reversed(verdicts) if each.machine == machine), verdicts[0])

    def record(self, verdict: Verdict) -> "Bundle":
        now = Bundle.open(self.folder).manifest  # A gate takes long, and others may have written.
        if now.files != self.manifest.files:
            raise InputError(f"{self.folder} was replaced while its gate ran: gate it again")
        verdicts = now.verdicts
        others = [earlier for earlier in verdicts[1:] if earlier.machine != verdict.machine]
        manifest = msgspec.structs.replace(now, verdicts=(*verdicts[:1], *others, verdict))
        return Bundle(self.folder, manifest).save()

    def save(self) -> "Bundle":
        json = msgspec.json.format(msgspec.json.encode(self.manifest), indent=1)
        write_atomically(self.folder / MANIFEST, json + b"\n")
        return self
