"""Every command and Python entry point, from a cold process, on small and large inputs.

python benchmarks/wide.py --words FUNSD_FOLDER [--only TEXT]
"""

import argparse
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

PREPARE = """
import sys, numpy as np
from pathlib import Path
from PIL import Image
from edgeocr.data.images import load_image
from edgeocr.data.lines import read_lines
from edgeocr.data.samples import sample_lines, sample_pages

words = read_lines(sys.argv[1])
for name, count in (("small", 2000), ("large", 20000)):
    Path(name).mkdir()
    rows = []
    for number, word in enumerate((words * (1 + count // len(words)))[:count]):
        Image.fromarray(load_image(word.image, "grey")).save(f"{name}/{number}.jpg", quality=95)
        rows.append(f"{number}.jpg\\t{word.text}\\n")
    Path(name, "labels.txt").write_text("".join(rows), "utf-8")
lines = [Image.fromarray(line.image) for line in sample_lines(200)]
long = np.hstack([line.resize((line.width, 32)) for line in lines])
Image.fromarray(long).save("long.png")
page = Image.fromarray(sample_pages(1)[0].image)
page.save("page.jpg")
page.resize((6000, 8000)).convert("RGB").save("photo.jpg")
"""
STREAM = """
import glob, time
from edgeocr import Reader
from edgeocr.data.images import load_image

reader, start = Reader("builtin"), time.perf_counter()
images = [load_image(path, "grey") for path in glob.glob("large/*.jpg")]
middle = time.perf_counter()
assert len(list(reader.read(images))) == 20000
print(f"decoding {middle - start:.2f} s, Reader {time.perf_counter() - middle:.2f} s")
"""
COMMANDS = (
    "--help",
    "doctor",
    "read builtin small/0.jpg",
    "read builtin long.png",
    "read builtin small",
    "read builtin large",
    "read builtin page.jpg --pages builtin-pages",
    "read builtin photo.jpg --pages builtin-pages",
    "eval builtin --data small",
    "eval builtin --data large",
    "gate builtin --data small --max-drop 100",
    "gate builtin --data large --max-drop 100",
    "bench builtin --data small --seconds 1",
    "calibrate builtin --data large --out calibration",
    "export --target cpu-int8 --data small --max-drop 2",
    "export --target cpu-int8 --data large --max-drop 2",
    "export builtin-pages --target cpu-int8",
    "synth --out synth --count 2000",
    "synth --out forms --kind forms --count 20",
    "train student --data small --epochs 1 --out trained.safetensors",
    "shrink builtin --data large --epochs 1 --max-drop 100 --out shrunk.safetensors",
)
PROGRAMS = {
    "Reader.read_one, once": "import edgeocr; edgeocr.Reader('builtin').read_one('small/0.jpg')",
    "PageReader.read, 8 photos": "import edgeocr; [*edgeocr.PageReader().read(['photo.jpg'] * 8)]",
    "Reader.read, large": STREAM,
}


def measure(arguments: list[str], folder: str) -> tuple[float, float, str]:
    """Seconds, peak megabytes, and what it printed. This process stays small, as a child's peak
    starts from its parent's."""
    with Path(folder, "output").open("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        printed = output.read(2000)
    if status:
        sys.exit(f"{arguments} failed:\n{printed}")
    return seconds, usage.ru_maxrss / 1000, printed.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=Path, required=True, help="20,000 labelled lines or words.")
    parser.add_argument("--only", default="", help="Only the rows with this text.")
    options = parser.parse_args()
    rows = {f"`{each}`": ["-m", "edgeocr", *shlex.split(each)] for each in COMMANDS}
    rows |= {name: ["-c", program] for name, program in PROGRAMS.items()}
    with TemporaryDirectory() as folder:
        measure(["-c", PREPARE, str(options.words.resolve())], folder)
        print("| What | Seconds | Peak MB |\n|---|---|---|")
        for name, arguments in rows.items():
            if options.only in name:
                seconds, megabytes, printed = measure(arguments, folder)
                remark = f" ({printed})" if printed and name in PROGRAMS else ""
                print(f"| {name}{remark} | {seconds:.2f} | {megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
