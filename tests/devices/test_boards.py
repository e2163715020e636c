import pytest

from edgeocr.devices.boards import BOARDS, Jetson, board_named, detect_jetson
from edgeocr.errors import InputError
from tests.fakes.filesystem import write_files


def release(major, revision):
    return (
        f"# R{major} (release), REVISION: {revision}, GCID: 12345678, BOARD: generic, "
        "EABI: aarch64, DATE: Mon Mar  3 10:00:00 UTC 2025\n# KERNEL_VARIANT: oot"
    )


def board_files(model, *compatible):
    return {
        "proc/device-tree/model": f"{model}\0",
        "proc/device-tree/compatible": "".join(f"nvidia,{entry}\0" for entry in compatible),
    }


@pytest.mark.parametrize(
    ("model", "compatible", "name"),
    [
        ("NVIDIA Jetson Orin Nano Developer Kit", ["p3767-0005", "tegra234"], "orin-nano"),
        ("NVIDIA Jetson Orin Nano Developer Kit", ["p3767-0000", "tegra234"], "orin-nx"),
        ("Acme carrier", ["p3737-0000+p3701-0005", "tegra234"], "agx-orin"),
        ("NVIDIA Orin NX Developer Kit", ["tegra234"], "orin-nx"),
        ("NVIDIA Jetson AGX Thor Developer Kit", ["p3834-0008", "tegra264"], "thor"),
        ("Jetson-AGX", ["tegra194"], "xavier"),
        ("quill", ["tegra186"], "tx2"),
        ("NVIDIA Jetson Nano Developer Kit", ["jetson-nano", "tegra210"], "nano"),
    ],
)
def test_the_board_is_recognised(tmp_path, model, compatible, name):
    root = write_files(tmp_path, board_files(model, *compatible))
    assert detect_jetson(root) == Jetson(model, board_named(name), None, None)


@pytest.mark.parametrize(
    ("major", "revision", "jetpack"),
    [
        (32, "7.1", 4),
        (35, "2.1", 5),
        (36, "4.3", 6),
        (38, "2.0", 7),
        (39, "2.0", 7),
        (50, "1", None),
    ],
)
def test_the_release_is_read_even_where_the_device_tree_is_hidden(
    tmp_path, major, revision, jetpack
):
    root = write_files(tmp_path, {"etc/nv_tegra_release": release(major, revision)})
    assert detect_jetson(root) == Jetson(None, None, f"{major}.{revision}", jetpack)


def test_an_unknown_jetson_is_not_guessed(tmp_path):
    assert detect_jetson(write_files(tmp_path, board_files("Next", "tegra999"))).board is None


def test_other_machines_are_not_jetsons(tmp_path):
    assert detect_jetson(tmp_path) is None
    files = {"proc/device-tree/model": "NanoPi Nano\0", "proc/device-tree/compatible": "rk3399\0"}
    assert detect_jetson(write_files(tmp_path, files)) is None


@pytest.mark.parametrize("board", BOARDS, ids=lambda board: board.name)
def test_a_board_answers_to_its_name_and_title(board):
    assert board_named(board.name.upper().replace("-", "_")) is board
    assert board_named(f"{board.title} Super 8GB") is board


@pytest.mark.parametrize("name", ["orin", "", "orinnano", "raspberry pi", "orin-nano,thor"])
def test_an_unknown_or_ambiguous_name_lists_the_choices(name):
    with pytest.raises(InputError, match="orin-nano, orin-nx, agx-orin"):
        board_named(name)


def test_graphs_are_held_to_the_oldest_usable_jetpack():
    oldest = {board.name: board.oldest_jetpack.major for board in BOARDS}
    assert [oldest[name] for name in ("orin-nano", "xavier", "thor", "nano")] == [5, 5, 7, 4]
