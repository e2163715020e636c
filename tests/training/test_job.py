import itertools
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from edgeocr.builtin import checkpoint_path
from edgeocr.errors import InputError
from edgeocr.models.checkpoint import load_checkpoint
from edgeocr.training import loop
from edgeocr.training.job import Job, train
from edgeocr.training.settings import Settings
from edgeocr.training.state import state_path
from edgeocr.training.store import LineStore

SMALL = {"channels": [8, 16, 16, 16], "hidden": 16, "dilations": [1]}
SMALL_FLAGS = ["--option", "channels=8,16,16,16", "--option", "hidden=16"]


@pytest.fixture
def job(samples, tmp_path):
    return Job(
        architecture="student",
        options=SMALL,
        data=[samples[:24]],
        validation=samples[:4],
        out=tmp_path / "model.safetensors",
        settings=Settings(epochs=3, batch=12, validations=1),
    )


@pytest.fixture
def on_the_cpu(monkeypatch):
    """A GPU sums in no fixed order, so its runs are not the same to the bit."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


@pytest.fixture(scope="module")
def train_apart():
    """Trains on the CPU in a fresh process: pytest-xdist's own is not safe to fork workers from."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, os.putenv, ("CUDA_VISIBLE_DEVICES", "")) as pool:
        yield lambda job: pool.submit(train, job).result()


def trained_bytes(job, name, train=train, **changes):
    job = replace(job, out=job.out.with_stem(name), **changes)
    train(job)
    assert not state_path(job.out).exists()
    return job.out.read_bytes()


def test_the_seed_decides_the_weights_whatever_the_number_of_workers(job, train_apart):
    other = Settings(epochs=3, batch=12, validations=1, seed=1)
    with_workers = Settings(epochs=3, batch=12, validations=1, workers=2)
    assert (
        trained_bytes(job, "a", train_apart)
        == trained_bytes(job, "b", train_apart, settings=with_workers)
        != trained_bytes(job, "c", train_apart, settings=other)
    )


@pytest.mark.parametrize(
    ("architecture", "options"),
    [("student", SMALL), ("attention", {"backbone": "vgg16", "scale": 0.02, "hidden": 16})],
)
@pytest.mark.parametrize("steps_before_the_stop", [1, 8])
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(
    job, on_the_cpu, monkeypatch, architecture, options, steps_before_the_stop
):
    job = replace(job, architecture=architecture, options=options)
    unbroken = trained_bytes(job, "unbroken")
    calls, rate_at = itertools.count(), loop.rate_at

    def stopping(*arguments):
        if next(calls) == 3 * steps_before_the_stop + 1:
            raise KeyboardInterrupt
        return rate_at(*arguments)

    monkeypatch.setattr(loop, "SECONDS_BETWEEN_SAVES", -1)
    monkeypatch.setattr(loop, "rate_at", stopping)
    with pytest.raises(KeyboardInterrupt):
        train(job)
    with pytest.raises(InputError, match="add --resume"):
        train(job)
    with pytest.raises(InputError, match="another model, data, seed"):
        train(replace(job, resume=True, data=[job.data[0][1:]]))
    assert trained_bytes(job, "model", resume=True) == unbroken


def test_a_killed_process_resumes(sample_folder, tmp_path, cli):
    out = tmp_path / "model.safetensors"
    command = ["train", "student", "--data", sample_folder, "--out", out, *SMALL_FLAGS]
    endless = ["--epochs", "1000", "--validations", "4000"]
    with subprocess.Popen([sys.executable, "-m", "edgeocr", *command, *endless]) as process:
        while not out.exists() and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    load_checkpoint(out)
    finished = cli(*command, "--epochs", "1", "--resume", "--json")
    assert "Resuming" in finished.err
    assert finished.json["checkpoint"] == str(out)


def test_a_time_budget_ends_the_run(job):
    assert train(replace(job, settings=Settings(minutes=0.01, validations=1))).parameters > 0


def test_gradient_checkpointing_gives_the_same_step(job, on_the_cpu):
    weights = []
    for name, recompute in (("kept", False), ("recomputed", True)):
        settings = Settings(epochs=0.3, batch=12, validations=1, gradient_checkpointing=recompute)
        trained_bytes(job, name, settings=settings)
        weights.append([*load_checkpoint(job.out.with_stem(name)).parameters()])
    assert all(map(torch.equal, *weights))


def test_fine_tuning_adds_the_new_characters_and_keeps_what_was_learnt(samples, save_lines, cli):
    lines = [replace(samples[0], text=samples[0].text + "ñ"), *samples[1:40]]
    finished = cli(
        *("train", "student", "--from", "builtin", "--out", "tuned.safetensors", "--json"),
        *("--data", save_lines(lines), "--val", save_lines(samples[40:60])),
        *("--epochs", "1", "--rate", "1e-5", "--curriculum", "--validations", "1"),
    )
    assert finished.json["f1"] > 90
    assert load_checkpoint(Path("tuned.safetensors")).spec.charset[-2:] == ("ỹ", "ñ")


def test_what_cannot_be_trained_is_refused_before_any_work(job):
    with pytest.raises(InputError, match="outside the charset"):
        train(replace(job, charset=tuple("abc")))
    with pytest.raises(InputError, match="has no label"):
        train(replace(job, data=[[replace(job.data[0][0], text=None)]]))
    with pytest.raises(InputError, match="bad option for student"):
        train(replace(job, options={"hiden": 3}))
    job.out.write_text("an earlier model")
    with pytest.raises(InputError, match="would replace it"):
        train(job)
    assert job.out.read_text() == "an earlier model"


def test_lines_too_narrow_for_their_label_are_counted(job, capsys):
    crowded = replace(job.data[0][0], name="crowded.png", text="a" * 300)
    train(replace(job, data=[[crowded, *job.data[0]]]))
    assert "1 line(s) too narrow for their label, such as crowded.png" in capsys.readouterr().err


def test_two_processes_under_torchrun_train_one_model(sample_folder, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    out = tmp_path / "model.safetensors"
    result = subprocess.run(
        [
            *(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"),
            *("--master-addr=127.0.0.1", f"--master-port={port}", "-m", "edgeocr"),
            *("train", "student", "--data", sample_folder, "--out", out, "--json"),
            *("--epochs", "14", "--batch", "6", "--validations", "2", "--no-augment"),
            *("--option", "hidden=64", "--option", "dilations=1,2"),
        ],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["f1"] > 50
    assert not state_path(out).exists()


def test_a_worker_names_an_unreadable_image_as_plainly_as_the_main_process(
    job, train_apart, tmp_path
):
    (broken := tmp_path / "broken.png").write_bytes(b"not an image")
    lines = [replace(job.data[0][0], image=broken), *job.data[0][1:]]
    with pytest.raises(InputError, match=r"^cannot read .*broken\.png"):
        train_apart(replace(job, data=[lines], settings=Settings(epochs=1, workers=1)))


def test_a_charset_may_list_accents_apart_from_their_letters(job):
    lines = [replace(line, text="é") for line in job.data[0]]
    train(replace(job, data=[lines], validation=lines[:2], charset=("e", "\u0301")))
    assert load_checkpoint(job.out).spec.charset == ("e", "\u0301")


def test_either_case_is_right_only_where_something_else_teaches_case(samples):
    model = load_checkpoint(checkpoint_path("builtin"))
    capitals = [replace(line, text=line.text.upper()) for line in samples[:20]]
    assert not any(LineStore([capitals], model, knows_case=False).caseless)
    assert all(LineStore([capitals], model, knows_case=True).caseless)
    mixed = LineStore([capitals, samples[:20]], model, knows_case=False)
    assert mixed.caseless == [True] * 20 + [False] * 20
