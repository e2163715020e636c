import json
import os
import sys
from contextvars import Context
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from PIL import Image

from edgeocr.data.samples import sample_lines
from edgeocr.devices import throughput

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def brief_timings():
    """A steady speed for its report is 40% of an export's time, and no test asserts on one."""
    brief = {"_SAMPLE": 16, "_REPEATS": 1, "_LATENCY_SECONDS": 0.001, "_STEADY_SECONDS": 0}
    with patch.multiple(throughput, **brief):
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("EDGEOCR_TEST_DATA")
    if not folder:
        pytest.skip("set EDGEOCR_TEST_DATA to the folder of real data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def save_lines(tmp_path_factory):
    """Writes lines as a folder of pages with a label file, and gives the folder."""

    def save(lines):
        folder = tmp_path_factory.mktemp("lines")
        rows = []
        for number, line in enumerate(lines):
            name = f"{line.page}/{number}.png"
            (folder / line.page).mkdir(exist_ok=True)
            Image.fromarray(line.image).save(folder / name, compress_level=1)
            rows.append(f"{name}\t{line.text}\n")
        (folder / "labels.txt").write_text("".join(rows), encoding="utf-8")
        return folder

    return save


@pytest.fixture(scope="session")
def samples():
    """Just enough lines for a gate, after a third is set aside to calibrate and tune."""
    return sample_lines(330, seed=7)


@pytest.fixture(scope="session")
def sample_folder(samples, save_lines):
    return save_lines(samples)


@pytest.fixture(scope="session")
def exported(samples, tmp_path_factory):
    """Gives the built-in model's bundle for a target. It is shared: copy it to change it."""
    pytest.importorskip("torch")

    @cache
    def bundle(target):
        from edgeocr.export.loading import load_source
        from edgeocr.export.pipeline import Export, export

        out = tmp_path_factory.mktemp("bundles") / target
        outcome = export(
            Export(source=load_source("builtin"), target=target, data=samples, out=out)
        )
        assert outcome.verdict.passed, outcome.verdict
        return out

    return bundle


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs `edgeocr` with these arguments, in this process and an empty current folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        from edgeocr.cli.main import main

        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["edgeocr", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            Context().run(main)
        return Finished(ending.value.code or 0, *capsys.readouterr())

    return run
