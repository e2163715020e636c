"""The texts and fonts that a rendering is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import features

from edgeocr.errors import InputError, UnavailableError
from edgeocr.files import require_empty
from edgeocr.progress import say
from edgeocr.training.synthetic.corpus import Corpus
from edgeocr.training.synthetic.english import English
from edgeocr.training.synthetic.fonts import (
    Face,
    FontShelf,
    UnsuitableFontError,
    bundled_face,
    named_faces,
    system_faces,
)
from edgeocr.training.synthetic.phrases import Phrasebook
from edgeocr.training.synthetic.thai import Thai
from edgeocr.training.synthetic.typeset import needs_shaping
from edgeocr.training.synthetic.vietnamese import Vietnamese

LANGUAGES: dict[str, Callable[[], Phrasebook]] = {
    "english": English,
    "vietnamese": Vietnamese,
    "thai": Thai,
}


@dataclass(frozen=True)
class Rendered:
    labels: Path
    count: int
    fonts: int
    families: list[str]
    word_source: str
    skipped_corpus_lines: int


def _faces(fonts: Sequence[Path], language: str, alphabet: str) -> list[Face]:
    if fonts:
        return named_faces(fonts, alphabet)
    if faces := system_faces(alphabet):
        return faces
    try:
        face = bundled_face(alphabet)
    except UnsuitableFontError as error:
        raise UnavailableError(
            f"no installed font has every character of {language}. Install some (on Debian, "
            "fonts-dejavu-core for Vietnamese, fonts-thai-tlwg for Thai) or give --fonts."
        ) from error
    say(
        "No usable font is installed, so every line is in Pillow's bundled font. "
        "A model needs many fonts to generalise: install some, or give --fonts."
    )
    return [face]


def _require_shaping(alphabet: str) -> None:
    if needs_shaping(alphabet) and not features.check("raqm"):
        raise UnavailableError(
            "this text needs shaping to place its marks, and Pillow's raqm layout is unavailable. "
            "Install FriBiDi (on Debian, libfribidi0), which Pillow's wheels need for it."
        )


def materials(
    out: Path,
    count: int,
    seed: int,
    language: str,
    corpus: Path | None,
    fonts: Sequence[Path] | None,
) -> tuple[Phrasebook | Corpus, FontShelf, Rendered]:
    """The texts and fonts to render into `out`, and what will then have been rendered."""
    language = language.lower()
    if language not in LANGUAGES:
        raise InputError(f"unknown language {language!r}. Choose from: {', '.join(LANGUAGES)}.")
    require_empty(out)
    texts: Phrasebook | Corpus
    if corpus is None:
        texts = LANGUAGES[language]()
        faces = _faces(fonts or (), language, texts.alphabet)
    else:
        faces = _faces(fonts or (), language, "")
        texts = Corpus(corpus, faces, seed)
    _require_shaping(texts.alphabet)
    families = sorted({face.family for face in faces})
    say(f"Fonts: {len(faces)}. Families: {len(families)}. Text: {texts.word_source}.")
    skipped = texts.skipped if isinstance(texts, Corpus) else 0
    rendered = Rendered(out, count, len(faces), families, texts.word_source, skipped)
    return texts, FontShelf(faces), rendered
