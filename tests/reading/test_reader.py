import json
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from edgeocr import Reader
from edgeocr.builtin import bundle_path
from edgeocr.data.samples import draw_line
from edgeocr.errors import GateError, InputError, UnavailableError
from edgeocr.runtimes.table import missing
from edgeocr.text.metrics import score


@pytest.fixture
def copy(exported, tmp_path):
    return shutil.copytree(exported("cpu-int8"), tmp_path / "copy")


def edit_manifest(bundle, change):
    manifest = json.loads((bundle / "manifest.json").read_text())
    change(manifest)
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def test_the_built_in_bundle_reads_the_samples_with_their_case(samples):
    with Reader("builtin") as reader:
        texts = [reading.text for reading in reader.read(line.image for line in samples)]
    assert score(texts, [line.text for line in samples], ignore_case=False).f1 > 95


def test_a_line_reads_the_same_alone_shuffled_and_from_eight_threads(exported, samples):
    images = [line.image for line in samples[:80]]
    orders = [random.Random(seed).sample(range(80), 80) for seed in range(8)]
    with Reader(exported("cpu-int8")) as reader, ThreadPoolExecutor(8) as threads:
        alone = [reader.read_one(image).text for image in images]
        shared = threads.map(lambda order: list(reader.read(images[i] for i in order)), orders)
        for order, readings in zip(orders, shared, strict=True):
            assert [reading.text for reading in readings] == [alone[index] for index in order]


def test_a_line_several_times_the_widest_bucket_is_read_whole(samples):
    text = " ".join(line.text for line in samples[:25])
    image = draw_line(text, random.Random(0))
    with Reader("builtin") as reader:
        assert image.shape[1] / image.shape[0] > 3 * reader.spec.widths[-1] / reader.spec.height
        assert score([reader.read_one(image).text], [text], ignore_case=True).cer < 1


@pytest.mark.parametrize("shape", [(1, 1), (32, 200), (400, 3)])
@pytest.mark.parametrize("level", [0, 255])
def test_blank_images_read_as_nothing(shape, level):
    with Reader("builtin") as reader:
        assert reader.read_one(np.full(shape, level, np.uint8)).text == ""


@pytest.mark.parametrize("target", ["onnx", "cpu-int8"])
def test_the_thread_limit_is_the_one_the_runtime_got(exported, target):
    with Reader(exported(target), threads=1) as reader:
        assert (reader.runtime.threads, reader.runtime.requests) == (1, 1)


def test_a_jetson_bundle_never_falls_back_to_the_cpu_unasked(exported, samples):
    if missing("tensorrt") is None:
        pytest.skip("this machine has TensorRT")
    with pytest.raises(UnavailableError, match="simulate"):
        Reader(exported("jetson-int8"))
    with Reader(exported("jetson-int8"), simulate=True) as reader:
        assert reader.read_one(samples[0].image).text == samples[0].text


def test_altered_weights_are_refused_by_name(copy):
    (copy / "model.bin").write_bytes((copy / "model.bin").read_bytes()[:-1])
    with pytest.raises(InputError, match=r"model\.bin was cut short"):
        Reader(copy)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda m: m.update(format=2), InputError, "upgrade edgeocr"),
        (lambda m: m.pop("artefact"), InputError, "damaged"),
        (lambda m: m["artefact"].update(graph="../model.xml"), InputError, "damaged"),
        (lambda m: m["artefact"]["spec"]["charset"].reverse(), GateError, "self-check"),
        (lambda m: m["artefact"]["spec"]["charset"].pop(), InputError, "230 classes.*229"),
        (lambda m: m.update(verdicts=[]), GateError, "never passed"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(copy, change, error, message):
    edit_manifest(copy, change)
    with pytest.raises(error, match=message):
        Reader(copy)


def test_a_failure_on_another_machine_does_not_count_here(copy):
    def failed_elsewhere(manifest):
        first = manifest["verdicts"][0]
        machine = first["machine"] | {"cpu": "another"}
        manifest["verdicts"].append(
            first | {"passed": False, "failures": ["x"], "machine": machine}
        )

    edit_manifest(copy, failed_elsewhere)
    with Reader(copy) as reader:
        assert reader.bundle.standing_verdict(reader.machine).passed


def test_the_base_install_with_openvino_reads_a_bundle_and_has_no_torch(
    exported, samples, sample_folder, tmp_path
):
    python = os.environ.get("EDGEOCR_TEST_DEVICE_PYTHON")
    if not python:
        pytest.skip("set EDGEOCR_TEST_DEVICE_PYTHON to a Python with only edgeocr[openvino]")
    program = (
        "import importlib.util, sys, edgeocr\n"
        "assert not any(map(importlib.util.find_spec, ('torch', 'onnx', 'nncf')))\n"
        "for bundle in (sys.argv[1], 'builtin'):\n"
        "    print(next(edgeocr.Reader(bundle).read([sys.argv[2]])).text)"
    )
    command = [python, "-c", program, exported("cpu-int8"), sample_folder / "0/0.png"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.stdout.splitlines() == [samples[0].text] * 2, result.stderr


def test_a_line_reads_the_same_beside_one_ten_times_wider(samples):
    short = samples[0].image[:, : 3 * len(samples[0].image)]
    with Reader("builtin") as reader:
        alone, (_, beside) = reader.read_one(short), reader.read([np.tile(short, 10), short])
    assert alone.text and beside == alone


@pytest.fixture
def builtin_copy(tmp_path):
    return shutil.copytree(bundle_path("builtin"), tmp_path / "copy")


def test_a_bundle_that_passed_on_another_cpu_checks_itself_here(builtin_copy):
    edit_manifest(builtin_copy, lambda m: m["verdicts"][0]["machine"].update(features=["other"]))
    with Reader(builtin_copy) as reader:
        assert reader.bundle.standing_verdict(reader.machine).machine != reader.machine
    edit_manifest(builtin_copy, lambda m: m.update(self_check={"check-0.png": "read otherwise"}))
    with pytest.raises(GateError, match="fails its self-check"):
        Reader(builtin_copy)


def test_a_charset_that_is_shifted_by_one_fails_the_self_check(builtin_copy):
    def shift(manifest):
        charset = manifest["artefact"]["spec"]["charset"]
        charset.append(charset.pop(0))

    edit_manifest(builtin_copy, shift)
    with pytest.raises(GateError, match="fails its self-check"):
        Reader(builtin_copy)


@pytest.mark.parametrize("name", ["manifest.json", "model.onnx", "check-0.png"])
@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b"?" + b[1:]], ids=["cut", "byte"])
def test_any_damaged_file_is_refused_by_name(builtin_copy, name, damage):
    (builtin_copy / name).write_bytes(damage((builtin_copy / name).read_bytes()))
    with pytest.raises(InputError, match=rf"{name} (is damaged|was cut short or altered)"):
        Reader(builtin_copy)


@pytest.mark.parametrize("field", ["graph", "simulation", "language_model", "files", "self_check"])
@pytest.mark.parametrize("name", ["../model.onnx", "..\\model.onnx", "{}/model.onnx"])
def test_no_name_in_a_manifest_leads_outside_its_folder(builtin_copy, tmp_path, field, name):
    shutil.copy(builtin_copy / "model.onnx", tmp_path)
    name = name.format(tmp_path)
    if field in ("files", "self_check"):
        edit_manifest(builtin_copy, lambda m: m[field].update({name: ""}))
    else:
        edit_manifest(builtin_copy, lambda m: m["artefact"].update({field: name}))
    with pytest.raises(InputError, match=rf"manifest\.json is damaged.*{field}"):
        Reader(builtin_copy)


SOAK = """
import sys, numpy as np, edgeocr
paper = np.full((32, 400), 255, np.uint8)
widths = np.random.default_rng(0).integers(8, 400, 12_000)
with edgeocr.Reader(sys.argv[1], threads=1) as reader:
    reader.warm_up(range(417))
    for part in np.split(widths, [2000]):
        assert sum(1 for _ in reader.read(paper[:, :width] for width in part)) == len(part)
        print(open("/proc/self/statm").read().split()[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_openvinos_memory_is_level_over_10_000_lines_of_any_width():
    pytest.importorskip("openvino")
    bundle = Path(__file__).parents[1] / "fixtures/format-1/cpu-int8"
    warm, later = map(int, subprocess.check_output([sys.executable, "-c", SOAK, bundle]).split())
    assert later < 1.05 * warm
