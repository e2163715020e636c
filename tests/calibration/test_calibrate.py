import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from edgeocr.bundle.folder import Bundle
from edgeocr.calibration.saved import read_calibration
from edgeocr.calibration.selection import Selection, draw, select
from edgeocr.data.samples import sample_lines
from edgeocr.errors import InputError
from edgeocr.text.spec import Spec


def test_a_rare_character_width_and_contrast_are_each_covered(samples):
    pool = [replace(line, text="ab", image=samples[0].image[:, :90]) for line in samples[:60]]
    pool[57] = replace(pool[57], text="a€")
    pool[58] = replace(pool[58], image=samples[0].image[:, :30])
    pool[59] = replace(pool[59], image=pool[59].image // 8)
    selection = select(pool, [""] * 60, Spec(charset=("a",)), count=4)
    assert [line.name for line in selection.calibration] == [pool[i].name for i in (0, 57, 58, 59)]
    assert len(selection.tuning) == 56


def test_duplicates_are_dropped(samples):
    assert len(draw(samples[:20] * 5, 100, seed=0)) == 20
    with pytest.raises(InputError, match="there are 3 different"):
        draw(samples[:3] * 50, 100, seed=0)


def test_a_saved_set_is_audited_and_gives_the_same_scales_again(
    cli, samples, sample_folder, save_lines
):
    data = save_lines(sample_lines(90, seed=3) + [replace(line, page="x") for line in samples[:5]])
    audit = cli(
        "calibrate", "builtin", "--data", data, "--out", "set", "--gate", sample_folder, "--json"
    ).json
    assert (audit["calibration_lines"], audit["tuning_lines"], audit["gate_overlap"]) == (31, 64, 5)
    assert "@" in audit["missing_characters"] and "e" not in audit["missing_characters"]
    assert 1280 in audit["missing_widths"]
    manifests = []
    for out in ("first", "second"):
        arguments = ("--calib", "set", "--data", sample_folder, "--out", out, "--max-drop", "5")
        assert cli("export", "--target", "cpu-int8", *arguments, "--json").json["lines"] == 325
        manifests.append(Bundle.open(out).manifest)
    assert manifests[0].files["model.bin"] == manifests[1].files["model.bin"]
    assert manifests[0].provenance.calibration_sha256 == audit["sha256"]


def test_unlabelled_images_make_a_set_that_is_never_overwritten_or_altered(cli, sample_folder):
    assert (
        "model-labelled"
        in cli("calibrate", "builtin", "--data", sample_folder / "0", "--out", "set").out
    )
    assert all(line.text is None for line in read_calibration(Path("set")).tuning)
    assert cli("calibrate", "builtin", "--data", sample_folder, "--out", "set").code == 2
    shutil.copy("set/tuning-0000.png", "set/calibration-0000.png")
    with pytest.raises(InputError, match=r"calibration-0000\.png has changed"):
        read_calibration(Path("set"))


def test_a_sets_hash_follows_its_pixels_and_not_its_names(samples):
    def hashed(lines):
        return Selection(lines, []).sha256()

    first, second = samples[:2]
    assert hashed([first, second]) == hashed([first, replace(second, name="renamed")])
    assert hashed([first, second]) != hashed([first, replace(second, image=second.image // 2)])
