import json
from inspect import signature
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.cli.config import export_defaults
from edgeocr.cli.export import export
from edgeocr.errors import InputError

OPTIONS = [*signature(export).parameters.keys() - {"as_json"}]


def test_the_file_as_windows_saves_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "data = 'hoá đơn\\train'\n\nMax-Drop = 0.3\nignore_case = false\ndevice = 'orin'\n"
    Path("edgeocr.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert export_defaults(OPTIONS) == {
        "data": "hoá đơn\\train",
        "max_drop": "0.3",
        "ignore_case": "False",
        "device": ["orin"],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("max-drop = true", "line 2: Invalid value for '--max-drop'"),
        ("max-drop = '0,3'", "line 2: Invalid value for '--max-drop'"),
        ("min_f1 = 101", "line 2: Invalid value for '--min-f1'"),
        ("ignore-case = 'maybe'", "line 2: Invalid value for '--ignore-case'"),
        ("max-drop = 1\nmax_drop = 2", "line 3: max_drop is given twice"),
        ("data = ['a', 'b']", "line 2: data takes one value"),
        ("data = ''", "line 2: data is empty"),
        ("json = true", "line 2: json is not an option"),
        ("[export]\nseed = 1", "line 2: export is a table"),
        ('data = "lines\\train"', "single quotes"),
        ('data = "C:\\data"', "single quotes"),
        ("data = lines", "at line 2"),
        ("data = 'é'".encode("cp1252"), "line 2: not UTF-8"),
        pytest.param("data = " + "[" * 5000, "option = value", id="deep"),
        pytest.param("seed = " + "1" * 5000, "option = value", id="long"),
    ],
)
def test_a_bad_file_is_named_with_its_line(cli, content, message):
    content = content if isinstance(content, bytes) else content.encode()
    Path("edgeocr.toml").write_bytes(b"# Ours\n" + content + b"\n")
    finished = cli("export", "--target", "onnx")
    assert finished.code == 2 and finished.err.startswith("error: edgeocr.toml")
    assert message in finished.err


VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=2,
).map(json.dumps) | st.sampled_from(["2024-05-01", "nan", "{a = 1}", "'", "", "\\"])


@given(st.lists(st.tuples(st.sampled_from([*sorted(OPTIONS), "a.b", '"("']), VALUES), max_size=3))
def test_any_file_gives_text_or_an_input_error(tmp_path, monkeypatch, rows):
    monkeypatch.chdir(tmp_path)
    Path("edgeocr.toml").write_text("".join(f"{key} = {value}\n" for key, value in rows))
    try:
        defaults = export_defaults(OPTIONS)
    except InputError as error:
        assert str(error).startswith("edgeocr.toml")
    else:
        assert len(defaults) == len(rows)
        values = [*defaults.pop("device", []), *defaults.values()]
        assert all(isinstance(value, str) and value for value in values)
