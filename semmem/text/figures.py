"""Telling a table's figures from its years and its units."""

import re

from semmem.text.patterns import lazy

YEAR = lazy(r"(?:1[5-9]|20)\d\d")
_SIGNS = "$€£¥₹₩₽₺₪"
CURRENCY = lazy(rf"[A-Z]{{0,2}}[{_SIGNS}]")
NUMBER = lazy(
    rf"(?:[A-Z]{{1,2}}\$)?[{_SIGNS}(\s<>≤≥~+−–-]*\.?\d[\d\s,.'’]*(?:[eE][+-]?\d+)?[)%\s]*"
)
MISSING = lazy(rf"n/?a|n[./][am]\.?|nan|null|none|tbd|[{_SIGNS}]? ?[?–—-]+ ?%?", re.IGNORECASE)
# What closes a figure, and is often set apart from it so that the digits line up.
CLOSING = lazy(r"\)|%|\)%|%\)")

_NUMBERED = r" ?[A-Z]?\.?[\dIVX]+(?:[.-]\d+)?(?:[:.](?!\d)| [A-Z–—|-]|$)"
_TABLE = r"table|tab\.|tabelle|tableau|tabla"
TABLE_CAPTION = lazy(rf"(?i:{_TABLE}){_NUMBERED}")
CAPTION = lazy(rf"(?i:{_TABLE}|figure|fig\.|abbildung|algorithm){_NUMBERED}")

# What may follow a figure: a spread, a note's mark, stars, or more figures in brackets.
_MARKS = r"(?: ?(?:±[\d ,.%]{1,20}|\^\S{1,8}|[*†‡]{1,4}|[(\[][\d\s,.;%±+−–-]{1,30}[)\]])){0,3}"
_FIGURE = lazy(rf"(?!\s*{YEAR.pattern}{_MARKS}\s*$){NUMBER.pattern}{_MARKS}")
_SUFFIX = lazy(r"(?<=[\d)%]) ?(?:[kKMBx×]|bn|mn?|pp?|bps|ms|\(\w{1,7}\))$")
_DATE = lazy(r"\d\d?\.\d\d?\.\d{4}")

_HAS_SCALE = lazy(
    r"(?<![\d.,] )(?<!\d)\b(?:thousands?|(?:[mb]|tr)illions?|lakhs?|crores?"
    r"|tausend|tsd|mio|mrd|millionen|milliarden|milliers|milliards|millones|milioni)\b"
    rf"|[{_SIGNS}] ?(?:['’]?000s?|mn?|bn|k)\b|['’]000s?\b|\b000['’]?s\b|\bin percent\b"
    r"|(?-i:\b[kKMT](?:EUR|USD|CHF|SEK|NOK|DKK)\b|\b(?:EUR|USD|GBP|CHF|SEK|NOK|DKK) ?(?:m|bn)\b)",
    re.IGNORECASE,
)
_STATED_UNIT = lazy(
    r"\([^()]{1,150}\)|(?:\b(?:amounts|dollars) )?\bin (?:\S{1,3} )?(?:thousand|[mb]illion)s?\b"
    r"(?: of (?:U\.?S\.? )?(?:dollars|euros|pounds|[A-Z]{3}\b))?(?:,? except [^.:;()]{1,80})?",
    re.IGNORECASE,
)
_BARE_UNIT = lazy(r"(?:\S{1,4} )?\S+(?: of \w+)?")


def is_figure(cell: str) -> bool:
    """Whether `cell` is a numeric value. Years are excluded, since they may be column names."""
    return bool(_FIGURE.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether it is a figure, an amount such as "1.3B" that might also be a name, or a dash."""
    bare = _SUFFIX.sub("", cell)
    if is_figure(bare):
        return not all(map(YEAR.fullmatch, bare.split())) and not _DATE.fullmatch(cell)
    return bool(MISSING.fullmatch(cell))


def has_scale(text: str) -> bool:
    """Whether it says that figures are in thousands or the like. "$5 million" does not."""
    return bool(_HAS_SCALE.search(text))


def unit_in(text: str) -> str:
    """The words that state a table's unit, such as "(in thousands, except per share data)"."""
    return next((found[0] for found in _STATED_UNIT.finditer(text) if has_scale(found[0])), "")


def is_unit(text: str) -> bool:
    """Whether it states a unit and nothing else."""
    text = text.rstrip(".:")
    return has_scale(text) and (unit_in(text) == text or bool(_BARE_UNIT.fullmatch(text)))
