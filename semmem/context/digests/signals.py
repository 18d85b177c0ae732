"""The fields of records that report a failure, or say how to get the next page."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from semmem.tables import Column, Table, Value
from semmem.text.patterns import lazy
from semmem.text.terms import as_words

# These match a field's label as lower-case words, with a slash for each dot.
_ERROR = lazy(
    r"(?:^|/)(?:(?:is|has|last) )?(?:errors?|exception|fault)"
    r"(?:$|/| (?:message|msg|code|text|type|description|details?|reason)$)"
)
_STATUS = lazy(r"(?:^|[ /])(?:status|state|level|severity|result|outcome|conclusion)$")
_HTTP_STATUS = lazy(r"(?:^|/)(?:http )?(?:status|status code)$")
_EXIT_CODE = lazy(r"(?:^|/)(?:exit|return) ?(?:code|status)$")
_SUCCESS = lazy(r"(?:^|/)(?:ok|success|succeeded|passed)$")
_EXPLANATION = lazy(r"(?:^|/)(?:message|msg|detail|reason)$")
_PAGING = lazy(
    r"(?:^|/)(?:count|total|total (?:count|results?|items|hits|size|pages|records|value)"
    r"|total/value|num found|has more|is truncated|incomplete results|after|offset|page"
    r"|[^/]*\b(?:next|cursor)\b[^/]*|[^/]*(?:page|continuation|scroll) (?:token|id))$"
)
_BAD = lazy(r"err(?:or|ored)?|fail(?:ed|ure)?|fatal|critical|denied|timed?.?out", re.I)
_NO_ERROR = lazy(r"no(?:ne| errors?)?|null|nil|ok|success|false|0|-|", re.IGNORECASE)


class Failure(NamedTuple):
    row: int
    # The columns that say so, and those that say why.
    columns: tuple[Column, ...]


def failures(table: Table) -> list[Failure]:
    labels = {column: _plain(column.label) for column in table.columns}
    why = [column for column, label in labels.items() if _EXPLANATION.search(label)]
    if _ERROR.search(_plain(table.title)) and table.form == "records" and not table.is_inline:
        return [Failure(row, (*why, *table.columns[:3])) for row in range(table.size)]
    has_exit_code = any(map(_EXIT_CODE.search, labels.values()))
    bad: dict[int, list[Column]] = {}
    for column, label in labels.items():
        # Commands that succeed write to stderr too.
        label = "error" if label == "stderr" and not has_exit_code else label
        if signs := set(_bad_values(column, label, table.size == 1)):
            for row in (row for row, value in enumerate(column.values) if value in signs):
                bad.setdefault(row, []).append(column)
    return [Failure(row, (*bad[row], *why)) for row in sorted(bad)]


def paging(table: Table) -> list[Column]:
    return [
        column
        for column in table.columns
        if column.values[0] is not None and _PAGING.search(_plain(column.label))
    ]


def is_status(column: Column) -> bool:
    return bool(_STATUS.search(_plain(column.label)))


def _bad_values(column: Column, label: str, is_alone: bool) -> Iterator[Value]:
    values = column.values
    if column.type == "boolean":
        if _ERROR.search(label) or _SUCCESS.search(label):
            yield not _SUCCESS.search(label)
    elif column.type == "text":
        if _ERROR.search(label):
            yield from (v for v in set(values) if v and not _NO_ERROR.fullmatch(str(v)))
        elif _STATUS.search(label):
            yield from (v for v in set(values) if _BAD.fullmatch(str(v)))
    elif column.type == "integer":
        # In a list, a number of errors is a measurement.
        is_code = label.endswith("code") or (is_alone and "/" not in label)
        if _EXIT_CODE.search(label) or (_ERROR.search(label) and is_code):
            yield from filter(None, values)
        elif _HTTP_STATUS.search(label) or (is_alone and label == "code"):
            yield from set(values).intersection(range(400, 600))


def _plain(label: str) -> str:
    return "/".join(as_words(part).casefold() for part in label.split("."))
