"""Extracts a text's numbers in canonical form, for checking a claim against its evidence."""

import re

from semmem.text.patterns import lazy
from semmem.text.unicode import normalized

_UNITS = """two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
# "one" is left out: it is more often a pronoun.
_WORDS = {word: value for value, word in enumerate(_UNITS.split(), 2)} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
NUMBER_WORDS = tuple(_WORDS)
_SCALES = {"m": "million", "mn": "million", "b": "billion", "bn": "billion", "tn": "trillion"}
_NUMBER = lazy(
    r"(?P<sign>(?<![^\s(:=])[-−](?=[$€£]?\d))?[$€£]?"
    r"(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:[.,]\d+)*)(?P<scale>(?:bn|mn|tn|(?-i:[MB]))\b)?"
    rf"|\b(?P<word>{'|'.join(_WORDS)})(?:-(?P<unit>one|{'|'.join(_UNITS.split()[:8])}))?\b"
    r"|\b(?P<large>million|billion|trillion)",
    re.IGNORECASE,
)
_GROUPED = lazy(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?")


def numbers(text: str) -> set[str]:
    """Canonical numbers: "1,200.50" is "1200.5", "twelve" is "12". Keeps signs and scale words."""
    found = set()
    for match in _NUMBER.finditer(normalized("NFKC", text)):
        if digits := match["digits"]:
            digits = digits.replace(",", "") if _GROUPED.fullmatch(digits) else digits
            digits = re.sub(r"^0+(?=\d)", "", digits)
            if digits.count(".") == 1 and not re.search(r"\.\d{3}$", digits):
                digits = digits.rstrip("0").rstrip(".") or "0"
            found.add("-" + digits if match["sign"] else digits)
            if match["scale"]:
                found.add(_SCALES[match["scale"].casefold()])
        elif match["word"]:
            unit = _WORDS.get(match["unit"].casefold(), 1) if match["unit"] else 0
            found.add(str(_WORDS.get(match["word"].casefold(), 0) + unit))
        else:
            found.add(match["large"].casefold())
    return found
