"""`edgeocr calibrate`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edgeocr.cli.options import CharsetFile, PresetName, SpecFile
from edgeocr.cli.output import Json, print_json
from edgeocr.errors import InputError, needs_extra

_MOST_CANDIDATES = 3000
_MOST_CHARACTERS_SHOWN = 100


def calibrate(
    model: Annotated[str, Argument(help="A checkpoint, .pth, .onnx or builtin.")],
    data: Annotated[Path, Option(help="Lines to choose from, with or without labels.")],
    out: Annotated[Path, Option(help="A new folder, to give to `export --calib`.")],
    count: Annotated[int, Option(min=1, max=1000, help="Lines that set the scales.")] = 128,
    gate: Annotated[Path | None, Option(help="The gate's lines, to check for overlap.")] = None,
    charset: CharsetFile = None,
    preset: PresetName = None,
    spec: SpecFile = None,
    seed: Annotated[int, Option(min=0)] = 0,
    as_json: Json = False,
) -> None:
    """Choose, audit and save the lines that set INT8 scales and choose layers."""
    with needs_extra("export"):
        from edgeocr.export.loading import finds_regions, load_source
        from edgeocr.export.scoring import open_source
    from edgeocr.calibration.audit import audit
    from edgeocr.calibration.saved import save_selection
    from edgeocr.calibration.selection import draw, select
    from edgeocr.data.lines import read_lines
    from edgeocr.files import require_empty
    from edgeocr.gate.evaluate import read_all

    if finds_regions(model):
        raise InputError("a page model needs no saved set: give `export` some pages as --calib")
    require_empty(out)
    gate_lines = read_lines(gate) if gate else None
    pool = draw(read_lines(data), _MOST_CANDIDATES, seed)
    source = load_source(model, charset=charset, preset=preset, spec_file=spec, lines=pool)
    with open_source(source, pool)[0] as pipeline:
        readings = [line.text or "" for line in pool]
        if any(line.text is None for line in pool):
            readings = read_all(pipeline, pool, "Reading")
        selection = select(pool, readings, source.spec, count)
        chosen = read_all(pipeline, selection.calibration, "Reading")
    found = audit(selection, chosen, source.spec, gate_lines)
    save_selection(selection, out)
    if as_json:
        print_json(found)
        return
    print(f"Saved {found.calibration_lines:,} calibration and {found.tuning_lines:,} tuning lines.")
    if not found.labelled:
        print("Without labels, characters are model-labelled, and tuning goes by agreement.")
    missing = found.missing_characters
    print(
        f"Characters not covered ({len(missing):,}): {missing[:_MOST_CHARACTERS_SHOWN] or 'none'}"
    )
    print(f"Widths not covered: {', '.join(map(str, found.missing_widths)) or 'none'}")
    if found.gate_overlap is not None:
        print(f"Gate lines that are in the set, and will be left out: {found.gate_overlap:,}")
    options = {"--charset": charset, "--preset": preset, "--spec": spec, "--calib": out}
    words = [str(word) for pair in options.items() if pair[1] for word in pair]
    print(f"Next: edgeocr export {shlex.join([model, *words])} --data LINES --target cpu-int8")
