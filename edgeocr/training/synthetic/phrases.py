"""The kinds of line that documents hold, built from one language's words."""

import string
from abc import ABC, abstractmethod
from collections.abc import Sequence
from random import Random
from typing import Literal

ValueKind = Literal["name", "address", "word", "words", "phone", "date", "reference", "price"]
ASCII = string.ascii_letters + string.digits + string.punctuation

_MARKED = (
    *("{}:", "{}:", "{}:", "{},", "{},", "{},", "{}.", "{}.", "{}.", "({})", "({}", "{})", "{};"),
    *('"{}"', "{}'s", "{}?", "{}!", "*{}", "{}-", "[{}]", "'{}'", "#{}", "{}/", "<{}>", "{}(s)"),
)
_JOINERS = (*" " * 40, ", ", ", ", ". ", " & ", "-", "/", " - ", ": ", " / ")
_CODES = (
    *("########", "#####", "######", "#############", "AA-#####", "A##", "AA####", "A#A #A#"),
    *("(######-A)", "###-###-####", "(###) ###-####", "##-#### ####", "+## ###-#######", "AAA"),
    *("****####", "AA/##/####", "XXXXXXXX", "XXXX-XXXX", "XXXXX", "000#########", "A.A.", "##-##"),
)
_PHONES = ("###-###-####", "(###) ###-####", "##-#### ####", "0#########")
_REFERENCES = ("AA-#####", "########", "AA/##/####")
_CODE_LETTERS = {
    "#": string.digits,
    "A": string.ascii_uppercase,
    "X": string.ascii_uppercase + string.digits * 2,
}
_LINES_BETWEEN_DRILLS = 40
_DRILLED_AT_ONCE = 6
_UNITS = ("%", "%", "x", "X", "g", "G", "kg", "KG", "ml", "ML", "mm", "MM", " mg", " pcs", "L", ".")


def words_of(text: str) -> list[str]:
    return text.split()


def _filled(pattern: str, rng: Random) -> str:
    return "".join(rng.choice(_CODE_LETTERS.get(slot, slot)) for slot in pattern)


def _code(rng: Random) -> str:
    return _filled(rng.choice(_CODES), rng)


def _number(rng: Random) -> str:
    return str(rng.randrange(10 ** rng.choice((1, 1, 2, 2, 3, 4))))


def _quantity(rng: Random) -> str:
    return _number(rng) + (rng.choice(_UNITS) if rng.random() < 0.5 else "")


def _time(rng: Random) -> str:
    hour, minute, second = rng.randrange(24), rng.randrange(60), rng.randrange(60)
    half = rng.choice((" AM", " PM", "PM", "am", " p.m."))
    clock = f"{hour:02}:{minute:02}"
    return rng.choice((clock, f"{clock}:{second:02}", f"{hour % 12 + 1}:{minute:02}{half}"))


class Phrasebook(ABC):
    alphabet: str
    """Every character that the lines may hold, apart from the space."""
    fields: Sequence[str]
    months: Sequence[str]
    streets: Sequence[str]
    currencies: Sequence[str]
    word_source: str

    @abstractmethod
    def word(self, rng: Random) -> str: ...

    def amount(self, rng: Random) -> str:
        value = rng.randrange(10 ** rng.choice((2, 3, 3, 4, 4, 5, 7))) / 100
        return rng.choice(("{:.2f}", "{:,.2f}", "{:.1f}0", "{:,.0f}.00", "{:,.0f}")).format(value)

    def joiner(self, rng: Random) -> str:
        return rng.choice(_JOINERS)

    def specimen(self, character: str, rng: Random) -> str:
        """The character with whatever it needs to be printed properly."""
        return character

    def line(self, index: int, rng: Random) -> str:
        if index % _LINES_BETWEEN_DRILLS == _LINES_BETWEEN_DRILLS - 1:
            return self._drill(index // _LINES_BETWEEN_DRILLS, rng)
        kinds = {
            self._single_word: 33,
            self._prose: 23,
            self._field: 12,
            self._price: 7,
            self._item: 4,
            self._date: 4,
            _code: 5,
            _quantity: 4,
            self._address: 3,
            self._person: 1.5,
            self._web_address: 1,
            self._any_character: 1,
        }
        text = rng.choices(list(kinds), list(kinds.values()))[0](rng)
        case = rng.random()
        if case < 0.36:
            return text.upper()
        if case < 0.66:
            return " ".join(word[:1].upper() + word[1:] for word in text.split(" "))
        return text[0].upper() + text[1:] if case < 0.76 else text

    def value(self, kind: ValueKind, rng: Random) -> str:
        """What a form's field of this kind might be filled with."""
        if kind in ("phone", "reference"):
            return _filled(rng.choice(_PHONES if kind == "phone" else _REFERENCES), rng)
        if kind in ("date", "price"):
            return (
                self._date(rng)
                if kind == "date"
                else rng.choice(self.currencies).format(self.amount(rng))
            )
        count = {"name": 2, "words": rng.randint(2, 4)}.get(kind, 1)
        text = (
            self._address(rng)
            if kind == "address"
            else " ".join(self.word(rng) for _ in range(count))
        )
        return text.capitalize() if kind == "words" else string.capwords(text)

    def _words(self, count: int, rng: Random) -> str:
        return self.word(rng) + "".join(self.joiner(rng) + self.word(rng) for _ in range(count - 1))

    def _single_word(self, rng: Random) -> str:
        return (rng.choice(_MARKED) if rng.random() < 0.25 else "{}").format(self.word(rng))

    def _prose(self, rng: Random) -> str:
        text = self._words(rng.choice((2, 2, 2, 3, 3, 3, 4, 5, 6)), rng)
        return (rng.choice(_MARKED) if rng.random() < 0.25 else "{}").format(text)

    def _price(self, rng: Random) -> str:
        price = self.amount(rng)
        if rng.random() < 0.3:
            price = rng.choice(self.currencies).format(price)
        return rng.choice((*["{}"] * 12, "-{}", "({})", "@{}", "{} T", "= {}", "{}*")).format(price)

    def _date(self, rng: Random) -> str:
        day, month, year = rng.randint(1, 31), rng.randint(1, 12), rng.randint(1960, 2039)
        name, mark = rng.choice(self.months), rng.choice("///--.")
        date = rng.choice(
            (
                f"{day:02}{mark}{month:02}{mark}{year}",
                f"{month}{mark}{day}{mark}{year % 100:02}",
                f"{year}{mark}{month:02}{mark}{day:02}",
                f"{day} {name} {year}",
                f"{name} {day}, {year}",
            )
        )
        return rng.choice((date, date, date, f"{date} {_time(rng)}", _time(rng)))

    def _field(self, rng: Random) -> str:
        name = " ".join(rng.choices(self.fields, k=rng.choice((1, 1, 2))))
        mark = rng.choice((": ", ": ", " : ", ":", " ", " ", " #", "# "))
        if rng.random() < 0.25:
            return (name + mark).strip()
        return name + mark + rng.choice((self._price, self._date, self.word, _code, _quantity))(rng)

    def _item(self, rng: Random) -> str:
        parts = [self._words(rng.randint(1, 2), rng), _quantity(rng)]
        rng.shuffle(parts)
        return " ".join([*parts, self._price(rng)] if rng.random() < 0.3 else parts)

    def _address(self, rng: Random) -> str:
        place, street, number = self.word(rng), rng.choice(self.streets), _number(rng)
        return rng.choice(
            (
                f"{number} {place} {street}",
                f"{number}, {street} {place} {_number(rng)}/{rng.randint(1, 30)},",
                f"{rng.randrange(10**5):05} {place}, {self.word(rng)}.",
            )
        )

    def _person(self, rng: Random) -> str:
        initials = [f"{letter}." for letter in rng.choices(string.ascii_uppercase, k=2)]
        name = self.word(rng).capitalize()
        return rng.choice((initials[0], f"{initials[0]} {name}", " ".join([*initials, name])))

    def _web_address(self, rng: Random) -> str:
        first, second = ("".join(rng.choices(string.ascii_lowercase, k=n)) for n in (4, 5))
        form = rng.choice(("www.{}{}.com", "{}@{}.org", "http://{}.net/{}", "{}_{}.pdf"))
        return form.format(first, second)

    def _any_character(self, rng: Random) -> str:
        return self.specimen(rng.choice(self.alphabet), rng)

    def _drill(self, turn: int, rng: Random) -> str:
        """Goes through the alphabet by turns, so that every character is sure to occur."""
        due = range(turn * _DRILLED_AT_ONCE, (turn + 1) * _DRILLED_AT_ONCE)
        parts = [self.specimen(self.alphabet[place % len(self.alphabet)], rng) for place in due]
        parts += [self._any_character(rng), _number(rng), self.word(rng)]
        rng.shuffle(parts)
        return "".join(part + rng.choice(("", "", "", " ")) for part in parts).strip()
