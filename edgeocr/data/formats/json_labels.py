"""JSON and JSON Lines: docTR's mapping, MMOCR's data list, and Hugging Face's records."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from edgeocr.data.folders import is_image_name
from edgeocr.data.formats.entry import IMAGE_FIELDS, TEXT_FIELDS, Entry, bad_entry, fields_among
from edgeocr.data.textfile import read_text
from edgeocr.errors import InputError


def recognises(head: str) -> bool:
    return re.match(r'\s*(\{\s*"|\[\s*\{)', head) is not None


def read(path: Path) -> Iterator[Entry]:
    text = read_text(path)
    if not text.strip():
        return
    if path.suffix.lower() in (".jsonl", ".ndjson") or re.match(r"\s*\{.*\}[ \t]*\n\s*\{", text):
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                yield entry_of(path, f"line {number}", parse(path, line, number))
        return
    for number, record in enumerate(_records(path, parse(path, text)), 1):
        yield entry_of(path, f"entry {number}", record)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"{key[:100]!r} is given twice")
    return mapping


# Numbers keep their spelling, so that a label saved as 1.50 does not become 1.5.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=_without_repeats)


def parse(path: Path, text: str, first_line: int = 1) -> Any:
    """The JSON value, with its numbers as strings."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}"
        raise bad_entry(path, place, f"not valid JSON ({error.msg})") from error
    except (InputError, RecursionError) as error:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise InputError(f"{path}, in the JSON from line {first_line}: {why}") from error


def _records(path: Path, document: Any) -> list[Any]:
    if isinstance(document, dict):
        if not document or any(map(is_image_name, document)):
            return [{"file": name, "text": text} for name, text in document.items()]
        document = document.get("data_list", [document])
    if not isinstance(document, list):
        raise InputError(f"{path}: expected a list of records, or image names mapped to text")
    return document


def entry_of(path: Path, place: str, record: Any) -> Entry:
    if not isinstance(record, dict):
        raise bad_entry(path, place, "expected an object with an image's name and its text")
    match record.get("instances"):
        case [{"text": text} as instance] if not {"bbox", "polygon"} & instance.keys():
            record = {**record, "text": text}
        case list():
            raise bad_entry(path, place, "expected one instance, with text and no box")
    images, texts = _fields(tuple(record))
    if len(images) != 1 or len(texts) != 1:
        problem = "expected one key for the image, such as 'file_name', and one such as 'text'"
        raise bad_entry(path, place, f"{problem}, but found {str(list(record))[:200]}")
    image, text = record[images[0]], record[texts[0]]
    if not isinstance(image, str) or not isinstance(text, str):
        raise bad_entry(path, place, "the image's name and its text must both be strings")
    return Entry(place, text, image)


@lru_cache(maxsize=16)
def _fields(keys: tuple[str, ...]) -> list[list[str]]:
    return [[keys[i] for i in fields_among(keys, known)] for known in (IMAGE_FIELDS, TEXT_FIELDS)]
