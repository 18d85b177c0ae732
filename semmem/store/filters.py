"""`where` filters, as the captures that they let through."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias

from semmem import checks, times
from semmem.errors import InputError
from semmem.records import Where
from semmem.store.captures import comparable
from semmem.store.database import Sql
from semmem.store.ids import Namespace, fingerprint

Clause: TypeAlias = tuple[str, list[object]]

_OPERATORS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_DATE = "COALESCE(date, recorded_at)"


def compile_where(
    namespace: Namespace,
    where: Where | None,
    as_of: int | None,
    include_closed: bool,
    as_stored: Callable[[str], str],
) -> Clause | None:
    """A condition on the `captures` table, or `None` if everything passes."""
    if where is not None and not isinstance(where, Mapping):
        raise InputError('where must be a dict, such as {"source": "example.org"}.')
    clauses = [_clause(namespace, name, test, as_stored) for name, test in _tests(where or {})]
    if as_of is not None:
        clauses.append(("valid_from <= ?", [as_of]))
        if not include_closed:
            clauses.append(("valid_to IS NULL OR valid_to > ?", [as_of]))
    return _join("AND", clauses) if clauses else None


def matching_captures(sql: Sql, namespace: Namespace, clause: Clause) -> list[int]:
    statement = f"SELECT id FROM captures WHERE namespace = ? AND {clause[0]}"
    return sorted(sql.column(statement, namespace.id, *clause[1]))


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
    if name == "date":
        return _any_of(name, test, _date_test)
    condition, values = _any_of(name, test, _metadata_test)
    key = fingerprint(namespace.id, name.removeprefix("metadata."))
    return (
        f"id IN (SELECT capture FROM metadata_values WHERE name = ? AND {condition})",
        [key, *values],
    )


def _any_of(name: str, test: Any, compare: Callable[[str, Any], Clause]) -> Clause:
    if not isinstance(test, Mapping):
        return _join("OR", [compare("=", option) for option in _options(test)])
    if not test or not set(test) <= set(_OPERATORS):
        raise InputError(f"A range in where[{name!r}] takes gt, gte, lt and lte, not {[*test]}.")
    return _join("AND", [compare(_OPERATORS[word], bound) for word, bound in test.items()])


def _date_test(operator: str, when: Any) -> Clause:
    first, last = times.span(when, "where['date']")
    if operator == "=":
        return f"{_DATE} BETWEEN ? AND ?", [first, last]
    return f"{_DATE} {operator} ?", [last if operator in (">", "<=") else first]


def _metadata_test(operator: str, value: Any) -> Clause:
    if isinstance(value, date):
        value = value.isoformat()
    if not isinstance(value, str | int | float | None):
        raise InputError(f"where cannot compare metadata with a {type(value).__name__}.")
    text, number = comparable(checks.storable(value) if isinstance(value, str) else value)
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
