"""Ways to make a true sentence false. Each returns `None` if the sentence gives it no hold."""

from __future__ import annotations

import calendar
import random
import re
from collections.abc import Callable, Sequence

Spoiler = Callable[[str, str, random.Random], str | None]

_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*\b")
_MONTHS = calendar.month_name[1:]
_UNITS = [
    ("miles", "kilometres", "metres", "feet", "inches", "km", "mi", "ft", "cm"),
    ("years", "months", "weeks", "days", "hours", "minutes"),
    ("tons", "kilograms", "pounds", "kg"),
    ("million", "billion", "thousand"),
    ("acres", "hectares"),
    ("percent", "points"),
]
_OPPOSITES = """more:less higher:lower larger:smaller increased:decreased increase:decrease
better:worse before:after earlier:later longer:shorter older:younger faster:slower above:below
largest:smallest highest:lowest most:least greater:lesser outperforms:underperforms"""
_OPPOSITE = {
    a: b for pair in _OPPOSITES.split() for a, b in (pair.split(":"), pair.split(":")[::-1])
}


def _replaced(
    sentence: str, pattern: str, rng: random.Random, by: Callable[[str], str]
) -> str | None:
    if not (found := [*re.finditer(pattern, sentence)]):
        return None
    match = rng.choice(found)
    return sentence[: match.start()] + by(match[0]) + sentence[match.end() :]


def _another(word: str, among: Sequence[str], rng: random.Random) -> str:
    return rng.choice([each for each in among if each != word])


def name(sentence: str, evidence: str, rng: random.Random) -> str | None:
    """The new name is from elsewhere in the evidence, as a model's mistake would be."""
    words = set(re.findall(r"\w+", sentence)).union(_MONTHS)
    others = sorted({each for each in _NAME.findall(evidence) if words.isdisjoint(each.split())})
    own = rf"(?!{'|'.join(_MONTHS)}){_NAME.pattern}"
    return _replaced(sentence, own, rng, lambda _: rng.choice(others)) if others else None


def unit(sentence: str, _: str, rng: random.Random) -> str | None:
    alike = {word: group for group in _UNITS for word in group}
    pattern = rf"(?<=\d[ \xa0])(?:{'|'.join(alike)})\b"
    return _replaced(sentence, pattern, rng, lambda word: _another(word, alike[word], rng))


def date(sentence: str, evidence: str, rng: random.Random) -> str | None:
    """A year becomes another from the evidence, if that has one."""
    year = r"\b(?:1\d|20)\d\d\b"
    years = sorted(set(re.findall(year, evidence)) - set(re.findall(year, sentence)))

    def other(word: str) -> str:
        if word in _MONTHS:
            return _another(word, _MONTHS, rng)
        return rng.choice(years) if years else str(int(word) + rng.randint(1, 9))

    return _replaced(sentence, rf"{year}|\b(?:{'|'.join(_MONTHS)})\b", rng, other)


def negation_dropped(sentence: str, _: str, rng: random.Random) -> str | None:
    return _replaced(sentence, r" (?:not|never)\b(?! only)|(?<=can)not\b", rng, lambda _: "")


def negation_added(sentence: str, _: str, rng: random.Random) -> str | None:
    verb = r"\b(?:is|was|are|were|can|will)\b(?! not| never|['’])"
    return _replaced(sentence, verb, rng, lambda word: f"{word} not")


def comparison(sentence: str, _: str, rng: random.Random) -> str | None:
    return _replaced(sentence, rf"\b(?:{'|'.join(_OPPOSITE)})\b", rng, _OPPOSITE.__getitem__)


def label(sentence: str, _: str, rng: random.Random) -> str | None:
    return sentence.replace("[S1]", rng.choice(["[S2]", "[S3]"]))


SPOILERS: dict[str, Spoiler] = {
    each.__name__.replace("_", " "): each
    for each in (unit, negation_dropped, comparison, date, name, negation_added, label)
}
