import shutil
from pathlib import Path

import pytest

from edgeocr.builtin import bundle_path
from edgeocr.bundle.staging import publish, workspace
from edgeocr.errors import InputError


@pytest.fixture
def earlier(tmp_path):
    return shutil.copytree(bundle_path("builtin"), tmp_path / "out")


def stage(folder):
    (folder / "new").mkdir()
    (folder / "new/marker").touch()
    return folder / "new"


def test_a_bundle_is_replaced_whole_and_nothing_is_left_beside_it(earlier):
    with workspace(earlier) as folder:
        publish(stage(folder), earlier)
    assert [path.name for path in earlier.parent.rglob("*")] == ["out", "marker"]


@pytest.mark.parametrize("beside_a_bundle", [True, False])
def test_a_folder_with_anything_else_in_it_is_never_replaced(earlier, beside_a_bundle):
    out = earlier if beside_a_bundle else earlier.parent
    (out / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"), workspace(out):
        pass
    assert (out / "notes.txt").read_text() == "mine"


def test_the_earlier_bundle_comes_back_if_the_swap_fails(earlier, monkeypatch):
    rename = Path.rename

    def failing(path, to):
        if path.name == "new":
            raise OSError("no space left")
        return rename(path, to)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(OSError, match="no space"), workspace(earlier) as folder:
        publish(stage(folder), earlier)
    assert [*earlier.parent.iterdir()] == [earlier]
    assert (earlier / "manifest.json").exists()


def test_the_next_export_restores_a_bundle_that_a_kill_left_set_aside(earlier):
    earlier.rename(earlier.with_name(".out.previous"))
    with workspace(earlier):
        assert (earlier / "manifest.json").exists()
