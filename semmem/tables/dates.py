"""Reading all the dates of a column as ISO text, if together they settle their order."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from semmem.text.patterns import lazy
from semmem.text.times import stated_date, to_datetime

DAY_LENGTH = len("2024-05-31")
_TIME = r"(?P<time>(?:T|,? (?:at )?)\d{1,2}:\d\d.{0,30})?"
_ISO = lazy(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|$)")
_ODD_ZONE = lazy(r"(?<=.{16})([-+]\d\d)(\d\d)?$")
_YEAR_FIRST = lazy(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_TIME}")
_YEAR_LAST = lazy(rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)\2(?P<year>\d{{4}}){_TIME}")
_DAY, _MONTH = r"\d\d?(?:st|nd|rd|th|\.)?", r"[A-Za-z]{3,9}\.?"
_SPELLED = lazy(
    rf"(?:[A-Za-z]{{3,9}},? )?(?:{_DAY}[ -]{_MONTH}|{_MONTH} {_DAY}),?[ -]\d{{4}}{_TIME}"
)


def looks_like_a_date(text: str) -> bool:
    return any(form.fullmatch(text.strip()) for form in (_YEAR_FIRST, _YEAR_LAST, _SPELLED))


def read_dates(texts: Sequence[str]) -> dict[str, str] | str:
    """The ISO form of each text that needs another, or else the first that is not surely a date.

    Times are given in UTC, unless all are ISO already and in one zone.
    """
    if not looks_like_a_date(texts[0]):
        return texts[0]
    if _sort_as_written(texts):
        return _as_sqlite_reads(texts)
    day_first, dates = _is_day_first(texts), {}
    for text in texts:
        plain = text.strip()
        if (parts := _YEAR_LAST.fullmatch(plain)) and day_first is not None:
            day, month = parts.group("a", "b") if day_first else parts.group("b", "a")
            plain = f"{parts['year']}-{month:0>2}-{day:0>2}{parts['time'] or ''}"
        ticks = stated_date(plain) if looks_like_a_date(plain) else None
        if ticks is None or (parts and day_first is None):
            return text
        moment = to_datetime(ticks).replace(tzinfo=None)
        dates[text] = (moment if ":" in plain else moment.date()).isoformat()
    return dates


def moment_beside(text: str, other: str) -> datetime:
    """An ISO time. If it names no zone, it is in that of the ISO time `other`, or else in UTC."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or datetime.fromisoformat(other).tzinfo or UTC)


def _as_sqlite_reads(texts: Sequence[str]) -> dict[str, str]:
    """SQLite's functions give null for a zone such as +00 or +0530, and for a decimal comma."""
    odd = (text for text in texts if "," in text or _ODD_ZONE.search(text, len(text) - 5))
    return {text: _ODD_ZONE.sub(_with_minutes, text.replace(",", ".")) for text in odd}


def _with_minutes(zone: re.Match[str]) -> str:
    return f"{zone[1]}:{zone[2] or '00'}"


def _sort_as_written(texts: Sequence[str]) -> bool:
    try:
        zones = {moment.tzinfo for moment in map(datetime.fromisoformat, texts)}
    except ValueError:
        return False
    separators = {text[10:11] for text in texts} - {""}
    return len(zones) == 1 and len(separators) <= 1 and all(map(_ISO.match, texts))


def _is_day_first(texts: Sequence[str]) -> bool | None:
    """`None` if the dates do not say. Those with points have the day first everywhere."""
    found = [parts for text in texts if (parts := _YEAR_LAST.fullmatch(text.strip()))]
    if any(int(parts["a"]) > 12 for parts in found):
        return True
    if any(int(parts["b"]) > 12 for parts in found):
        return False
    is_plain = all(parts["mark"] == "." or int(parts["a"]) == int(parts["b"]) for parts in found)
    return True if is_plain else None
