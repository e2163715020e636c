import json
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from edgeocr.data.samples import sample_lines
from edgeocr.models.checkpoint import load_checkpoint
from edgeocr.training import loop
from edgeocr.training.shrink import teacher
from tests.fakes.hostile import hostile_to_int8


def without_labels(folder):
    (folder / "labels.txt").unlink()
    return folder


@pytest.fixture(scope="module")
def unlabelled(save_lines):
    # Short lines teach a student enough in half the time, in fewer and fuller batches.
    short = [line for line in sample_lines(1000, seed=3) if len(line.text) <= 16]
    return without_labels(save_lines(short))


@pytest.fixture
def shrink(cli, unlabelled, sample_folder):
    def run(*options, model="builtin", target="onnx", data=unlabelled):
        given = ("--data", data, "--val", sample_folder, "--target", target)
        return cli("shrink", model, *given, "--out", "small.safetensors", *options)

    return run


def checkpoints():
    return sorted(path.name for path in Path().glob("small*.safetensors*"))


def test_a_student_learns_with_no_labels(shrink):
    finished = shrink("--size", 0.4, "--epochs", 14, "--max-drop", 40, "--json")
    assert finished.code == 0, finished.err
    assert "0 labelled and" in finished.err and "model-labelled" in finished.err
    result = finished.json
    assert (
        result["baseline_f1"] > 95
        and result["f1"] > 60
        and result["checkpoint"] == "small.safetensors"
    )
    assert load_checkpoint(Path("small.safetensors")).options.hidden == 64
    assert result["lines_per_second"] and Path(result["report"]).exists()


@pytest.mark.parametrize(
    ("odd", "code", "message"), [(3, 0, "Left out 3 line(s) with"), (40, 2, "every line has")]
)
def test_labels_that_the_teacher_cannot_say_are_left_out(shrink, save_lines, odd, code, message):
    lines = sample_lines(40, seed=4)
    lines[:odd] = [replace(line, text=f"☑ {line.text}") for line in lines[:odd]]
    options = ("--size", 0.1, "--epochs", 0.1, "--max-drop", 100)
    finished = shrink(*options, data=save_lines(lines))
    assert finished.code == code and message in finished.err and f"'☑' ({odd})" in finished.err


def test_a_failed_gate_keeps_the_weights_under_another_name_until_they_are_accepted(shrink):
    options = ("--size", 0.1, "--size", 0.2, "--epochs", 0.1)
    finished = shrink(*options)
    assert finished.code == 1 and "teacher (fp32)" in finished.out and "FAILED" in finished.out
    assert checkpoints() == ["small-0.1.failed.safetensors", "small-0.2.failed.safetensors"]
    assert "Word F1 against measured speed" in Path("small.failed.html").read_text()
    weights = Path("small-0.1.failed.safetensors").read_bytes()

    assert "add --resume" in shrink(*options).err
    # Another seed would put lines that it learnt before the gate.
    assert "is not from a run with" in shrink(*options, "--resume", "--seed", 1).err
    assert shrink(*options, "--resume", "--max-drop", 100).code == 0
    assert not Path("small.failed.html").exists()
    assert checkpoints() == ["small-0.1.safetensors", "small-0.2.safetensors"]
    assert Path("small-0.1.safetensors").read_bytes() == weights
    assert len(json.loads(Path("small.report.json").read_text())["results"]) == 2


def test_an_interrupted_run_resumes_without_the_teacher_reading_again(shrink, monkeypatch):
    options = ("--method", "prune", "--size", 0.75, "--epochs", 2, "--max-drop", 30)
    with monkeypatch.context() as patch:
        patch.setattr(loop._Loop, "_validate", Mock(side_effect=KeyboardInterrupt))
        assert shrink(*options).code == 130
    assert checkpoints() == ["small.ungated.safetensors.resume"]
    monkeypatch.setattr(teacher.Teacher, "_read", None)
    finished = shrink(*options, "--resume")
    assert finished.code == 0 and "Resuming" in finished.err, finished.out
    assert checkpoints() == ["small.safetensors"]
    assert load_checkpoint(Path("small.safetensors")).classifier.in_channels == 144


def test_fine_tuning_for_int8_recovers_most_of_what_it_lost(cli, shrink, sample_folder, save_lines):
    model = hostile_to_int8([1, 2, 3, 4], factor=60)
    plain = cli("export", model, "--target", "jetson-int8", "--data", sample_folder, "--json")
    options = ("--method", "quantise", "--epochs", 2, "--json")
    data = without_labels(save_lines(sample_lines(500, seed=3)))
    tuned = shrink(*options, model=model, target="jetson-int8", data=data)
    assert plain.json["trials"][0]["tuning_drop"] > 10
    assert tuned.json["trials"][0]["lowered_share"] > 99
    assert tuned.json["trials"][0]["tuning_drop"] < plain.json["trials"][0]["tuning_drop"] / 3


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (("--method", "prune", "--size", 2), "from 0.05 to 0.95"),
        (("--method", "quantise", "--size", 1), "drop --size"),
        (("--from", "builtin", "--size", 1), "drop --size"),
        (("--target", "toaster"), "unknown target"),
    ],
)
def test_bad_options_are_refused_before_any_work(shrink, options, reason):
    finished = shrink(*options)
    assert finished.code == 2 and reason in finished.err and not [*Path().iterdir()]
