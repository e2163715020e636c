"""What files say about an imported model: a Spec file, a dictionary, or its project's YAML."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import yaml

from edgeocr.data.textfile import read_text
from edgeocr.errors import InputError
from edgeocr.export.presets import preset_name
from edgeocr.text.charset import MAX_CHARSET_BYTES, read_charset
from edgeocr.text.spec import Spec

_SPEC_KEYS = (
    "preset",
    "bundle_widths",
    *(name for name in Spec.__struct_fields__ if name != "task"),
)
_WORDS = ("colour", "resampler", "rounding", "padding", "too_wide", "blank")


@dataclass(frozen=True)
class Hints:
    preset: str | None = None
    charset: tuple[str, ...] | None = None
    charset_origin: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    """Of the Spec. They overrule the preset's."""
    spec_file: Path | None = None

    def over(self, weaker: "Hints") -> "Hints":
        listing = self if self.charset else weaker
        return Hints(
            self.preset or weaker.preset,
            listing.charset,
            listing.charset_origin,
            weaker.fields | self.fields,
            self.spec_file or weaker.spec_file,
        )


def given_hints(charset: Path | None, preset: str | None, spec_file: Path | None) -> Hints:
    hints = Hints(preset_name(preset) if preset else None)
    if spec_file:
        hints = hints.over(read_spec_file(spec_file))
    if charset and charset.suffix.lower() in (".yml", ".yaml"):
        listed = read_project_yaml(charset)
        return Hints(None, listed.charset, listed.charset_origin).over(hints).over(listed)
    return Hints(None, read_charset(charset), str(charset)).over(hints) if charset else hints


def read_spec_file(path: Path) -> Hints:
    try:
        table = msgspec.toml.decode(read_text(path, MAX_CHARSET_BYTES), type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} must be TOML, with lines of key = value: {error}") from error
    fields = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(fields) < len(table):
        raise InputError(f"{path} gives a key twice, in two spellings")
    if not fields:
        raise InputError(f"{path} is empty: a Spec file holds lines of key = value")
    for key in fields:
        if key not in _SPEC_KEYS:
            raise InputError(f"{path}: unknown key {key!r}; the keys are {', '.join(_SPEC_KEYS)}")
        if key in _WORDS and isinstance(fields[key], str):
            fields[key] = fields[key].lower()
    try:
        preset = preset_name(str(fields.pop("preset"))) if "preset" in fields else None
        charset = msgspec.convert(fields.pop("charset", ()), str | tuple[str, ...])
        msgspec.convert(fields.get("height", 0), int)
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: bad preset, charset or height: {error}") from error
    return Hints(preset, tuple(charset) or None, str(path), fields, path)


class _PostProcess(msgspec.Struct):
    name: str = "CTCLabelDecode"
    character_dict: tuple[str, ...] = ()


class _Resize(msgspec.Struct):
    image_shape: tuple[int, int, int]


class _Transform(msgspec.Struct):
    RecResizeImg: _Resize | None = None


class _PreProcess(msgspec.Struct):
    transform_ops: tuple[_Transform, ...] = ()


class _ProjectFile(msgspec.Struct):
    """PaddleOCR's inference.yml, or the YAML of a custom EasyOCR model."""

    PreProcess: _PreProcess = msgspec.field(default_factory=_PreProcess)
    PostProcess: _PostProcess = msgspec.field(default_factory=_PostProcess)
    character_list: str = ""
    imgH: int | None = None


def read_project_yaml(path: Path) -> Hints:
    try:
        # This loader builds no objects, and leaves entries such as `~` and `1` as text.
        content = yaml.load(read_text(path, MAX_CHARSET_BYTES), yaml.BaseLoader)
        project = msgspec.convert(content, _ProjectFile, strict=False)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"{path} is not a PaddleOCR or EasyOCR YAML file: {reason}") from error
    if project.PostProcess.name != "CTCLabelDecode":
        raise InputError(f"{path} describes a {project.PostProcess.name} model, not a CTC one")
    if entries := project.PostProcess.character_dict:
        if "" in entries:
            raise InputError(f"{path}: entry {entries.index('') + 1} of character_dict is empty")
        resizes = (step.RecResizeImg for step in project.PreProcess.transform_ops)
        height = next((resize.image_shape[1] for resize in resizes if resize), None)
        return Hints("ppocr", entries, str(path), {"height": height} if height else {})
    if characters := tuple(project.character_list):
        fields = {"height": project.imgH} if project.imgH else {}
        return Hints("easyocr", characters, str(path), fields)
    raise InputError(f"{path} has neither PostProcess.character_dict nor character_list")
