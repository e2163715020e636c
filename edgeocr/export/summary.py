"""What an export tells its user besides the verdict: speeds, the search, and what to try next."""

from collections.abc import Sequence

import msgspec

from edgeocr.data.lines import Line
from edgeocr.export.maker import VariantMaker
from edgeocr.export.source import Source, network_of
from edgeocr.export.variant import Variant
from edgeocr.models.heat_maps import has_heat_maps, heat_map_sheet
from edgeocr.report.outcome import Outcome
from edgeocr.report.pictures import Picture, overlays, worst_lines

_CHARACTERS_DRAWN = 10


def with_summary(
    outcome: Outcome,
    maker: VariantMaker,
    source: Source,
    reference: Variant,
    chosen: Variant,
    lines: Sequence[Line],
) -> Outcome:
    # This machine's speeds would pass for a device's, and a simulation's mean nothing.
    is_timed = not (outcome.devices or outcome.verdict.simulated)
    before = None if outcome.devices else reference.timing(lines)
    after = chosen.timing(lines) if is_timed else None
    is_slower = bool(before and after and after.lines_per_second < before.lines_per_second)
    speeds = {id(chosen): after and after.lines_per_second}
    trials = tuple(
        each.summary(
            each.speed
            or speeds.get(id(each))
            or (each.lines_per_second(lines) if is_timed else None)
        )
        for each in maker.tried
    )
    return msgspec.structs.replace(
        outcome,
        source_bytes=(reference.folder / reference.artefact.graph).stat().st_size,
        source_lines_per_second=before and before.lines_per_second,
        lines_per_second=after and after.lines_per_second,
        source_latency_ms=before.latency_ms if before else (),
        latency_ms=after.latency_ms if after else (),
        work=maker.work,
        sensitivity={each.layer: each.damage for each in maker.sensitivities()},
        source_tuning_f1=maker.tuning and maker.tuning.baseline.score,
        trials=trials,
        advice=_advice(outcome, maker, source, chosen, is_slower),
    )


def pictures_of(
    source: Source, chosen: Variant, outcome: Outcome, lines: Sequence[Line]
) -> list[Picture]:
    shown = worst_lines(outcome.changes, lines)
    if source.spec.task == "page":
        with chosen.open() as segmenter:
            return overlays(segmenter, shown)
    if not has_heat_maps(model := network_of(source)):
        return []
    return [
        Picture(f"Where the source looks in {line.name}", sheet)
        for line in shown
        for sheet in [heat_map_sheet(model, line.image, _CHARACTERS_DRAWN)]
    ]


def _advice(
    outcome: Outcome, maker: VariantMaker, source: Source, chosen: Variant, is_slower: bool
) -> str | None:
    verdict, target, precision = outcome.verdict, maker.target, chosen.artefact.precision
    if verdict.passed:
        if target.precisions[1:] and "int8" not in precision:
            return f"INT8 does not pay here: {precision} is the fastest that holds."
        if is_slower and precision == "int8" and target.alternative:
            return f"INT8 is slower than float here: try --target {target.alternative}."
        return None
    if any(each.verdict is None for each in outcome.devices):
        return None
    if verdict.baseline_f1 < verdict.limits.min_f1:
        return "The source model itself is under --min-f1."
    if maker.shipping.differs and (precision == "fp32" or maker.loses_in_float):
        return (
            "It loses this in float32 too, so precision is not the cause: look at --keep-chars, "
            "the decoder, or an imported model's widths."
        )
    if not target.alternative:
        return None
    advice = f"This model does not suit {target.name}: try --target {target.alternative}."
    if precision != "int8" or chosen.shortfalls or source.spec.task == "page":
        return advice
    cure, method = ("fine-tune it", "quantise") if network_of(source) else ("distil it", "distil")
    return (
        f"{advice} Or {cure} for INT8: edgeocr shrink MODEL --method {method} "
        f"--target {target.name} --data LINES --out int8.safetensors"
    )
