"""Labels (S3), handles (R7) and notes' names (N12), as shown and as given back."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from semmem.text.patterns import lazy

# A bracket that opens with a label. Words alone after it, as in [S3 bucket], make it none.
CITATION = lazy(
    r"[\[【]((?i:see |cf\. |sources?:? )?S\d+\b"
    r"(?:(?: ?[,;:]|[^\[\]【】\n\d]{0,40}\d)[^\[\]【】\n]{0,200})?)[\]】]"
)
_LABELS = lazy(r"\bS(\d{1,12})(?: ?[-–] ?S(\d{1,12}))?\b")
_RANGE = lazy(r"(\d{1,9})(?: ?(?:[-–—]+|to) ?(\d{1,9}))?")
_PLACES = lazy(
    rf"\b(?:(?P<page>pp?|pgs?|pages?)|ll?|lines?)\.? ?"
    rf"(?P<ranges>{_RANGE.pattern}(?:(?:,|,? and| &) ?{_RANGE.pattern})*)",
    re.IGNORECASE,
)
_JOINING = lazy(r"^(?:[\s,;:&/()]|and\b)+|(?:[\s,;:&/()]|\band)+$")
_LONGEST_RANGE = 20
_NUMBERED = lazy(r"\[?(S|R|capture:|run:)([0-9]{1,12})\]?")
_NOTE = lazy(r"\[?(?:note )?N([0-9]{1,12})[:\]]?", re.IGNORECASE)


class Cited(NamedTuple):
    """One label of a citation such as [S3, pp. 2-4, table 1], and what follows it."""

    label: str
    # Its pages and lines, as they were written and as numbers.
    place: str
    pages: list[range]
    lines: list[range]
    remark: str


def citation(label: str) -> str:
    return f"[{label}]"


def labels_in(text: str) -> list[str]:
    """The labels that `text` cites, each once."""
    return [*dict.fromkeys(each.label for each in cited_in(text))]


def cited_in(text: str) -> Iterator[Cited]:
    for bracket in CITATION.findall(text):
        pieces = _LABELS.split(bracket)
        for first, last, rest in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            *others, final = _numbers(first, last)
            yield from (Cited(f"S{number}", "", [], [], "") for number in others)
            yield _with_place(f"S{final}", rest)


def _numbers(first: str, last: str | None) -> list[int]:
    between = _range(first, last)
    return [*between] if len(between) <= _LONGEST_RANGE else [between[0], between[-1]]


def _range(first: str, last: str | None) -> range:
    low, high = sorted((int(first), int(last or first)))
    return range(low, high + 1)


def _with_place(label: str, rest: str) -> Cited:
    places, pages, lines = [*_PLACES.finditer(rest)], list[range](), list[range]()
    for place in places:
        listed = pages if place["page"] else lines
        listed += (_range(*each) for each in _RANGE.findall(place["ranges"]))
    remark = _JOINING.sub("", _PLACES.sub("", rest))
    return Cited(label, ", ".join(place[0] for place in places), pages, lines, remark)


def numbered(name: str) -> tuple[str, int]:
    """("S", 3) for "S3" or "[S3]"; likewise "R", "capture:" and "run:". Else ("", 0)."""
    match = _NUMBERED.fullmatch(name)
    return (match[1], int(match[2])) if match else ("", 0)


def note_number(name: str) -> int | None:
    """12 for "N12", also as it opens a line: "note N12:"."""
    match = _NOTE.fullmatch(name.strip())
    return int(match[1]) if match else None
