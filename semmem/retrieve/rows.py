"""Picking rows and columns of a source's tables, by equality and ranges."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

from semmem import checks
from semmem.errors import InputError
from semmem.retrieve.passages import Passage
from semmem.retrieve.tables import Table, tables_in

RowTests: TypeAlias = str | Mapping[str, Any]
Columns: TypeAlias = str | Sequence[str]

_SIGNS: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
_WORDS = {"gte": ">=", "lte": "<=", "gt": ">", "lt": "<"}
_TEST = re.compile(rf"(.+?)({'|'.join(_SIGNS)})(.*)", re.DOTALL)
_NEXT_TEST = re.compile(r"""(?:[;,]| and | AND |&&)(?=[^;,=<>"']+[=<>])""")
# A comma is accepted only as a thousands separator: "1,5" is ambiguous, so is compared as text.
_NUMBER = re.compile(
    r"[$€£]? ?(\(|-|−)?[$€£]? ?((?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?(?<=\d)(?:[eE][+-]?\d{1,3})?)"
    r"\)? ?%?"
)
_UNIT = re.compile(r"(?<=\d) ?((?:[^\W\d]|[°/€])+)$")
_MOST_NAMED = 40


class _Test(NamedTuple):
    column: str
    sign: str
    # A cell passes if it satisfies the test for any of these values.
    values: Sequence[str]


def pick_rows(
    passages: Sequence[Passage], rows: RowTests | None, columns: Columns | None, name: str
) -> list[Passage]:
    """The rows that pass every test, from each table that has the columns that are named."""
    tables = tables_in(passages)
    if not tables:
        raise InputError(f"{name} holds no table or records; read it without rows and columns.")
    tests, wanted = [*_tests(rows)], _names(columns, tables)
    asked = [*(test.column for test in tests), *wanted]
    fitting = [table for table in tables if all(_columns(table, each) for each in asked)]
    if not fitting:
        nearest = max(tables, key=lambda t: (sum(bool(_columns(t, a)) for a in asked), len(t.rows)))
        missing = next(each for each in asked if not _columns(nearest, each))
        listed = ", ".join([*filter(None, nearest.names.values())][:_MOST_NAMED])
        raise InputError(f"{name} has no column {missing!r} there. Its columns: {listed}.")
    picked: list[Passage] = []
    for table in fitting:
        tested = [(test, _columns(table, test.column)[0]) for test in tests]
        for test, column in tested:
            _require_one_unit(test, [row.get(column, "") for row in table.rows])
        shown = {column for each in wanted for column in _columns(table, each)} or None
        matching = {
            at: table.cells(at, shown) or table.cells(at)[:1]
            for at, row in enumerate(table.rows)
            if all(_passes(row.get(column, ""), test) for test, column in tested)
        }
        picked += table.passages(matching)
    return picked


def _tests(rows: RowTests | None) -> Iterator[_Test]:
    if isinstance(rows, Mapping):
        for column, test in rows.items():
            if not isinstance(test, Mapping):
                options = test if isinstance(test, list | tuple | set) else [test]
                yield _Test(str(column), "=", [*map(_as_cell, options)])
            elif test and test.keys() <= _WORDS.keys():
                yield from (_Test(str(column), _WORDS[w], [_as_cell(v)]) for w, v in test.items())
            else:
                raise InputError(f"A range in rows[{column!r}] takes gt, gte, lt and lte.")
    elif rows is not None and (text := checks.text(rows, "rows")) not in ("*", "all"):
        for part in _NEXT_TEST.split(text):
            if not (test := _TEST.fullmatch(part)):
                raise InputError(f'rows takes tests such as "state=open; price<9", not {part!r}.')
            yield _Test(_unquoted(test[1]), test[2], [_unquoted(test[3])])


def _as_cell(value: object) -> str:
    return "null" if value is None else str(value)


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


def _columns(table: Table, asked: str) -> list[int]:
    """Match columns by full name, or else by prefix or suffix: "price" matches price.net."""
    name = asked.casefold()
    names = {column: each.casefold() for column, each in table.names.items()}
    ends = re.compile(rf"^{re.escape(name)}[. ]|[. ]{re.escape(name)}$")
    return [column for column, each in names.items() if each == name] or [
        column for column, each in names.items() if ends.search(each)
    ]


def _passes(cell: str, test: _Test) -> bool:
    return any(_holds(cell, test.sign, value) for value in test.values)


def _holds(cell: str, sign: str, value: str) -> bool:
    ours, theirs = _number(cell), _number(value)
    if ours is not None and theirs is not None:
        return _SIGNS[sign](ours, theirs)
    is_range = sign[0] in "<>"
    if is_range and (cell_amount := _amount(cell)) and (amount := _amount(value)):
        return _SIGNS[sign](cell_amount[0], amount[0])
    if is_range and (cell in ("", "null") or (theirs is not None and not cell[0].isdigit())):
        return False
    return _SIGNS[sign](cell.casefold(), value.casefold())


def _require_one_unit(test: _Test, cells: Sequence[str]) -> None:
    if test.sign[0] in "<>" and _amount(test.values[0]):
        amounts = filter(None, map(_amount, (*cells, *test.values)))
        if len(units := sorted({unit for _, unit in amounts if unit})) > 1:
            raise InputError(
                f"{test.column!r} cannot be compared across units ({', '.join(units[:5])}); "
                "read the column without that test."
            )


def _amount(text: str) -> tuple[Decimal, str] | None:
    """The number and the unit of "12 m". A bare number has the unit ""."""
    unit = _UNIT.search(text[:60])
    number = _number(text[: unit.start()] if unit and len(text) <= 60 else text)
    return None if number is None else (number, unit[1] if unit else "")


def _number(text: str) -> Decimal | None:
    match = _NUMBER.fullmatch(text)
    return match and Decimal("-" * bool(match[1]) + match[2].replace(",", ""))
