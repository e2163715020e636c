import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.errors import InputError
from edgeocr.export.hints import given_hints, read_project_yaml, read_spec_file
from edgeocr.export.loading import load_source
from edgeocr.export.presets import PRESETS
from tests.fakes.foreign import CHARSET, Net, save_onnx

LISTED = 'charset = "abcdefghij"\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hints")
    save_onnx(Net(), folder / "model.onnx", dynamic=(0, 2, 3))
    return folder


def written(folder, text, name="spec.toml"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def source_with(folder, text, **options):
    return load_source(folder / "model.onnx", spec_file=written(folder, text), **options)


def test_a_spec_file_as_people_save_it(folder):
    text = f'\ufeff# Ours\n\n{LISTED}Height = 40\ncolour = "BGR"\nmean = 0\nstd = [1, 1, 0.5]\n'
    spec = source_with(folder, text.replace("\n", "\r\n")).spec
    assert (spec.charset, spec.height, spec.colour) == (CHARSET, 40, "bgr")
    assert (spec.mean, spec.std) == ((0, 0, 0), (1, 1, 0.5))


def test_a_spec_file_overrules_its_preset_in_the_bundle_too(folder):
    source = source_with(folder, f'{LISTED}preset = "ppocr"\nwidths = [320, 640]\nblank = 3')
    assert source.spec == source.native_spec
    assert (source.spec.widths, source.spec.height, source.spec.blank) == ((320, 640), 48, 3)


def test_the_bundles_widths_leave_the_baseline_alone(folder):
    plain = source_with(folder, f'{LISTED}preset = "ppocr"')
    source = source_with(folder, f'{LISTED}preset = "ppocr"\nbundle_widths = [320, 640]')
    assert (source.spec.widths, source.spec.rounding) == ((320, 640), plain.native_spec.rounding)
    assert source.native_spec == plain.native_spec


@pytest.mark.parametrize("preset", PRESETS)
def test_a_bundle_has_few_widths_and_squeezes_nothing(folder, preset):
    spec = source_with(folder, LISTED, preset=preset).spec
    assert 25 <= len(spec.widths) <= 35
    assert (spec.too_wide, spec.widths[-1]) == ("pieces", 40 * spec.height)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("hight = 32", "unknown key 'hight'"),
        ("height: 32", "line 2"),
        ("height = 32\nHeight = 48", "twice"),
        ('height = "tall"', "height"),
        ("height = 100000", "from 8 to 512"),
        ('colour = "grey"', "3 channel"),
        ('padding = "white"', "padding"),
        ("std = 0", "above 0"),
        ("mean = nan", "finite"),
        ("mean = [0.5, 0.5]", "3 value"),
        ("blank = 11", "from 0 to 10"),
        ("widths = [200, 100]", "rise"),
        ('preset = "paddle"', "choose from ppocr"),
    ],
)
def test_a_bad_spec_file_names_the_cause(folder, line, message):
    with pytest.raises(InputError, match=message):
        source_with(folder, LISTED + line)


values = st.recursive(st.booleans() | st.integers(-9, 600) | st.text("ab", max_size=2), st.lists)


@given(
    st.sampled_from(["height", "mean", "blank", "widths", "colour", "preset", "charset"]), values
)
def test_any_value_is_taken_or_refused(folder, key, value):
    text = f"{LISTED * (key != 'charset')}{key} = {json.dumps(value)}"
    try:
        assert len(source_with(folder, text).spec.charset) == 10
    except InputError as error:
        assert "spec.toml" in str(error) or "model.onnx" in str(error)


def test_an_empty_spec_file_is_refused(folder):
    with pytest.raises(InputError, match="is empty"):
        read_spec_file(written(folder, "# nothing\n"))


def test_the_yaml_of_a_custom_easyocr_model(folder):
    path = written(folder, "imgH: 48\nlang_list: [en]\ncharacter_list: 012 €ab\n", "custom.YAML")
    hints = given_hints(path, None, None)
    assert (hints.preset, hints.fields) == ("easyocr", {"height": 48})
    assert hints.charset == tuple("012 €ab")
    assert given_hints(path, "DTRB_pad", None).preset == "dtrb-pad"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a PaddleOCR"),
        ("a: [", "line 1"),
        ("[" * 5000, "not a PaddleOCR"),
        ("Global: {}", "neither"),
        ("PostProcess: {name: NRTRLabelDecode}", "not a CTC"),
        ("PostProcess:\n  character_dict:\n  - a\n  -\n  - b", "entry 2 .* is empty"),
        ("character_list: !!python/object/apply:os.getcwd []", "not a PaddleOCR"),
    ],
    ids=range(7),
)
def test_a_bad_yaml_file_names_the_cause(folder, text, message):
    with pytest.raises(InputError, match=message):
        read_project_yaml(written(folder, text, "inference.yml"))
