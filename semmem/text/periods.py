"""The period that a question is about, such as "in June 2023" or "last week"."""

import re
from datetime import UTC, datetime

from semmem.text.times import DAY, MONTHS, to_datetime, to_ticks

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_DATE = re.compile(rf"\b(?:{_DAY} (?:of )?)?({_MONTH})\.?(?: {_DAY})?,? (\d{{4}})\b", re.I)
_NUMERIC = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?\b|\b(?:[Ii]n|during) ((?:19|20)\d\d)\b")
_RELATIVE = re.compile(
    r"\b(?:(today|yesterday)|(this|last|past) (\d{1,3} )?(day|week|month|year)s?"
    r"|(\d{1,3}|an?|one|two|three) (day|week|month|year)s? ago)\b",
    re.IGNORECASE,
)
_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3}


def period_in(question: str, now: int) -> tuple[int, int] | None:
    """The period that `question` names, as a half-open range of ticks, or `None`."""
    try:
        if date := _DATE.search(question):
            month = [name[:3] for name in MONTHS].index(date[2][:3].title()) + 1
            return _calendar(int(date[4]), month, int(date[1] or date[3] or 0))
        if numeric := _NUMERIC.search(question):
            return _calendar(int(numeric[1] or numeric[4]), *(int(numeric[n] or 0) for n in (2, 3)))
        return _relative(found, now) if (found := _RELATIVE.search(question.lower())) else None
    except (ValueError, OverflowError):
        return None  # such as 31 June, or an identifier that looks like a date


def _calendar(year: int, month: int = 0, day: int = 0) -> tuple[int, int]:
    start = to_ticks(datetime(year, month or 1, day or 1, tzinfo=UTC))
    following = (year + month // 12, month % 12 + 1) if month else (year + 1, 1)
    return start, start + DAY if day else to_ticks(datetime(*following, 1, tzinfo=UTC))


def _relative(found: re.Match[str], now: int) -> tuple[int, int]:
    named, which, count, unit, back, back_unit = found.groups()
    if which == "past" or count:
        return now - int(count or 1) * _DAYS[unit] * DAY, now + 1
    steps = int(_COUNTS.get(back, back)) if back else (named or which) in ("yesterday", "last")
    unit, today = unit or back_unit or "day", to_datetime(now)
    if unit == "year":
        return _calendar(today.year - steps)
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - steps, 12)
        return _calendar(year, month + 1)
    elapsed = today.weekday() if unit == "week" else 0
    start = (now // DAY - elapsed - steps * _DAYS[unit]) * DAY
    return start, start + _DAYS[unit] * DAY
