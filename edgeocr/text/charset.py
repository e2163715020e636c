"""The characters a model can say: reading a list of them, and finding those it lacks."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from edgeocr.data.formats.cells import quoted_by_spreadsheet, unquote
from edgeocr.data.textfile import read_text
from edgeocr.errors import InputError

MAX_CHARSET_BYTES = 4 << 20
_CHARACTERS_SHOWN = 20


def _nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _vietnamese_letters() -> list[str]:
    tones = ("", "\u0300", "\u0301", "\u0303", "\u0309", "\u0323")
    lower = ["đ", *(_nfc(vowel + tone) for vowel in "aăâeêioôơuưy" for tone in tones)]
    return sorted(letter for small in lower for letter in (small, small.upper()) if letter > "~")


ASCII = tuple(map(chr, range(ord(" "), ord("~") + 1)))
NAMED_CHARSETS = {"ascii": ASCII, "vietnamese": (*ASCII, *_vietnamese_letters())}


def read_charset(path: Path) -> tuple[str, ...]:
    """The entries of a dictionary file, one a line, or the characters of a one-line file.

    An entry's position is a class index, so none is dropped, merged or moved.
    """
    # Not splitlines(): dictionaries have entries, such as U+2028, that it takes for line ends.
    entries = read_text(path, MAX_CHARSET_BYTES).rstrip("\n").split("\n")
    if entries == [""]:
        raise InputError(f"{path} is empty: a charset file holds one character a line")
    if len(entries) == 1:
        return tuple(_recomposed(entries[0]))
    if len(entries[-1]) > 1 and entries[-1].isspace() and not entries[0].endswith(" "):
        entries.pop()  # Stray spaces after the list. The space's own line holds just one.
    if quoted_by_spreadsheet(entries) or all(re.fullmatch('".+"', entry) for entry in entries):
        entries = list(map(unquote, entries))
    if "" in entries:
        raise InputError(
            f"{path}, line {entries.index('') + 1} is empty, which could shift every later "
            "class. Delete the line, or put one space on it if it stands for the space."
        )
    trimmed = (entry.strip(" \t") or entry[0] for entry in entries)
    return tuple(entry if len(entry) == 1 else _nfc(entry) for entry in trimmed)


def _recomposed(line: str) -> str:
    """Undo NFD, which shows as repeats. A list of distinct letters and marks stays as it is."""
    composed = _nfc(line)
    was_decomposed = len(set(line)) < len(line) and len(set(composed)) == len(composed)
    return composed if was_decomposed else line


def named_charset(value: str) -> tuple[str, ...]:
    """`ascii`, `vietnamese`, a charset file, or the characters themselves."""
    if value.lower() in NAMED_CHARSETS:
        return NAMED_CHARSETS[value.lower()]
    # Path.exists() raises on a long run of characters.
    if os.path.exists(value):  # noqa: PTH110
        return read_charset(Path(value))
    if not value or _looks_like_a_name(value):
        raise InputError(
            f"{value!r} is neither a file nor a known charset ({', '.join(NAMED_CHARSETS)}). "
            "If it is meant as the characters themselves, put them in a file."
        )
    return tuple(dict.fromkeys(_recomposed(value)))


def _looks_like_a_name(value: str) -> bool:
    """A list of characters has no reason to repeat a letter, or to end in a file suffix."""
    if re.search(r"\w\.(txt|dict|ya?ml|json|csv|lst)$|^(~|\.\.?|[a-z]:)[/\\]\w", value, re.I):
        return True
    letters = re.findall("[A-Za-z]", _nfc(value))
    repeats = len(set(letters)) < len(letters)
    is_path = re.search(r"[A-Za-z]{2}[/\\][A-Za-z]{2}", value) is not None
    return is_path or (repeats and re.fullmatch(r"[\w./\\-]{1,40}", value, re.ASCII) is not None)


def unknown_characters(
    labels: Iterable[str], charset: Iterable[str], ignore_case: bool
) -> Counter[str]:
    """How often the labels use each character that the charset cannot say.

    As in scoring, any white space between words counts as one space.
    """
    found = Counter(_nfc("\n".join(" ".join(label.split()) for label in labels)))
    del found["\n"]
    entries = list(charset)
    known = {*entries, *map(_nfc, entries)}
    folded = {entry.casefold() for entry in known} if ignore_case else set()

    def can_be_said(character: str) -> bool:
        # A model with combining marks as classes spells an accented letter in parts.
        spellings = (character, unicodedata.normalize("NFD", character))
        return character.casefold() in folded or any(
            known.issuperset(parts) or folded.issuperset(parts.casefold()) for parts in spellings
        )

    return Counter({c: count for c, count in found.items() if not can_be_said(c)})


def describe_characters(counter: Counter[str]) -> str:
    """The commonest characters with their counts: `'é' (12), U+00AD SOFT HYPHEN (1)`."""
    shown = [f"{_visible(c)} ({count:,})" for c, count in counter.most_common(_CHARACTERS_SHOWN)]
    if len(counter) > len(shown):
        shown.append(f"and {len(counter) - len(shown):,} more")
    return ", ".join(shown)


def _visible(character: str) -> str:
    if unicodedata.category(character)[0] in "CMZ":  # controls, marks and spaces
        return f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
    return f"'{character}'"
