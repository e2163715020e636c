import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from edgeocr import Reader
from edgeocr.builtin import checkpoint_path
from edgeocr.bundle.folder import Bundle
from edgeocr.export.loading import load_source
from edgeocr.runtimes.machine import this_machine
from tests.fakes.hostile import hostile_to_int8


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("target", ["cpu-int8", "jetson-int8"])
def test_a_damaged_model_fails_and_spares_the_earlier_bundle(cli, exported, sample_folder, target):
    earlier = contents(shutil.copytree(exported(target), "out"))
    model = hostile_to_int8([1, 2, 3, 4], context=True)
    for out in ("out", "fresh"):
        finished = cli("export", model, "--target", target, "--data", sample_folder, "--out", out)
        assert finished.code == 1
        assert "FAILED" in finished.out and "Most sensitive: /features" in finished.out
        assert f"edgeocr shrink MODEL --method quantise --target {target}" in finished.out
    assert contents("out") == earlier
    left = sorted(path.name for path in Path().iterdir())
    reports = [
        f"{out}.failed.{form}" for out in ("fresh", "out") for form in ("html", "json", "md")
    ]
    assert left == sorted([*reports, "hostile.safetensors", "out"])
    report = json.loads(Path("out.failed.json").read_text())
    assert report["baseline_f1"] > 95 and report["drop"] > 20
    assert report["changes"][0]["lost"] > 0


@pytest.mark.parametrize("target", ["cpu-int8", "jetson-int8"])
def test_the_search_finds_the_one_layer_that_must_stay_float(cli, sample_folder, target):
    finished = cli(
        "export", hostile_to_int8([1]), "--target", target, "--data", sample_folder, "--json"
    )
    result = finished.json
    assert finished.code == 0 and result["passed"]
    assert result["trials"][0]["tuning_drop"] > 20
    assert next(iter(result["sensitivity"])) == "/features/1/0/Conv"
    assert "/features/1/0/Conv" in result["float_layers"]
    assert result["lowered_share"] >= 50
    assert result["simulated"] == (target == "jetson-int8")


OFFLINE = """
import runpy, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print(event, arguments, file=open("connections", "a"), flush=True)
        raise OSError("offline")

sys.addaudithook(refuse)
runpy.run_module("edgeocr", run_name="__main__")
"""
# Native code is out of the hook's sight. Each call is logged, and fails before it sends anything.
STRACE = (
    "strace -fqq --seccomp-bpf -o calls -e signal=none -e trace=connect,sendto,sendmsg,sendmmsg "
    "-e inject=connect,sendto,sendmsg,sendmmsg:error=ENETUNREACH"
)


def test_the_demo_needs_no_argument_connects_to_nothing_and_leaves_the_home_folder_empty(tmp_path):
    (home := tmp_path / "home").mkdir()
    (tmp_path / "calls").touch()
    tracer = STRACE.split() if shutil.which("strace") else []
    result = subprocess.run(
        [*tracer, sys.executable, "-c", OFFLINE, "export", "--target", "cpu-int8", "--json"],
        env={"HOME": str(home), "PATH": os.environ["PATH"]},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert json.loads(result.stdout)["passed"], result.stderr
    assert "sample lines" in result.stderr
    manifest = Bundle.open(tmp_path / "build/builtin-cpu-int8").manifest
    assert (manifest.target, manifest.provenance.exporter) == ("cpu-int8", "torchscript")
    assert manifest.provenance.source_sha256 == load_source("builtin").sha256()
    assert manifest.verdicts[0].machine == this_machine()
    assert not (tmp_path / "connections").exists()
    assert "AF_INET" not in (tmp_path / "calls").read_text()
    assert not [path for path in home.rglob("*") if path.is_file()]


def test_a_bundle_holds_none_of_the_users_lines(exported, samples):
    everything = b"".join(contents(exported("cpu-int8")).values())
    assert not any(line.text.encode() in everything for line in samples if len(line.text) > 15)


def test_options_default_from_the_teams_file_and_the_command_line_wins(cli, sample_folder):
    Path("edgeocr.toml").write_bytes(
        f"\ufeffmodel = 'builtin'\r\ndata = '{sample_folder}'\r\nmin-f1 = 100\r\n".encode()
        + b"keep_chars = '0123456789'\r\nout = 'team'\r\n"
    )
    assert "under the minimum of 100" in cli("export", "--target", "onnx").out
    finished = cli("export", "--target", "onnx", "--min-f1", "50", "--keep-chars", "ascii")
    assert finished.code == 0
    assert finished.out.endswith("Next: edgeocr read team IMAGE...\n")
    Path("edgeocr.toml").write_text("max_dorp = 1")
    assert "max_dorp is not an option" in cli("export", "--target", "onnx").err


def test_lines_without_labels_give_agreement(cli, sample_folder, tmp_path):
    images = shutil.copytree(sample_folder, tmp_path / "images", ignore=lambda *_: ["labels.txt"])
    finished = cli("export", "--target", "jetson-fp16", "--data", images)
    assert finished.code == 0
    assert "Agreement" in finished.out and "Word F1" not in finished.out


def test_the_cpu_target_ships_the_fastest_variant_that_holds_under_a_path_in_any_script(
    cli, samples, sample_folder, tmp_path
):
    (folder := tmp_path / "hoá đơn ใบเสร็จ 收据").mkdir()
    (data := folder / "dòng 行").symlink_to(sample_folder)
    model, out = shutil.copy(checkpoint_path("builtin"), folder), folder / "gói 包"
    result = cli(
        *("export", model, "--target", "cpu", "--data", data, "--out", out),
        *("--max-drop", "5", "--json"),
    ).json
    timed = {
        t["precision"]: t["lines_per_second"] for t in result["trials"] if t["lines_per_second"]
    }
    assert {"fp32", "int8"} <= timed.keys()
    assert result["precision"] == max(timed, key=timed.get)
    assert cli("gate", out).code == 0 and (folder / "gói 包.report.html").exists()
    assert cli("read", out, data / "0/0.png").out == samples[0].text + "\n"


def test_the_decoder_ships_and_its_language_model_never_learns_the_gates_labels(
    cli, samples, sample_folder
):
    other_text = "xyz xyz\n"
    for name, text in (("with", "".join(f"{s.text}\n" for s in samples)), ("without", "")):
        Path(f"{name}.txt").write_text(text + other_text)
        finished = cli(
            *("export", "--target", "onnx", "--data", sample_folder, "--out", name),
            *("--decoder", "prefix", "--language-model", f"{name}.txt", "--max-drop", "100"),
        )
        assert finished.code == 0, finished.err
    assert contents("with")["language-model.bin"] == contents("without")["language-model.bin"]
    with Reader("with") as reader:
        assert reader.bundle.manifest.artefact.decoding.search == "prefix"
        assert reader.read_one(samples[0].image).text == samples[0].text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--target tpu", "unknown target 'tpu'"),
        ("mine.safetensors --target onnx", "give --data"),
        ("absent.safetensors --target onnx --data lines", "absent.safetensors"),
        ("garbage.safetensors --target onnx --data lines", "not a readable safetensors"),
        ("--target onnx --data absent", "absent"),
        ("--target onnx --data empty", "empty"),
        ("--target onnx --data missing.txt", "nowhere.png"),
        ("--target onnx --data malformed.txt", "malformed.txt"),
        ("--target onnx --data few", "needs 500"),
        ("--target onnx --data mislabelled", "barely reads"),
        ("--target onnx --data lines --out few", "not part of a bundle"),
        ("--target jetson-int8 --board nano", "no fast INT8"),
        ("--target onnx --language-model malformed.txt", "--decoder prefix"),
        ("--target onnx --decoder prefix --language-model absent.txt", "absent.txt"),
        ("--target onnx --beam-width 4", "--beam-width is for a search"),
        ("--target onnx --decoder prefix --beam-width 0", "from 1 to 1024"),
        ("--target onnx --language-model-weight 1", "needs a --language-model"),
        ("--target onnx --keep-chars 漢字", "none of the characters"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(
    cli, samples, sample_folder, save_lines, arguments, message
):
    Path("lines").symlink_to(sample_folder)
    Path("few").symlink_to(save_lines(samples[:20]))
    if "mislabelled" in arguments:
        Path("mislabelled").symlink_to(save_lines([replace(s, text="a b") for s in samples]))
    Path("empty").mkdir()
    Path("garbage.safetensors").write_text("not weights")
    Path("missing.txt").write_text("lines/0/0.png\ta\nnowhere.png\tb\n")
    Path("malformed.txt").write_text("lines/0/0.png\ta\nlines/0/1.png\tb\nno tab here\n")
    before = set(Path().iterdir())
    finished = cli("export", *arguments.split())
    assert (finished.code, finished.out) == (2, "")
    assert finished.err.count("error:") == 1 and message in finished.err
    assert set(Path().iterdir()) == before


def test_an_error_is_one_json_value_too(cli):
    finished = cli("export", "--target", "onnx", "--out", ".", "--json")
    assert finished.code == 2 and not finished.json["passed"]
    assert "a folder inside it" in finished.json["error"]


def test_a_loss_that_float32_shares_is_not_blamed_on_int8(cli, sample_folder):
    arguments = ("--data", sample_folder, "--keep-chars", "0123456789", "--json")
    result = cli("export", "--target", "jetson-int8", *arguments).json
    assert not result["passed"] and not result["sensitivity"]
    assert "--keep-chars" in result["advice"]
