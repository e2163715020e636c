import re
import shlex
import shutil
from pathlib import Path

from PIL import Image

from edgeocr.builtin import checkpoint_path
from edgeocr.data.samples import sample_pages

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text()


def test_the_commands_and_code_run(cli, sample_folder, samples, capsys):
    (page,) = sample_pages(1)
    Image.fromarray(page.image).save("photo.jpg")
    Image.fromarray(samples[0].image).save("line.png")
    shutil.copytree(sample_folder, "my-lines")
    shutil.copy(checkpoint_path("builtin"), "model.safetensors")
    scripts, printed = "".join(re.findall(r"```sh\n(.*?)```", README, re.S)), ""
    for command in re.findall(r"^edgeocr (.*)", scripts, re.M):
        finished = cli(*shlex.split(command, comments=True))
        assert finished.code == 0, finished.err
        printed += finished.out
    assert page.regions[0].text in printed and "PASSED" in printed

    (code,) = re.findall(r"```python\n(.*?)```", README, re.S)
    exec(code, {"images": ["line.png"]})
    assert capsys.readouterr().out.startswith(samples[0].text)


def test_every_link_in_the_manual_leads_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
                slugs = [
                    re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
                ]
                assert anchor in slugs, f"{page.name}: {target}#{anchor}"
