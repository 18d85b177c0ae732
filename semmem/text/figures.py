"""Telling a table's figures from its years and its units."""

import re

from semmem.text.patterns import lazy

YEAR = lazy(r"(?:1[5-9]|20)\d\d")
NUMBER = lazy(r"[$€£¥(\s<>~+−–-]*\.?\d[\d\s,.']*(?:[eE][+-]?\d+)?[)%\s]*")
MISSING = lazy(r"n/?a|nan|null|none|tbd|[$€£¥]? ?[?–—-]+ ?%?", re.IGNORECASE)
CURRENCY = lazy(r"[A-Z]{0,2}[$€£¥]")
# What closes a figure, and is often set apart from it so that the digits line up.
CLOSING = lazy(r"\)|%|\)%|%\)")

_SCALE = (
    r"(?<![\d.,] )(?<!\d)\b(?:thousands?|[mb]illions?|tausend|tsd|mio|mrd|milliers|millionen)\b"
    r"|[$€£¥] ?['’]?000s?\b|['’]000s?\b|\b000['’]?s\b|[$€£](?:m|bn|k)\b|\bin (?:percent|teur)\b"
)
_HAS_SCALE = lazy(_SCALE, re.IGNORECASE)
_STATED_UNIT = lazy(
    r"\([^()]{1,150}\)|(?:\b(?:amounts|dollars) )?\bin (?:\S{1,3} )?(?:thousand|[mb]illion)s?\b"
    r"(?: of (?:U\.?S\.? )?(?:dollars|euros|pounds|[A-Z]{3}\b))?(?:,? except [^.:;()]{1,80})?",
    re.IGNORECASE,
)
_BARE_UNIT = lazy(r"(?:\S{1,4} )?\S+(?: of \w+)?")


def is_figure(cell: str) -> bool:
    """Whether `cell` is a numeric value. Years are excluded, since they may be column names."""
    return bool(NUMBER.fullmatch(cell)) and not YEAR.fullmatch(cell.strip())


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
