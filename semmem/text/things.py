"""Finds the items that a question lists or compares, as in "How do A, B and C handle X?"."""

import re

from semmem.text.patterns import lazy
from semmem.text.terms import STOP_WORDS

_WORD = r"(?:[a-z]*[A-Z][\w+#]*|[a-z]+_\w+|\d{4}\.\d{4,5})(?:[-./]\w+)*"
_THING = rf'"[^"]{{1,80}}"|“[^”]{{1,80}}”|(?:the )?{_WORD}(?: {_WORD}| \d+\b){{0,5}}'
_JOINT = r",? (?:and|or|vs\.?|versus) "
_LIST = lazy(rf"(?<!\w)(?:{_THING})(?:(?:, (?:{_THING})){{0,10}}{_JOINT}(?:{_THING}))+")
_COMPARED = lazy(
    r"\b(?i:compare|between|each of|both) "
    r"((?:[\w -]{2,40}, ){0,10}[\w -]{2,40}?,? (?:and|with) [\w -]{2,40}?)"
    r"(?=[?.:,]|$| (?:in|on|for|by|when|as)\b)"
)
_LONGEST_QUESTION = 600


def things_in(question: str) -> list[str]:
    """The listed names or compared items in `question`. Empty unless there are at least two."""
    question = question[:_LONGEST_QUESTION]
    listed = max((each[0] for each in _LIST.finditer(question)), key=len, default="")
    parts = re.findall(_THING, listed) if listed else []
    if not listed and (compared := _COMPARED.search(question)):
        parts = re.split(rf"{_JOINT}|, | with ", compared[1])
    found = [*filter(None, map(_bare, parts))]
    return [*dict.fromkeys(found)] if len(found) > 1 else []


def _bare(thing: str) -> str:
    """Strip quotes, and a leading stop word or a verb such as "Compare"."""
    first, _, rest = thing.strip('"“” ').partition(" ")
    opens = first.casefold() in (*STOP_WORDS, "compare", "contrast") and first != "A"
    return rest if opens else f"{first} {rest}".strip()
