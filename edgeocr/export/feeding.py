"""Settling how an imported model is fed: from what is known of it, or else from labelled lines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import msgspec

from edgeocr.data.lines import Line
from edgeocr.errors import InputError
from edgeocr.export.hints import Hints
from edgeocr.export.imported import ImportedSource
from edgeocr.export.presets import PLAIN, PRESETS, Preset, bucket_widths
from edgeocr.gate.evaluate import read_all
from edgeocr.progress import say
from edgeocr.text.metrics import score
from edgeocr.text.spec import Spec

_TRIAL_LINES = 48
_WIDEST = 16384


class ForeignModel(Protocol):
    """A file that holds a network, but not all of its Spec."""

    @property
    def path(self) -> Path: ...

    @property
    def presets(self) -> Sequence[str]:
        """Those it may need. Empty if it could come from anywhere."""

    @property
    def channels(self) -> int: ...

    @property
    def fixed_size(self) -> tuple[int | None, int | None]:
        """The only height and width that it takes, or None."""

    def classes(self, feeding: Spec) -> int: ...

    def source(self, native: Spec, shipped: Spec, variant: Mapping[str, Any]) -> ImportedSource: ...


@dataclass(frozen=True)
class _Candidate:
    name: str
    source: ImportedSource
    charset_origin: str


def settle(model: ForeignModel, hints: Hints, lines: Sequence[Line]) -> ImportedSource:
    candidates, refusals = [], []
    for name, preset in _presets_to_try(model, hints).items():
        try:
            candidates.append(_candidate(model, hints, name, preset))
        except InputError as error:
            refusals.append(error)
    if not candidates:
        raise refusals[0]
    chosen = _best_on(lines, candidates, model.path) if candidates[1:] else candidates[0]
    spec = chosen.source.spec
    say(
        f"Importing {model.path.name} with {chosen.name} preprocessing: {spec.colour}, "
        f"{spec.height} high, {len(spec.charset):,} characters from {chosen.charset_origin}"
    )
    if spec.too_wide != "pieces":
        say(f"Lines over {spec.widths[-1]} pixels wide at that height are scaled down to fit")
    return chosen.source


def _presets_to_try(model: ForeignModel, hints: Hints) -> dict[str, Preset]:
    if hints.preset:
        return {hints.preset: PRESETS[hints.preset]}
    if model.presets:
        return {name: PRESETS[name] for name in model.presets}
    if hints.spec_file:
        return {f"{hints.spec_file.name}'s": PLAIN}
    return {name: preset for name, preset in PRESETS.items() if not preset.variant}


def _candidate(model: ForeignModel, hints: Hints, name: str, preset: Preset) -> _Candidate:
    fields = _native_fields(model, hints, preset)
    culprit = hints.spec_file or model.path
    if (fields["colour"] == "grey") != (model.channels == 1):
        raise InputError(f"{model.path} takes {model.channels} channel(s), not {fields['colour']}")
    feeding = _spec(fields | {"charset": ("?",), "blank": 0}, culprit)
    for fixed, given in zip(model.fixed_size, ((feeding.height,), feeding.widths), strict=True):
        if fixed and given != (fixed,):
            raise InputError(f"{model.path} has a size fixed at {fixed}, so it cannot take {given}")
    charset, origin = _charset(model.path, model.classes(feeding), hints, name, preset)
    blank = {"first": 0, "last": len(charset)}.get(str(fields["blank"]), fields["blank"])
    native = _spec(fields | {"charset": charset, "blank": blank}, culprit)
    if "bundle_widths" in hints.fields:
        changes = {"widths": hints.fields["bundle_widths"], "too_wide": "pieces"}
        shipped = _spec(msgspec.to_builtins(native) | changes, culprit)
    else:
        shipped = native if "widths" in hints.fields else _shipped(native, model, hints, preset)
    variant = preset.variant if name in model.presets else {}
    return _Candidate(name, model.source(native, shipped, variant), origin)


def _native_fields(model: ForeignModel, hints: Hints, preset: Preset) -> dict[str, Any]:
    fields = dict(preset.fields)
    if model.channels == 1:
        fields["colour"] = "grey"
    elif fields["colour"] == "grey":
        fields["colour"] = "rgb"
    height, width = model.fixed_size
    if height:
        fields["height"] = height
    if width:
        fields = {"too_wide": "squeeze", **fields, "widths": [width]}
    if "widths" in hints.fields:
        fields["too_wide"] = "pieces"
    fields |= {name: value for name, value in hints.fields.items() if name != "bundle_widths"}
    fields.setdefault("widths", list(preset.widths(min(max(fields["height"], 8), 512))))
    for name in ("mean", "std"):
        if isinstance(fields[name], int | float):
            fields[name] = [fields[name]] * model.channels
    return fields


def _spec(fields: Mapping[str, Any], culprit: Path) -> Spec:
    try:
        return msgspec.convert(fields, Spec)
    except msgspec.ValidationError as error:
        raise InputError(f"{culprit}: {error}") from error


def _charset(
    path: Path, classes: int, hints: Hints, name: str, preset: Preset
) -> tuple[tuple[str, ...], str]:
    if hints.charset is None:
        for title, characters in preset.charsets.items():
            if len(characters) + 1 == classes:
                return tuple(characters), f"{name}'s {title} charset"
        raise InputError(
            f"{path} has {classes:,} classes and does not say what they are. "
            f"Give --charset FILE, listing its {classes - 1:,} characters in order."
        )
    entries = len(hints.charset)
    if classes == entries + 1:
        return hints.charset, hints.charset_origin
    if classes == entries + 2 and preset.adds_space:
        return (*hints.charset, " "), f"{hints.charset_origin} and the space"
    raise InputError(
        f"{path} has {classes:,} classes, but {hints.charset_origin} has {entries:,} entries, "
        f"which with the blank make {entries + 1:,}"
    )


def _shipped(native: Spec, model: ForeignModel, hints: Hints, preset: Preset) -> Spec:
    """Few widths, little padding, and wide lines in pieces wherever the model allows."""
    if model.fixed_size[1]:
        # A model that has only ever seen stretched text cannot read it at its own proportions.
        if native.padding == "stretch" or "too_wide" in hints.fields:
            return native
        return msgspec.structs.replace(native, too_wide="pieces")
    widths = {min(max(each, preset.least_width), _WIDEST) for each in bucket_widths(native.height)}
    changes = {"widths": tuple(sorted(widths)), "too_wide": "pieces", **preset.shipped}
    unspoken = {name: value for name, value in changes.items() if name not in hints.fields}
    return msgspec.structs.replace(native, **unspoken)


def _best_on(lines: Sequence[Line], candidates: Sequence[_Candidate], path: Path) -> _Candidate:
    labelled = [line for line in lines if line.text]
    if not labelled:
        raise InputError(
            f"{path} does not say how lines are prepared for it. Give labelled lines to find out, "
            f"--spec FILE, or --preset with one of {', '.join(each.name for each in candidates)}."
        )
    trial = labelled[:: -(-len(labelled) // _TRIAL_LINES)]
    labels = [line.text or "" for line in trial]
    errors = {}
    for each in candidates:
        with each.source.open_original() as pipeline:
            texts = read_all(pipeline, trial, f"Trying {each.name}")
        # On so few lines, characters tell presets apart better than words do.
        errors[each.name] = score(texts, labels, ignore_case=True).cer
    ranked = sorted(candidates, key=lambda each: errors[each.name])
    listed = ", ".join(f"{each.name} {errors[each.name]:.1f}%" for each in ranked)
    say(f"Character errors on {len(trial)} labelled lines, by preset: {listed}")
    return ranked[0]
