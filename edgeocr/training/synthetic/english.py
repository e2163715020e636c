"""English text as receipts, forms and letters print it."""

from pathlib import Path
from random import Random

from edgeocr.training.synthetic.phrases import ASCII, Phrasebook, words_of

WORD_LIST = Path("/usr/share/dict/words")
FREQUENT_WORDS = Path("/usr/share/dict/scowl/english-words.10")

_COMMON = words_of("""
    the the the the the of of of of and and and to to to in in a a for for is on that by this with
    you it not or be are from at as your all have an was we will can if our any each has been no
    which per may these other than more new only please should would their its were one two after
    before within between under about above below also must per I use used made following attached
""")
_FIELDS = words_of("""
    total subtotal sub-total amount cash change tax vat gst qty quantity price item description
    discount rounding balance due paid payment card credit debit invoice receipt bill order table
    cashier customer member date time name address phone tel fax email no. number ref code account
    unit net gross rate sales service charge summary thank you goods return exchange store company
    to from cc subject re page pages title signature approved department division project product
    brand type size weight comments notes status report form request city state zip country office
    manager director budget cost estimate period month year week test sample results method purpose
    received sent copy original information message confidential contact supplier delivery terms
    yes no other section group area region market research media program contract issue length
""")
_ONSETS = [*"bcdfghjklmnprstvwyzkmnst", "", "", *words_of("ch sh th br tr st pl qu gr")]
_VOWELS = [*"aaaeeeiioouuy", *words_of("ai ea ou ia ee oo")]
_CODAS = ["", "", "", "", "", *"nrslmtkhxd", "ng", "ck", "nt"]


def _read_word_list(path: Path) -> list[str]:
    if not path.is_file():
        return []
    words = path.read_text("utf-8", "replace").split()
    return [word for word in words if word.isascii() and word.isalpha()]


class English(Phrasebook):
    alphabet = ASCII
    fields = _FIELDS
    months = words_of("""January February March April May June July August September October
        November December Jan Feb Mar Apr Jun Jul Aug Sep Sept. Oct Nov Dec""")
    streets = words_of("Street St. Road Rd Avenue Ave. Lane Drive Blvd. Park Plaza Floor Suite")
    currencies = ("${}", "${}", "$ {}", "RM{}", "RM {}", "USD {}", "{} EUR")

    def __init__(self) -> None:
        self._dictionary = dictionary = _read_word_list(WORD_LIST)
        self._frequent = _read_word_list(FREQUENT_WORDS)
        self.word_source = (
            f"{len(dictionary):,} words of {WORD_LIST}"
            if dictionary
            else f"built-in words and generated pseudo-words, with no list at {WORD_LIST}"
        )

    def word(self, rng: Random) -> str:
        kind = rng.random()
        if kind < 0.22:
            return rng.choice(_COMMON)
        if kind < 0.4:
            return rng.choice(_FIELDS)
        if kind < 0.68 and self._frequent:
            return rng.choice(self._frequent)
        if kind < 0.9 and self._dictionary:
            # A dictionary's words are longer than those of running text.
            return min(rng.choices(self._dictionary, k=rng.randint(1, 3)), key=len)
        return "".join(
            rng.choice(_ONSETS) + rng.choice(_VOWELS) + rng.choice(_CODAS)
            for _ in range(rng.choice((1, 2, 2, 3)))
        )
