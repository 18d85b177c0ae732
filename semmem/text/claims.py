"""Sentences that make the same claim, except for a number or a negation."""

import re
from collections.abc import Iterable
from functools import lru_cache

from semmem.text.numbers import NUMBER_WORDS, numbers
from semmem.text.patterns import lazy
from semmem.text.terms import STOP_WORDS, is_loose, terms
from semmem.text.times import MONTHS

_NEGATIONS = "not no never cannot nicht kein keine nie pas jamais nunca"
_CONTRACTED = "don doesn didn isn aren wasn weren hasn haven hadn couldn wouldn shouldn"
_NEGATION = lazy(rf"\b(?:{_NEGATIONS.replace(' ', '|')})\b(?!\.? ?\d| only)|n['’]t\b", re.I)
_VARIABLE = {*terms(f"{_NEGATIONS} {_CONTRACTED} {' '.join(NUMBER_WORDS)} million billion")}
_DIGIT = lazy(r"\d")
# A number after one of these is a date or an amount, not part of a name.
_MONTHS = {name.casefold()[:length] for name in MONTHS for length in (3, None)}
_NOT_NAMES = {*STOP_WORDS, *_MONTHS, "sept", "usd", "eur", "gbp"}
_NUMBERED_NAME = lazy(r"\b([A-Z][A-Za-z]*)[ -]?(\d[\d.]*)")


def claim_of(own_terms: Iterable[str]) -> str:
    """A sentence's terms minus numbers and negations: a key that contradicting sentences share."""
    return " ".join(sorted(filter(_is_fixed, own_terms)))


@lru_cache(maxsize=100_000)
def _is_fixed(term: str) -> bool:
    return not (is_loose(term) or term in _VARIABLE or _DIGIT.search(term))


def disagree(one: str, other: str) -> bool:
    """Whether two sentences with the same claim differ in exactly one number, or a negation."""
    if _numbered_names(one) != _numbered_names(other):
        return False  # different subjects, such as Apollo 11 and Apollo 12
    ours, theirs = numbers(one), numbers(other)
    if bool(_NEGATION.search(one)) != bool(_NEGATION.search(other)):
        return ours == theirs
    return len(ours - theirs) == len(theirs - ours) == 1


def _numbered_names(text: str) -> set[tuple[str, str]]:
    found = ((name.casefold(), number.rstrip(".")) for name, number in _NUMBERED_NAME.findall(text))
    return {pair for pair in found if pair[0] not in _NOT_NAMES}
