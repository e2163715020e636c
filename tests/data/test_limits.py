"""Input over a limit is refused before it costs memory or time."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

CAPPED = """
import resource, sys
from pathlib import Path
from edgeocr.data.lines import read_lines
from edgeocr.data.pages import read_pages
from edgeocr.errors import InputError
from edgeocr.text.charset import read_charset
from edgeocr.text.preprocess import load_line
from edgeocr.text.spec import Spec

mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (64 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
spec = Spec(charset=("a",))
for path in map(Path, sys.argv[1:]):
    try:
        if path.stem == "charset":
            read_charset(path)
        elif path.is_dir():
            read_pages(path)
        else:
            load_line(read_lines(path)[0].image, spec)
        print(path, "was accepted")
    except InputError as error:
        print(error)
"""


def test_each_limit_holds_with_little_memory_and_time(write):
    # Putting these marks in order is quadratic, and would take many minutes.
    marks = "a" + "\u0301" * 400_000 + "\u0323" * 400_000
    shape = {"label": marks, "points": [[0, 0], [9, 0], [9, 9]]}
    cases = {
        "large.pgm": (b"P5 9000 9000 255 ", "limit of 80 megapixels"),
        "huge.pgm": (b"P5 90000 90000 255 ", "limit of 80 megapixels"),
        "a.txt": ("0,1,90000,0,90000,90000,0,90000,A", "limit of 80 megapixels"),
        "wide.png": (cv2.imencode(".png", np.zeros((1, 500_000), "u1"))[1].tobytes(), "as wide"),
        "labels.txt": (f"a.pgm\t{marks}", "line 1: the label is over the limit"),
        "labels.csv": (f'a.pgm,"{marks}"', "line 1: the label is over the limit"),
        "labels.json": (json.dumps({"a.pgm": marks}), "entry 1: the label is over the limit"),
        "page/a.json": (json.dumps({"shapes": [shape]}), "shape 1: the label is over the limit"),
        "sparse.txt": ("", "limit of 1024 MB"),
        "charset.txt": ("", "limit of 4 MB"),
    }
    files = {name: content for name, (content, _) in cases.items()}
    folder = write("page/a.png", files=files | {"a.pgm": b"P5 2 2 255 abcd"})
    for name in ("sparse.txt", "charset.txt"):
        with (folder / name).open("wb") as file:
            file.truncate(1025 << 20)
    paths = [folder / name.partition("/")[0] for name in cases]
    result = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for printed, (_, message) in zip(result.stdout.splitlines(), cases.values(), strict=True):
        assert message in printed
