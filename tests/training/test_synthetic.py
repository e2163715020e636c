import json
import string

import numpy as np
import pytest
import typer
from PIL import Image, features
from typer.testing import CliRunner

from edgeocr.cli.synth import synth
from edgeocr.data.lines import read_lines
from edgeocr.errors import InputError, UnavailableError
from edgeocr.training.synthetic import corpus, english, fonts, render, render_lines
from edgeocr.training.synthetic.thai import Thai


@pytest.fixture
def no_system_fonts(monkeypatch):
    monkeypatch.setattr(fonts, "SYSTEM_FOLDERS", ())


@pytest.fixture(scope="module")
def thai_font():
    faces = fonts.system_faces(Thai.alphabet)
    if not faces or not features.check("raqm"):
        pytest.skip("needs a Thai font and Pillow's raqm layout")
    return faces[0].source


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder): file.read_bytes() for file in files}


def labels(folder):
    return [row.split("\t")[1] for row in (folder / "labels.txt").read_text("utf-8").splitlines()]


def render_corpus(tmp_path, content, count=4):
    (tmp_path / "corpus.txt").write_bytes(content)
    return render_lines(tmp_path / "out", count, corpus=tmp_path / "corpus.txt")


@pytest.mark.usefixtures("no_system_fonts")
class TestWithTheBundledFont:
    def test_writes_pages_of_labelled_lines_with_all_of_ascii(self, tmp_path):
        render_lines(tmp_path, 650)
        lines = read_lines(tmp_path)
        assert len(lines) == 650
        assert len({line.page for line in lines}) == 7
        assert set("".join(line.text for line in lines)) == set(string.printable[:95])
        assert all(np.ptp(np.asarray(Image.open(line.image))) > 25 for line in lines)

    def test_the_seed_alone_decides_the_output(self, tmp_path):
        render_lines(tmp_path / "one", 210, seed=3)
        render_lines(tmp_path / "two", 210, seed=3, workers=2)
        render_lines(tmp_path / "other", 210, seed=4)
        assert contents(tmp_path / "one") == contents(tmp_path / "two")
        assert labels(tmp_path / "one") != labels(tmp_path / "other")

    def test_says_what_stands_in_for_fonts_and_words(self, tmp_path, monkeypatch, capsys):
        monkeypatch.setattr(english, "WORD_LIST", tmp_path / "absent")
        render_lines(tmp_path / "out", 5)
        said = capsys.readouterr().err
        assert "Pillow's bundled font" in said
        assert "pseudo-words" in said

    def test_uses_the_word_list(self, tmp_path, monkeypatch):
        (tmp_path / "words").write_text("zebra\nzebra's\ncafé\n", "utf-8")
        monkeypatch.setattr(english, "WORD_LIST", tmp_path / "words")
        assert render_lines(tmp_path / "out", 30).word_source.startswith("1 words")
        assert "zebra" in " ".join(labels(tmp_path / "out")).lower()

    @pytest.mark.parametrize("out", [".", "notes.txt", "notes.txt/lines"])
    def test_leaves_existing_files_alone(self, tmp_path, out):
        (tmp_path / "notes.txt").write_text("mine")
        before = contents(tmp_path)
        with pytest.raises(InputError):
            render_lines(tmp_path / out, 5)
        assert contents(tmp_path) == before

    def test_an_interruption_leaves_no_images(self, tmp_path, monkeypatch):
        def interrupt(*_):
            assert len(contents(tmp_path)) == 120
            raise KeyboardInterrupt

        monkeypatch.setattr(render, "write_atomically", interrupt)
        with pytest.raises(KeyboardInterrupt):
            render_lines(tmp_path, 120)
        assert not list(tmp_path.iterdir())

    @pytest.mark.parametrize(
        "options, cause",
        [
            ({"count": 0}, "count"),
            ({"count": 10**9}, "count"),
            ({"count": 1, "workers": 0}, "worker"),
            ({"count": 1, "language": "latin"}, "english, vietnamese, thai"),
        ],
    )
    def test_refuses_bad_options(self, tmp_path, options, cause):
        with pytest.raises(InputError, match=cause):
            render_lines(tmp_path, **options)

    @pytest.mark.parametrize("language", ["vietnamese", "thai"])
    def test_refuses_a_language_without_fonts(self, tmp_path, language):
        with pytest.raises(UnavailableError, match=f"no installed font .* {language}"):
            render_lines(tmp_path, 5, language=language)

    @pytest.mark.parametrize(
        "content",
        [
            b"Net 4.50\nThank you\n",
            b"\xef\xbb\xbfNet 4.50\r\n\r\nThank you",
            " Net\t 4.50 \rTh\u00adank\u00a0you\u200b\r".encode(),
        ],
    )
    def test_a_corpus_gives_each_clean_line_in_turn(self, tmp_path, content):
        render_corpus(tmp_path, content)
        assert sorted(labels(tmp_path / "out")) == ["Net 4.50"] * 2 + ["Thank you"] * 2

    def test_reports_corpus_lines_that_no_font_draws(self, tmp_path, capsys):
        assert render_corpus(tmp_path, "tea\n茶\n".encode()).skipped_corpus_lines == 1
        assert set(labels(tmp_path / "out")) == {"tea"}
        assert "line 2: no font draws '茶'" in capsys.readouterr().err

    @pytest.mark.parametrize(
        "content, cause",
        [
            (b" \n\n", "holds no text"),
            (b"tea\ncaf\xe9\n", "line 2: not UTF-8"),
            ("tea".encode("utf-16-le"), "holds NUL bytes, so it is not UTF-8"),
            (b"t\x07ea", "line 1: holds the control character"),
            ("tea\nשם".encode(), "line 2: is written right to left"),
            ("茶".encode(), "line 1: no font draws"),
            (b"x" * 101, "is over"),
        ],
    )
    def test_refuses_a_bad_corpus(self, tmp_path, monkeypatch, content, cause):
        monkeypatch.setattr(corpus, "MAX_BYTES", 100)
        with pytest.raises(InputError, match=cause):
            render_corpus(tmp_path, content)
        assert not (tmp_path / "out").exists()

    def test_the_command_prints_json(self, tmp_path):
        app = typer.Typer()
        app.command()(synth)
        result = CliRunner().invoke(app, ["--out", str(tmp_path), "--count", "3", "--json"])
        printed = json.loads(result.stdout)
        assert printed["labels"] == str(tmp_path / "labels.txt")
        assert printed["count"] == len(labels(tmp_path)) == 3


def test_renders_thai_in_the_named_font(tmp_path, thai_font):
    assert render_lines(tmp_path, 50, language="thai", fonts=[thai_font]).fonts == 1
    assert "\u0e48" in "".join(labels(tmp_path))


def test_refuses_thai_without_shaping(tmp_path, thai_font, monkeypatch):
    monkeypatch.setattr(features, "check", lambda feature: False)
    with pytest.raises(UnavailableError, match="raqm"):
        render_lines(tmp_path, 5, language="thai", fonts=[thai_font])


def test_leaves_out_a_mark_without_a_letter(tmp_path, thai_font):
    (tmp_path / "corpus.txt").write_text("น้ำ\nน \u0e49\n", "utf-8")
    render_lines(tmp_path / "out", 2, corpus=tmp_path / "corpus.txt", fonts=[thai_font])
    assert labels(tmp_path / "out") == ["น้ำ", "น้ำ"]
