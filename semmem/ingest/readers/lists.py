"""The labels of a list's items, such as "(b)" or "iv.", by which other text refers to them."""

import re

_ROMAN = r"(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})"
# The label of an item that is lettered, or numbered in brackets.
LABEL = re.compile(
    rf"\s*(?:\((?:[a-zA-Z]|\d{{1,2}}|(?i:{_ROMAN}))\)|(?:[a-zA-Z]|(?i:{_ROMAN}))\))\s"
)
# The same with a full stop, which at the start of a wrapped line may also be a name's initial.
DOTTED_LABEL = re.compile(rf"\s*(?:[a-z]|{_ROMAN})\.\s")
_NUMERALS = {
    "m": 1000,
    "cm": 900,
    "d": 500,
    "cd": 400,
    "c": 100,
    "xc": 90,
    "l": 50,
    "xl": 40,
    "x": 10,
    "ix": 9,
    "v": 5,
    "iv": 4,
    "i": 1,
}


def label(number: int, style: str) -> str:
    """The `number`th label in a style that is named by its first: "a", "A", "i", "I" or "1"."""
    if style in ("a", "A") and 0 < number <= 26:
        return chr(ord(style) + number - 1)
    if style not in ("i", "I") or not 0 < number < 4000:
        return str(number)
    roman = ""
    for numeral, value in _NUMERALS.items():
        count, number = divmod(number, value)
        roman += numeral * count
    return roman if style == "i" else roman.upper()


def item_starts(lines: list[str]) -> list[int]:
    """The lines of a paragraph that open a lettered item. One alone may be a wrapped reference."""
    found = [at for at, line in enumerate(lines) if LABEL.match(line) or DOTTED_LABEL.match(line)]
    if len(found) < 2:
        return []
    is_introduced = found[0] == 0 or lines[found[0] - 1].rstrip().endswith((":", ".", "—", "-"))
    return found if is_introduced or len(found) > 2 else []
