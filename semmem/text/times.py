"""Dates and times. The store keeps them as ticks: whole microseconds since 1970, in UTC."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import TypeAlias

from semmem.errors import InputError

When: TypeAlias = date | datetime | str
Clock: TypeAlias = Callable[[], datetime]

DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
)
_NUMERIC_DAY = re.compile(r"\s*(\d{1,2})([/.-])(\d{1,2})\2(\d{2,4})\b")


def system_clock() -> datetime:
    return datetime.now(UTC)


def to_ticks(moment: datetime) -> int:
    """A time without a zone is taken to be UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _TICK


def to_datetime(ticks: int) -> datetime:
    return _EPOCH + ticks * _TICK


def iso_day(ticks: int) -> str:
    return to_datetime(ticks).date().isoformat()


def day_in_words(ticks: int) -> str:
    day = to_datetime(ticks)
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}"


def span(when: When, argument: str) -> tuple[int, int]:
    """The first and last tick of `when`: a whole day, or one moment."""
    parsed = _parse(when, argument) if isinstance(when, str) else when
    if isinstance(parsed, datetime):
        ticks = to_ticks(parsed)
        if not to_ticks(datetime.min.replace(tzinfo=UTC)) <= ticks < _END_OF_TIME:
            raise InputError(f"{argument} {when!r} is outside the years 1 to 9999.")
        return ticks, ticks
    if isinstance(parsed, date):
        start = to_ticks(datetime(parsed.year, parsed.month, parsed.day, tzinfo=UTC))
        return start, start + DAY - 1
    raise InputError(f"{argument} must be a date, a datetime or text, not {type(when).__name__}.")


def stated_date(text: object) -> int | None:
    """Parse a date stated by a page or a tool. `None` if it is invalid or ambiguous."""
    if not isinstance(text, str):
        return None
    try:
        return span(text, "date")[0]
    except InputError:
        return None  # such as "3 days ago"


_END_OF_TIME = to_ticks(datetime.max.replace(tzinfo=UTC))


def _parse(text: str, argument: str) -> date | datetime:
    for parse_iso in (date.fromisoformat, datetime.fromisoformat):
        try:
            return parse_iso(text.strip())
        except ValueError:
            continue
    advice = "write it as 2024-05-31 or 2024-05-31T14:00:00Z"
    if match := _NUMERIC_DAY.match(text):
        first, second = int(match[1]), int(match[3])
        if len(match[4]) < 4 or (first != second and max(first, second) <= 12):
            raise InputError(f"{argument} {text!r} can be read in two ways; {advice}.")
    try:
        return _parse_spelled_out(text[:100])
    except (ValueError, OverflowError) as error:
        raise InputError(f"{argument} {text!r} is not a full date; {advice}.") from error


def _parse_spelled_out(text: str) -> date | datetime:
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int:
        if offset is None and name:
            raise ValueError(f"the time zone {name} has no fixed meaning")
        return offset or 0

    # Strip "GMT" (dateutil reads GMT+0200 as UTC-2) and the zone name that JavaScript appends.
    text = re.sub(r"(?i)(?<![a-z])(?:GMT|UTC) ?([+-]\d[\d:]*)(?: \(.*\))?", r" \1", text)
    # dateutil fills gaps from a default, so two defaults show which parts the text gave.
    one = parser.parse(text, default=datetime(2000, 1, 1, 0, tzinfo=UTC), tzinfos=zone)
    other = parser.parse(text, default=datetime(2004, 3, 3, 1, tzinfo=UTC), tzinfos=zone)
    if one.date() != other.date():
        raise ValueError("the day, month or year is missing")
    return one if one.hour == other.hour else one.date()
