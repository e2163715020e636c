import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from edgeocr import Reader
from edgeocr.builtin import checkpoint_path
from edgeocr.data.samples import sample_lines
from edgeocr.errors import GateError


def test_read_prints_text_and_reports_a_bad_file_without_stopping(cli, samples, sample_folder):
    first = sample_folder / "0/0.png"
    assert cli("read", "builtin", first).out == samples[0].text + "\n"
    Path("broken.png").write_text("not an image")
    finished = cli("read", "builtin", "broken.png", sample_folder / "0", "--json", "--characters")
    broken, line, *rest = finished.json
    assert finished.code == 2 and "broken.png" in broken["error"] and len(rest) == 24
    assert (line["path"], line["text"]) == (str(first), samples[0].text)
    assert "".join(each["text"] for each in line["characters"]) == line["text"]
    assert line["confidence"] == min(each["confidence"] for each in line["characters"])


def test_read_refuses_a_folder_that_is_no_bundle_or_has_no_images(cli):
    assert "is not a bundle" in cli("read", ".", "x.png").err
    assert cli("read", "builtin", ".").code == 2


def test_eval_scores_a_checkpoint_and_its_bundle_alike(cli, sample_folder):
    bundle, checkpoint = (
        cli("eval", model, "--data", sample_folder, "--json").json
        for model in ("builtin", checkpoint_path("builtin"))
    )
    assert bundle == checkpoint
    assert bundle["f1"] > 95 and not bundle["ignore_case"]
    assert 6e5 < bundle["parameters"] < 9e5
    assert bundle["flops"] == pytest.approx(2 * 56.3e6, rel=0.01)


def test_eval_states_the_case_rule_and_lists_characters_outside_the_charset(
    cli, samples, save_lines
):
    lines = [replace(line, text=line.text.upper() + " €") for line in samples[:10]]
    finished = cli("eval", "builtin", "--data", save_lines(lines))
    assert "ignoring case" in finished.out and "€" in finished.err


def test_reader_refuses_a_bundle_from_a_failed_gate_until_one_passes(cli, exported, save_lines):
    bundle = shutil.copytree(exported("cpu-int8"), "bundle")
    lines = sample_lines(220, seed=8)
    data = save_lines([replace(lines[0], text="mislabelled"), *lines[1:]])
    assert cli("gate", bundle, "--data", data, "--min-f1", "100").code == 1
    with pytest.raises(GateError, match="failed its last gate"):
        Reader(bundle)
    assert cli("gate", bundle).code == 1
    assert cli("gate", bundle, "--min-f1", "100").code == 2
    assert "not recorded" in cli("gate", bundle, "--data", data, "--max-drop", "100").err
    assert cli("gate", bundle).code == 1
    assert cli("gate", bundle, "--data", data, "--json").json["passed"]
    assert cli("gate", bundle).code == 0


def test_a_later_gate_leaves_out_the_lines_that_the_export_tuned_on(cli, exported, sample_folder):
    bundle = shutil.copytree(exported("jetson-int8"), "bundle")
    (at_export,) = Reader(bundle, simulate=True).bundle.manifest.verdicts
    again = cli("gate", bundle, "--data", sample_folder, "--json").json
    assert again["lines"] == at_export.lines < 330
