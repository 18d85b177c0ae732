"""`query`: one SELECT over the results and sources that it names, as a table within a budget."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from semmem import checks, limits, present
from semmem.errors import BudgetError, InputError, NotFoundError
from semmem.present import Notice, Part, Say, fit
from semmem.records import Rows
from semmem.retrieve.query import cautions, sandbox
from semmem.retrieve.query.databases import Queryable, queryable
from semmem.retrieve.query.sandbox import Answer, Cell
from semmem.runtime.scope import Scope
from semmem.text.printing import shorten

_STRING_OR_COMMENT = r"'(?:[^']|'')*'|--.*|/\*[\s\S]*?\*/"
_TABLE = re.compile(rf"{_STRING_OR_COMMENT}|(?<![\w.])([RSrs]\d{{1,12}})(_\w+)?\b")
_NO_SUCH_TABLE = re.compile(r"no such table: (.+)\.$")
_NO_SUCH_NAME = re.compile(r"no such (table|column): (?:\w+\.)?(.+)\.$")
_WITH = re.compile(rf"(?:\s|{_STRING_OR_COMMENT})*+WITH\b(?:\s+RECURSIVE\b)?", re.IGNORECASE)
_QUOTED_NAME = re.compile(rf'{_STRING_OR_COMMENT}|`[^`]*`|"((?:[^"]|"")*)"')
_MOST_DATABASES = 10
_SHORTEST_CELL = 120
_CHARACTERS_PER_TOKEN = 2
_DIGITS = 12


class Answered(NamedTuple):
    answer: Answer
    used: list[Queryable]
    cautions: list[Notice]


def query(scope: Scope, statement: str, budget: int) -> Rows:
    checks.number(budget, "budget", 1)
    return _fitted(*answered(scope, statement, budget), scope, budget)


def answered(
    scope: Scope, statement: str, most_rows: int, *, lists_tables: bool = True
) -> Answered:
    """An error names every table and column, unless the caller has them in view already."""
    statement = checks.storable(checks.text(statement, "sql", limits.QUERY_CHARACTERS))
    named, databases, missing = _databases(scope, statement)
    try:
        answer = sandbox.query(_with_strict_names(statement), databases, most_rows)
    except InputError as error:
        if mended := _with_source_defined(scope, statement, error):
            return answered(scope, mended, most_rows, lists_tables=lists_tables)
        raise _explained(error, named, missing, lists_tables) from None
    read = {table.partition("_")[0].upper() for table, _ in answer.read}
    used = [each for each in named if each.source.label in read]
    return Answered(answer, used, [*cautions.about(statement, used, answer.read)])


def _databases(scope: Scope, statement: str) -> tuple[list[Queryable], list[bytes], list[str]]:
    """What the statement names, their databases, and the names that stand for nothing."""
    suffixes: dict[str, set[str]] = {}
    for label, suffix in _TABLE.findall(statement):
        if label:
            suffixes.setdefault(label.upper(), set()).add(suffix.lower())
    named, databases, missing = [], [], []
    with scope.read() as sql:
        for label, wanted in suffixes.items():
            try:
                found = queryable(sql, scope, present.citation(label))
            except NotFoundError:
                missing.append(label)  # it may be an alias, so SQLite has the last word
                continue
            named.append(found)
            if found.tables and wanted != {"_lines"}:
                databases.append(found.database)
            if "_lines" in wanted:
                databases.append(found.lines_database)
            if len(databases) > _MOST_DATABASES:
                raise InputError(f"A query may name at most {_MOST_DATABASES} results.")
    return named, databases, missing


def _with_source_defined(scope: Scope, statement: str, error: InputError) -> str | None:
    """The statement with one more table, if the one that SQLite missed is a source's name."""
    unknown = _NO_SUCH_TABLE.search(str(error))
    if not unknown or _TABLE.fullmatch(unknown[1]):
        return None
    try:
        with scope.read() as sql:
            found = queryable(sql, scope, unknown[1])
    except NotFoundError:
        return None
    table = found.source.label if found.tables else found.lines_name
    name = unknown[1].replace('"', '""')
    definition = f'"{name}" AS (SELECT * FROM {table})'
    if definition in statement:
        return None
    if opening := _WITH.match(statement):
        return f"{opening[0]} {definition}, {statement[opening.end() :]}"
    return f"WITH {definition} {statement}"


def _with_strict_names(statement: str) -> str:
    """SQLite takes a misspelt name in double quotes for a string, but not one in backticks."""

    def requoted(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        return "`" + match[1].replace('""', '"').replace("`", "``") + "`"

    return _QUOTED_NAME.sub(requoted, statement)


def _explained(
    error: InputError, named: Sequence[Queryable], missing: Sequence[str], lists_tables: bool
) -> InputError:
    """`error` with the real names, so that the next call can be right."""
    message = str(error)
    if "no such table" in message and (gone := [m for m in missing if m in message.upper()]):
        return NotFoundError(
            f"{gone[0]} is not in this memory: it was never stored, or was pruned or erased."
        )
    if not re.search("no such (?:table|column)|ambiguous|syntax error|only SELECT", message):
        return error
    if not named:
        return InputError(f"{message} A table goes by a handle, label or name, such as R1 or S3.")
    if "no such column" in message:
        message += " Text takes single quotes."
    if not lists_tables:
        return InputError(message + _nearest_name(str(error), named))
    tables = [f"{t.name}({', '.join(t.header)})" for each in named for t in each.tables]
    tables += (f"{each.lines_name}(n, text)" for each in named)
    return InputError(f"{message} Tables: {'; '.join(tables)}.")


def _nearest_name(message: str, named: Sequence[Queryable]) -> str:
    if not (unknown := _NO_SUCH_NAME.search(message)):
        return ""
    tables = [table for each in named for table in each.tables]
    if unknown[1] == "table":
        names = [*(table.name for table in tables), *(each.lines_name for each in named)]
    else:
        names = [*(name for table in tables for name in table.header), "n", "text"]
    by_lower = {name.lower(): name for name in names}
    wanted = unknown[2].lower()
    if wanted in by_lower:
        owners = [table.name for table in tables if by_lower[wanted] in table.header]
        return f" It is a column of {', '.join(owners[:3])}." if owners else ""
    nearest = get_close_matches(wanted, by_lower, 1)
    return f" Did you mean {by_lower[nearest[0]]}?" if nearest else ""


def _fitted(
    answer: Answer, used: Sequence[Queryable], notices: list[Notice], scope: Scope, budget: int
) -> Rows:
    sources = [each.source for each in used] or [present.Source("R0", "no stored result")]
    # A few values may be long, but of many each gets its share.
    long = sum(len(str(value)) > _SHORTEST_CELL for row in answer.rows for value in row)
    width = max(_CHARACTERS_PER_TOKEN * budget // max(long, 1), _SHORTEST_CELL)
    header = tuple(shorten(name, _SHORTEST_CELL) for name in answer.columns)

    def show(rows: Sequence[tuple[Cell, ...]]) -> Iterator[Part]:
        yield from sources[:-1]
        shown = tuple(tuple(shorten(as_text(value), width) for value in row) for row in rows)
        yield present.Table(source=sources[-1], header=header, rows=shown)

    def mark(rows: Sequence[tuple[Cell, ...]]) -> list[Notice]:
        if len(rows) == answer.total:
            return [*notices, Say.ROWS(answer.total)]
        return [*notices, Say.ROWS_LEFT_OUT(len(rows), answer.total, answer.total - len(rows))]

    fitted = fit(answer.rows, show, budget, scope.count, mark=mark)
    if not fitted.text:
        raise BudgetError(f"A budget of {budget} is too small for these columns; select fewer.")
    return Rows(answer.columns, fitted.chosen, answer.total, fitted.text)


def as_text(value: Cell) -> str:
    if isinstance(value, float):
        # The last digits of a sum of fractions are noise.
        return f"{value:.{_DIGITS + 3 if abs(value) >= 1e9 else _DIGITS}g}"
    return "null" if value is None else str(value)
