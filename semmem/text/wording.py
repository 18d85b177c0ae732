"""A sentence's words, as the check of a claim needs them."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from semmem.text import lexicon
from semmem.text.numbers import NUMBER_WORDS, numbers
from semmem.text.terms import STOP_WORDS, UNSPACED, fold, terms
from semmem.text.times import MONTHS

_WORD = re.compile(
    rf"km/h|per cent\b|\d+(?:[.,]\d+)*|[{UNSPACED}]|[^\W\d_{UNSPACED}]+|[%$€£¥]|[,;:()]"
)
_CONTRACTION = re.compile(r"(?:(?<=\bca)|(?<=\bwo))?n['’]t\b")
_ISO_MONTH = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])(?:-(\d\d))?\b")
_BEFORE_A_UNIT = ("square", "sq", "cubic", "degrees", "metric", "us", "basis")
_CLAUSE_ENDS = frozenset([*",;:()", "but", "while", "whereas", "although", "because", "which"])


class Word(NamedTuple):
    text: str
    lower: str
    # What the forms of a word share; empty for punctuation and stop words.
    root: str

    @property
    def is_capitalised(self) -> bool:
        return self.text[0].isupper()


class Wording:
    def __init__(self, text: str) -> None:
        self.text = text
        plain = _CONTRACTION.sub(" not", fold(text))
        plain = _ISO_MONTH.sub(lambda m: f"{m[3] or ''} {MONTHS[int(m[2]) - 1]} {m[1]}", plain)
        self.words = [Word(each, each.casefold(), _root(each)) for each in _WORD.findall(plain)]
        self.roots = {word.root for word in self.words} - {""}

    @cached_property
    def numbers(self) -> set[str]:
        return numbers(re.sub(r"\b[Tt]he two\b", "both", self.text))

    @cached_property
    def implied_numbers(self) -> set[str]:
        """Its numbers, and those that a paraphrase may make of "one", "fourth" or "both"."""
        spelled = (lexicon.OTHER_NUMBERS.get(word.lower) for word in self.words)
        return numbers(self.text).union(filter(None, spelled))

    @cached_property
    def initials(self) -> str:
        """The first letters of its words, in which an acronym's letters stand together."""
        return "".join(word.lower[0] for word in self.words if word.root)

    @cached_property
    def units(self) -> dict[str, set[str]]:
        """The units that stand with each number."""
        found: dict[str, set[str]] = {}
        for at, word in enumerate(self.words):
            after = [w.lower for w in self.words[at + 1 : at + 4] if w.lower not in _BEFORE_A_UNIT]
            sign = self.words[at - 1].text if at and self.words[at - 1].text in "$€£¥" else ""
            spelled = (sign, *(each.replace(" ", "-") for each in after[:1]))
            if units := {lexicon.UNITS[each] for each in spelled if each in lexicon.UNITS}:
                for number in numbers(word.text) - {*lexicon.UNITS.values()}:
                    found.setdefault(number, set()).update(units)
        return found

    def clause(self, at: int, step: int) -> Iterator[Word]:
        """The words after `at`, or before it if `step` is -1, as far as its clause goes."""
        for word in self.words[at + 1 :] if step > 0 else reversed(self.words[:at]):
            if word.lower in _CLAUSE_ENDS:
                return
            yield word

    def near(self, at: int, step: int, most: int) -> list[str]:
        """The roots of the nearest words on one side of `at`."""
        side = self.words[at + 1 :] if step > 0 else self.words[:at][::-1]
        return [word.root for word in side if word.root][:most]


def _root(word: str) -> str:
    if word[0].isdigit() or word.casefold() in NUMBER_WORDS:
        return min(numbers(word), default=word)
    if word in lexicon.DATE_WORDS:
        return lexicon.DATE_WORDS[word]
    if not word[0].isalpha() or (word.casefold() in STOP_WORDS and not word[1:].isupper()):
        return ""
    # Six letters of the stem also join "Armenia" to "Armenian", and forms in other languages.
    return next(iter(terms(word.upper())), word.casefold())[:6]
