"""Resolving a `where` filter to the ids of the matching captures and occurrences."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from semmem import checks
from semmem.errors import InputError
from semmem.records import Where
from semmem.store.db.protocol import Sql
from semmem.store.ids import POSITION_BITS, Namespace, capture_of, fingerprint
from semmem.store.tables import captures, occurrences, validity
from semmem.store.tables.metadata_values import comparable
from semmem.text import times

Clause: TypeAlias = tuple[str, list[object]]

_OPERATORS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DATE = "COALESCE(date, recorded_at)"
_OF_A_MESSAGE = "namespace = ? AND said_at IS NOT NULL"
_ITS_CAPTURE = f"captures c WHERE c.id = occurrences.id >> {POSITION_BITS}"
# The fields of a `Fact` that can be tested, besides its source and date.
_FACT_FIELDS = {
    **{
        name: name for name in ("kind", "type", "origin", "speaker", "key", "heading", "importance")
    },
    "title": f"(SELECT title FROM {_ITS_CAPTURE})",
    "label": f"(SELECT 'S' || label FROM sources WHERE id = (SELECT source FROM {_ITS_CAPTURE}))",
}


class Selection(NamedTuple):
    """Where a search may look. Each list is sorted, and is `None` if everything passes."""

    captures: list[int] | None
    occurrences: list[int] | None
    # The time at which facts must be valid, or `None` to test only whether they are open.
    as_of: int | None
    # Messages of the wrong date, in captures that also hold others.
    excluded: frozenset[int]


def select(
    sql: Sql,
    namespace: Namespace,
    where: Where | None,
    *,
    as_of: int | None,
    include_closed: bool,
    now: int,
    as_stored: Callable[[str], str],
) -> Selection:
    """Apply the filters. `as_stored` converts a source's name to its stored form."""
    if where is not None and not isinstance(where, Mapping):
        raise InputError('where must be a dict, such as {"source": "example.org"}.')
    on_captures: list[Clause] = []
    on_facts: list[Clause] = []
    excluded: list[int] = []
    for name, test in _tests(where or {}):
        # A metadata key shadows a fact field of the same name. "metadata.kind" is always metadata.
        if name in _FACT_FIELDS and not _has_metadata(sql, namespace, name):
            on_facts.append(_any_of(name, test, partial(_field_test, name)))
        elif name == "date":
            said = _any_of(name, test, partial(_date_test, "said_at"))
            dated = _any_of(name, test, partial(_date_test, _DATE))
            on_captures.append(_join("OR", [dated, _has_a_message(namespace, said)]))
            otherwise = f"{_OF_A_MESSAGE} AND NOT {said[0]}"
            excluded = occurrences.ids_where(sql, otherwise, namespace.id, *said[1])
        else:
            on_captures.append(_clause(namespace, name, test, as_stored))
    if as_of is not None:
        by_then = _has_a_message(namespace, ("said_at <= ?", [as_of]))
        on_captures.append(_join("OR", [("valid_from <= ?", [as_of]), by_then]))
    elif not include_closed and validity.any_closing_later(sql, namespace.id, now):
        on_captures.append(("NOT id IN [?]", [captures.not_yet_in_force(sql, namespace, now)]))
        as_of = now
    if as_of is not None and not include_closed:
        on_captures.append(("valid_to IS NULL OR valid_to > ?", [as_of]))
    found = _capture_ids(sql, namespace, on_captures) if on_captures else None
    if not on_facts:
        return Selection(found, None, as_of, frozenset(excluded))
    condition, values = _join("AND", on_facts)
    ids = occurrences.ids_where(sql, f"namespace = ? AND {condition}", namespace.id, *values)
    holding = set(map(capture_of, ids))
    found = sorted(holding if found is None else holding.intersection(found))
    return Selection(found, ids, as_of, frozenset(excluded))


def _has_a_message(namespace: Namespace, test: Clause) -> Clause:
    """A test of captures, from one of the times of their messages."""
    holders = f"SELECT id >> {POSITION_BITS} FROM occurrences WHERE {_OF_A_MESSAGE} AND {test[0]}"
    return f"id IN ({holders})", [namespace.id, *test[1]]


def _capture_ids(sql: Sql, namespace: Namespace, clauses: list[Clause]) -> list[int]:
    condition, values = _join("AND", clauses)
    statement = f"SELECT id FROM captures WHERE namespace = ? AND {condition}"
    return sorted(sql.column(statement, namespace.id, *values))


def _has_metadata(sql: Sql, namespace: Namespace, name: str) -> bool:
    statement = "SELECT 1 FROM metadata_values WHERE name = ? LIMIT 1"
    return sql.one(statement, fingerprint(namespace.id, name)) is not None


def _field_test(name: str, operator: str, value: Any) -> Clause:
    if not isinstance(value, int | float if name == "importance" else str):
        return "1 = 0", []
    stored = checks.storable(value) if isinstance(value, str) else float(value)
    return f"{_FACT_FIELDS[name]} {operator} ?", [stored]


def _tests(where: Where) -> Iterator[tuple[str, Any]]:
    for name, test in where.items():
        if name == "metadata" and isinstance(test, Mapping):
            yield from ((f"metadata.{inner}", value) for inner, value in test.items())
        else:
            yield checks.text(name, "A key of where"), test


def _clause(namespace: Namespace, name: str, test: Any, as_stored: Callable[[str], str]) -> Clause:
    if name == "source":
        sources = [checks.text(_path_as_text(each), "where['source']") for each in _options(test)]
        return "source IN [?]", [[namespace.source_id(as_stored(source)) for source in sources]]
    condition, values = _any_of(name, test, _metadata_test)
    key = fingerprint(namespace.id, name.removeprefix("metadata."))
    return (
        f"id IN (SELECT capture FROM metadata_values WHERE name = ? AND {condition})",
        [key, *values],
    )


def _any_of(name: str, test: Any, compare: Callable[[str, Any], Clause]) -> Clause:
    if not isinstance(test, Mapping):
        return _join("OR", _as_lists([compare("=", option) for option in _options(test)]))
    if not test or not set(test) <= set(_OPERATORS):
        raise InputError(f"A range in where[{name!r}] takes gt, gte, lt and lte, not {[*test]}.")
    return _join("AND", [compare(_OPERATORS[word], bound) for word, bound in test.items()])


def _as_lists(clauses: list[Clause]) -> list[Clause]:
    """Tests of one column for equality become one test of a list, which is looked up at once."""
    lists: dict[str, list[object]] = {}
    others = []
    for condition, values in clauses:
        if condition.endswith(" = ?") and (isinstance(values[0], str) or _is_finite(values[0])):
            value = values[0] if isinstance(values[0], str) else float(str(values[0]))
            lists.setdefault(condition.removesuffix("= ?"), []).append(value)
        else:
            others.append((condition, values))
    listed: list[Clause] = [(f"{column}IN [?]", [values]) for column, values in lists.items()]
    return listed + others


def _is_finite(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _date_test(column: str, operator: str, when: Any) -> Clause:
    first, last = times.span(when, "where['date']")
    if operator == "=":
        return f"{column} BETWEEN ? AND ?", [first, last]
    return f"{column} {operator} ?", [last if operator in (">", "<=") else first]


def _metadata_test(operator: str, value: Any) -> Clause:
    if isinstance(value, date):
        value = value.isoformat()
    if not isinstance(value, str | int | float | None):
        raise InputError(f"where cannot compare metadata with a {type(value).__name__}.")
    text, number = comparable(checks.storable(value) if isinstance(value, str) else value)
    if isinstance(value, str) and _DAY.fullmatch(value):
        # A day stands for each of its times, which follow it after a space or a "T".
        if operator == "=":
            return "substr(text, 1, 12) IN [?]", [[text, f"{text} ", f"{text}T"]]
        if operator in ("<=", ">"):
            text = f"{text}U"
    if number is not None and (text is None or operator != "="):
        return f"number {operator} ?", [number]
    only_text = " AND substr(text, 1, 1) = '\"'" if operator != "=" else ""
    return f"text {operator} ?{only_text}", [text]


def _options(test: Any) -> list[Any]:
    return [*test] if isinstance(test, list | tuple | set | frozenset) else [test]


def _path_as_text(source: object) -> object:
    return str(checks.real_path(source)) if isinstance(source, Path) else source


def _join(word: str, clauses: list[Clause]) -> Clause:
    if not clauses:
        return "1 = 0", []
    if len(clauses) == 1:
        return f"({clauses[0][0]})", clauses[0][1]
    # Halving keeps the expression shallow; SQLite refuses one that is 1,000 deep.
    middle = len(clauses) // 2
    left, right = _join(word, clauses[:middle]), _join(word, clauses[middle:])
    return f"({left[0]} {word} {right[0]})", [*left[1], *right[1]]
