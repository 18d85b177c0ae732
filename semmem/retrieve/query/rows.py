"""`read`'s `rows=` and `columns=`, compiled to a query on one table."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from semmem import checks, present
from semmem.errors import InputError
from semmem.present import Notice, Part, Say
from semmem.records import Columns, RowTests
from semmem.retrieve.query import sandbox
from semmem.retrieve.query.cautions import about_table, not_a_figure
from semmem.retrieve.query.databases import Queryable
from semmem.tables import PARENT, ROW, Column, Table
from semmem.tables.columns import NULL, as_text
from semmem.tables.dates import DAY_LENGTH, moment_beside, read_dates
from semmem.tables.numbers import read_numbers

_WORDS = {"gte": ">=", "lte": "<=", "gt": ">", "lt": "<"}
_TEST = re.compile(r"(.+?)(>=|<=|!=|<>|==|=|>|<)(.*)", re.DOTALL)
_NEXT_TEST = re.compile(r"""(?:[;,]| and | AND |&&)(?=[^;,=<>"']+[=<>])""")
# A value that no row has, and that holds one of these, was probably meant as more than a value.
_SYNTAX = re.compile(r"[=<>*%|,;~()?^$\[\]]|\b(?:or|and|not)\b", re.IGNORECASE)
_MOST_NAMED = 40


class _Test(NamedTuple):
    column: str
    sign: str
    # A cell passes if it satisfies the test for any of these values. `None` is null.
    values: Sequence[str | None]
    # Whether they were given as Python's numbers, whose decimal mark is always a point.
    are_numbers: bool = False


class Picked(NamedTuple):
    """The numbers of the rows that passed, and the columns to show of them."""

    source: present.Source
    table: Table
    rows: list[int]
    columns: Sequence[Column]
    notices: list[Notice]

    def show(self, rows: Sequence[int]) -> Iterator[Part]:
        if rows:
            yield present.Table(
                source=self.source,
                place=self.table.title,
                header=tuple(column.name for column in self.columns),
                rows=tuple(tuple(_written(each, row) for each in self.columns) for row in rows),
                gaps=present.gaps_between(rows),
            )
        yield from self.notices


def pick(found: Queryable, rows: RowTests | None, columns: Columns | None, name: str) -> Picked:
    """The rows that pass every test, from the first table that has the columns that are named."""
    if not found.tables:
        raise InputError(f"{name} holds no table or records; read it without rows and columns.")
    tests, wanted = [*_tests(rows)], _names(columns, found.tables)
    table, *others = _tables_with([*(test.column for test in tests), *wanted], found.tables, name)
    conditions = [_condition(test, table, found.tables) for test in tests]
    where = " AND ".join(condition for condition, _ in conditions) or "1"
    values = [value for _, own in conditions for value in own]
    statement = f'SELECT {ROW} FROM "{table.name}" WHERE {where}'
    passed = sandbox.query(statement, [found.database], table.size, values).rows
    notices = [*about_table(table)]
    if others and (tests or wanted):
        notices.append(Say.ONE_TABLE(table.name, ", ".join(each.name for each in others[:5])))
    shown = [column for each in wanted for column in _columns(table, each)] or table.columns
    return Picked(found.source, table, [int(str(row[0])) for row in passed], shown, notices)


def _tables_with(asked: Sequence[str], tables: Sequence[Table], name: str) -> list[Table]:
    if fitting := [table for table in tables if all(_columns(table, each) for each in asked)]:
        return fitting
    nearest = max(tables, key=lambda t: (sum(bool(_columns(t, each)) for each in asked), t.size))
    missing = next(each for each in asked if not _columns(nearest, each))
    listed = ", ".join(column.name for column in nearest.columns[:_MOST_NAMED])
    raise InputError(f"{name} has no column {missing!r} there. Its columns: {listed}.")


def _tests(rows: RowTests | None) -> Iterator[_Test]:
    if isinstance(rows, Mapping):
        for column, test in rows.items():
            if not isinstance(test, Mapping):
                options = test if isinstance(test, list | tuple | set) else [test]
                yield _of_values(str(column), "is", options)
            elif test and test.keys() <= _WORDS.keys():
                yield from (_of_values(str(column), _WORDS[w], [v]) for w, v in test.items())
            else:
                raise InputError(f"A range in rows[{column!r}] takes gt, gte, lt and lte.")
    elif rows is not None and (text := checks.text(rows, "rows")) not in ("*", "all"):
        for part in _NEXT_TEST.split(text.rstrip("; ")):
            if not (test := _TEST.fullmatch(part)):
                raise _not_understood(part)
            sign, value = {"==": "=", "<>": "!="}.get(test[2], test[2]), test[3].strip()
            is_quoted = re.fullmatch(r"""'[^']*'|"[^"]*\"""", value)
            sign = "is" if is_quoted and sign == "=" else sign
            is_null = value.casefold() == "null" or _unquoted(value) in NULL
            yield _Test(_unquoted(test[1]), sign, [None if is_null else _unquoted(value)])


def _of_values(column: str, sign: str, values: Collection[object]) -> _Test:
    texts = [None if value is None or str(value) in NULL else str(value) for value in values]
    return _Test(column, sign, texts, any(isinstance(value, float) for value in values))


def _not_understood(part: str) -> InputError:
    return InputError(
        f'rows takes tests such as "state=open; price<9", not {part!r}; for more, use query.'
    )


def _condition(test: _Test, table: Table, tables: Sequence[Table]) -> tuple[str, list[object]]:
    """SQL for one test, and the values for its blanks. The sign "is" takes its values as data."""
    column = _only_column(table, test.column)
    lists = (each for each in tables if each.parent is table and each.is_inline)
    members = next((each for each in lists if each.title == column.label), None)
    if members is None or None in test.values:
        return _comparison(test, column)
    # A list of plain values passes if one of them does, or for != if none is that value.
    is_negated = test.sign == "!="
    inner, values = _comparison(test._replace(sign="=") if is_negated else test, members.columns[0])
    among = f'(SELECT {PARENT} FROM "{members.name}" WHERE {inner})'
    return f"{ROW} {'NOT IN' if is_negated else 'IN'} {among}", values


def _comparison(test: _Test, column: Column) -> tuple[str, list[object]]:
    is_range = test.sign[0] in "<>"
    if is_range and column.type == "text":
        raise not_a_figure(column)
    if is_range and None in test.values:
        raise _not_understood(f"{test.column}{test.sign}null")
    values = [value and _typed(value, column, test) for value in test.values]
    cell, given = f'"{column.name}"', "{}"
    if column.type == "text":
        cell = f"casefold({cell})"
    elif column.type == "date" and all(len(str(value)) <= DAY_LENGTH for value in values):
        cell = f"substr({cell}, 1, {DAY_LENGTH})"  # a day stands for all of its times
    elif column.type == "date":
        cell, given = f"julianday({cell})", f"julianday({given})"
    sign = {"=": "IS", "!=": "IS NOT"}.get(test.sign, test.sign)
    if len(values) == 1:
        return f"{cell} {sign} {given.format('?')}", values
    is_null = f"{cell} IS NULL OR " if None in values else ""
    listed = f"SELECT {given.format('value')} FROM json_each(?)"
    return f"({is_null}{cell} IN ({listed}))", [json.dumps(values)]


def _typed(value: str, column: Column, test: _Test) -> object:
    example = next((each for each in column.values if each is not None), None)
    if column.type == "text":
        is_held = any(value.casefold() == str(each).casefold() for each in column.values)
        if test.sign != "is" and _SYNTAX.search(value) and not is_held:
            raise _not_understood(f"{test.column}{test.sign}{value}")
        return value.casefold()
    if column.type == "boolean" and value.casefold() in ("true", "false", "1", "0"):
        return value.casefold() in ("true", "1")
    if column.type == "date" and isinstance(dates := read_dates([value]), dict):
        iso = dates.get(value, value)
        return moment_beside(iso, str(example)).isoformat() if len(iso) > DAY_LENGTH else iso
    if column.type in ("integer", "real"):
        own_mark = "." if test.are_numbers else column.decimal_mark
        for numbers in (read_numbers([value], mark) for mark in (own_mark, ".", ",")):
            if numbers.values and numbers.unit and column.unit not in ("", numbers.unit):
                units = f"{column.unit}, {numbers.unit}"
                raise InputError(f"{column.name} cannot be compared across units ({units}).")
            if (number := numbers.values.get(value)) is None:
                continue
            may_be_a_list = test.sign in ("=", "!=") and "," in value and own_mark == "."
            if may_be_a_list and number not in column.values:
                raise _not_understood(f"{test.column}{test.sign}{value}")
            return number
    raise InputError(
        f"{column.name} holds values such as {example}, and {value!r} is not surely one; "
        "for more than one simple test, use query."
    )


def _unquoted(text: str) -> str:
    return text.strip().strip("\"'`")


def _names(columns: Columns | None, tables: Sequence[Table]) -> list[str]:
    if isinstance(columns, str):
        is_one = any(_columns(table, columns) for table in tables)  # its name may hold a comma
        columns = [columns] if is_one else re.split("[,;]", columns)
    if not isinstance(columns, Sequence | None):
        raise InputError("columns must be a list of names, or names with commas between them.")
    names = [_unquoted(checks.text(each, "A name in columns")) for each in columns or ()]
    return [name for name in names if name != "*"]


def _columns(table: Table, asked: str) -> list[Column]:
    """Match columns by name, or else by prefix or suffix: "price" matches price.net."""
    ends = re.compile(rf"^{re.escape(asked)}[. ]|[. ]{re.escape(asked)}$", re.IGNORECASE)
    every, folded = table.columns, asked.casefold()
    return (
        [each for each in every if asked in (each.name, each.label)]
        or [each for each in every if folded in (each.name.casefold(), each.label.casefold())]
        or [each for each in every if ends.search(each.label)]
    )


def _only_column(table: Table, asked: str) -> Column:
    first, *others = _columns(table, asked)
    if others:
        names = ", ".join(column.name for column in (first, *others)[:_MOST_NAMED])
        raise InputError(f"{asked!r} could be any of {names}; name one.")
    return first


def _written(column: Column, row: int) -> str:
    value = column.written[row - 1]
    return "" if value is None else as_text(value)
