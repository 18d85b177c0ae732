"""Giving each column one type, from all of its values."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from semmem.tables.dates import DAY_LENGTH, looks_like_a_date, read_dates
from semmem.tables.model import PARENT, ROW, Column, ColumnType, Grid, Value
from semmem.tables.names import distinct_names
from semmem.tables.numbers import LARGEST_INTEGER, DecimalMark, Numbers, read_numbers

NULL = frozenset({"", "n/a", "N/A", "#N/A"})
# These are null only among numbers or dates: "NA" is also Namibia, and "none" an answer.
_NO_FIGURE = NULL | {
    *("-", "--", "–", "—", "?", "NA", "na", "n.a.", "NaN", "nan", "null", "NULL", "None", "none"),
    *("<none>", "<unknown>", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!"),
}
_TRUTH = {
    spelling: word == "true"
    for word in ("true", "false")
    for spelling in (word, word.title(), word.upper())
}
_VERSION = re.compile(r"version$", re.IGNORECASE)
_CALENDAR_VERSION = re.compile(r"\d{4}\.\d\d?\.\d\d?")
_OF_VERSIONS = re.compile(r"version|(?<![a-z])(?:release|tag|build|ver|latest|installed)s?$", re.I)
_OF_DATES = re.compile(r"date|d[aá]tum|day|time|when|due|ed$|[_ ](?:at|on)$|日|일|날짜|дата", re.I)
_SHORT_VERSION = re.compile(r"\d\.\d\d?")
_MARKS: tuple[DecimalMark, ...] = (".", ",")


def typed_columns(grid: Grid, usual_mark: DecimalMark | None) -> list[Column]:
    """`usual_mark` settles numbers such as 1,250 if no other in the table does."""
    names = distinct_names([label for label, _ in grid.columns], (ROW, PARENT))
    # In JSON, "1,2" is a list more often than it is a number.
    marks = _MARKS[:1] if grid.form == "records" else _MARKS
    found = [
        _typed(Column(name, label, "text", written, written), marks)
        for name, (label, written) in zip(names, grid.columns, strict=True)
    ]
    settled = {mark for _, readings in found if len(readings) == 1 for mark in readings}
    mark = settled.pop() if len(settled) == 1 else usual_mark
    return [_with_numbers(column, readings, mark) for column, readings in found]


def as_text(value: Value) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _typed(column: Column, marks: Sequence[DecimalMark]) -> tuple[Column, dict[str, Numbers]]:
    """The column with its type, or as text with the ways in which its numbers can be read."""
    kinds = set(map(type, column.written)) - {type(None)}
    if native := _native_type(column.written, kinds):
        return replace(column, type=native), {}
    if kinds != {str}:
        column = replace(column, values=[v if v is None else as_text(v) for v in column.written])
    distinct: dict[Any, None] = dict.fromkeys(column.values)
    nulls = dict.fromkeys(NULL.intersection(distinct))
    blanks = dict.fromkeys(_NO_FIGURE.intersection(distinct))
    for blank in (None, *blanks):
        distinct.pop(blank, None)
    texts: list[str] = [*distinct]
    if not texts:
        return _changed(column, "text", nulls), {}
    if all(text in _TRUTH for text in texts):
        return _changed(column, "boolean", _TRUTH | blanks), {}
    readings = {mark: read_numbers(texts, mark) for mark in marks}
    whole: dict[str, Numbers] = {m: each for m, each in readings.items() if each.obstacle is None}
    if whole and not _is_version(column, texts):
        return _changed(column, "text", blanks), whole
    dates = texts[0] if _is_calendar_version(column, texts) else read_dates(texts)
    if isinstance(dates, dict):
        return _changed(column, "date", dates | blanks), {}
    furthest = max(readings.values(), key=lambda each: len(each.values))
    obstacle = dates if looks_like_a_date(texts[0]) else furthest.obstacle or texts[0]
    return replace(_changed(column, "text", nulls), obstacle=obstacle), {}


def _native_type(values: Sequence[Any], kinds: set[type]) -> ColumnType | None:
    if kinds == {bool}:
        return "boolean"
    if not kinds or not kinds <= {int, float}:
        return None
    if int in kinds and max(map(abs, filter(None, values)), default=0) > LARGEST_INTEGER:
        return None
    return "real" if float in kinds else "integer"


def _is_version(column: Column, texts: Sequence[str]) -> bool:
    if _VERSION.search(column.label):
        return any("." in text for text in texts)
    # 3.1 beside 3.10 is two versions, where two prices would be written alike.
    is_short = all(_SHORT_VERSION.fullmatch(text) for text in texts)
    return is_short and not {f"{text}0" for text in texts}.isdisjoint(texts)


def _is_calendar_version(column: Column, texts: Sequence[str]) -> bool:
    """2026.8.31 is a version, unless its column says otherwise. A date is mostly 2026.08.31."""
    if not all(map(_CALENDAR_VERSION.fullmatch, texts)):
        return False
    if _OF_VERSIONS.search(column.label):
        return not re.search("date", column.label, re.IGNORECASE)
    return not _OF_DATES.search(column.label) and any(len(text) < DAY_LENGTH for text in texts)


def _with_numbers(column: Column, readings: Mapping[str, Numbers], mark: str | None) -> Column:
    if not readings:
        return column
    numbers, *others = readings.values()
    read_by = next(each for each in _MARKS if each in readings)
    if others and others[0].values != numbers.values:
        if mark is None:
            doubtful = (text for text, n in numbers.values.items() if n != others[0].values[text])
            return replace(column, obstacle=next(doubtful))
        numbers = readings[mark]
    if mark == "," and mark in readings:
        read_by = ","
    is_whole = all(isinstance(number, int) for number in numbers.values.values())
    typed = _changed(column, "integer" if is_whole else "real", numbers.values)
    return replace(typed, unit=numbers.unit, decimal_mark=read_by)


def _changed(column: Column, type: ColumnType, changes: Mapping[Any, Value]) -> Column:
    values = [*map(changes.get, column.values, column.values)] if changes else column.values
    return replace(column, type=type, values=values)
