import random
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from edgeocr import Reader
from edgeocr.data.samples import sample_lines


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def start(*arguments, **options):
    command = [sys.executable, "-m", "edgeocr", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def on_a_full_disk(most_bytes, *arguments):
    """No file can grow past the limit, and a write that tries fails as on a full disk."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    process = start(*arguments, preexec_fn=limit)
    errors = process.communicate()[1]
    assert process.returncode == 2 and "Traceback" not in errors, errors
    assert errors.splitlines()[-1].startswith("error: ") and "File too large" in errors, errors


def test_an_export_that_is_killed_or_runs_out_of_disk_spares_the_bundle(
    cli, exported, sample_folder
):
    earlier = contents(shutil.copytree(exported("onnx"), "out"))
    command = ("export", "--target", "cpu-int8", "--data", sample_folder, "--out", "out")
    on_a_full_disk(500_000, *command)
    assert [path.name for path in Path().iterdir()] == ["out"] and contents("out") == earlier

    with start(*command) as process:
        process.stderr.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(random.Random(0).uniform(0.1, 1))
        process.kill()
    assert contents("out") == earlier
    assert cli(*command).code == 0
    with Reader("out") as reader:
        assert reader.bundle.manifest.target == "cpu-int8"


def test_training_on_a_full_disk_says_so_and_the_next_run_works(cli, sample_folder):
    command = (
        "train",
        "student",
        "--data",
        sample_folder,
        "--epochs",
        0.1,
        "--out",
        "m.safetensors",
    )
    on_a_full_disk(3_500_000, *command)
    assert all(path.stat().st_size < 3_500_000 for path in Path().iterdir())
    assert cli(*command, "--resume").code == 0
    assert [path.name for path in Path().iterdir()] == ["m.safetensors"]


def test_a_shrink_that_runs_out_of_disk_and_is_then_killed_resumes(cli, sample_folder, save_lines):
    data = ("--data", save_lines(sample_lines(100, seed=8)), "--val", sample_folder)
    brief = ("--size", 0.3, "--epochs", 2, "--max-drop", 100, "--target", "onnx")
    command = ("shrink", "builtin", *data, *brief, "--out", "s.safetensors")
    on_a_full_disk(500_000, *command)
    with start(*command, "--resume") as process:
        next(line for line in process.stderr if line.startswith("Training s."))
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(random.Random(0).uniform(0.1, 1))
        process.kill()
    assert not Path("s.safetensors").exists()
    assert cli(*command, "--resume").code == 0
    assert [path.name for path in Path().glob("s.*safetensors*")] == ["s.safetensors"]
