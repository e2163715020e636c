"""What an export tells its user besides the verdict: speeds, the search, and what to try next."""

from collections.abc import Sequence

import msgspec

from edgeocr.bundle.manifest import Verdict
from edgeocr.data.lines import Line
from edgeocr.export.variants import Variant, VariantMaker
from edgeocr.report.outcome import Outcome


def with_summary(
    outcome: Outcome, maker: VariantMaker, source: Variant, chosen: Variant, lines: Sequence[Line]
) -> Outcome:
    verdict = outcome.verdict
    source_speed = source.timed(lines).speed if verdict.passed else None
    speed = chosen.timed(lines).speed if verdict.passed and not verdict.simulated else None
    is_slower = bool(speed and source_speed and speed < source_speed)
    return msgspec.structs.replace(
        outcome,
        source_lines_per_second=source_speed,
        lines_per_second=speed,
        sensitivity={each.layer: each.damage for each in maker.ranking},
        trials=tuple(each.summary() for each in maker.tried),
        advice=_advice(verdict, maker, chosen, is_slower),
    )


def _advice(verdict: Verdict, maker: VariantMaker, chosen: Variant, is_slower: bool) -> str | None:
    target, precision = maker.target, chosen.artefact.precision
    if verdict.passed:
        if target.precisions[1:] and "int8" not in precision:
            return f"INT8 does not pay here: {precision} is the fastest that holds."
        if is_slower and precision == "int8" and target.alternative:
            return f"INT8 is slower than float here: try --target {target.alternative}."
        return None
    if verdict.baseline_f1 < verdict.limits.min_f1:
        return "The source model itself is under --min-f1."
    if maker.shipping.differs and (precision == "fp32" or maker.loses_in_float):
        return (
            "It loses this in float32 too, so precision is not the cause: look at --keep-chars, "
            "the decoder, or an imported model's widths."
        )
    if target.alternative:
        return f"This model does not suit {target.name}: try --target {target.alternative}."
    return None
