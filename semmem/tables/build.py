"""Finding a source's tables, choosing the main one, and naming and typing them all."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from semmem.tables.columns import typed_columns
from semmem.tables.model import Column, Grid, Table
from semmem.tables.names import distinct_names
from semmem.tables.nested import DEEPEST_FIELD, grid_of, json_values
from semmem.tables.numbers import DecimalMark
from semmem.tables.stored import grids_in
from semmem.text.cells import Cell, StoredRow, identifying
from semmem.text.printing import ERASED

_OPENS_JSON = re.compile(r"\s*[\[{]")
# A NUL, a colour code or half a surrogate pair. The facts hold such strings cleaned.
_UNCLEAN = re.compile(r"\\u(?i:0000|001b|d[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..\\u)d[c-f])")
_SEMICOLONS = re.compile(r"(?:.*\n){0,20}?(?:.*;.*\n){2}")
_TOTAL = re.compile(
    r"(?:grand |overall )?(?:totals?|sum|summe|gesamt\w*|insgesamt|totale|totaal|合计|合計|总计)"
    r"(?:\W.{0,30})?",
    re.IGNORECASE,
)
_OF_THE_CALL = re.compile(r"request|trace|cursor|pag(?:e|in)|scroll|^_?meta\b", re.IGNORECASE)
_CONTENT_BLOCK = {"type", "text"}
# An object with a name of its own and more fields than this is a record, and no envelope.
_MOST_ENVELOPE_FIELDS = 5


def tables_of(name: str, raw: str | None, facts: Iterable[StoredRow]) -> list[Table]:
    """The tables of a result or source, with the main one first. It is called `name`.

    Args:
        raw: Its text as it came, if that is kept. JSON is read from it, unless some was erased.
        facts: Its facts in their order. They are not read if `raw` is JSON with nested records.
    """
    whole = _json_grid(raw.removeprefix("\ufeff")) if raw and ERASED not in raw else None
    grids = [whole] if whole and not _may_wrap_text(whole) else grids_in(facts)
    if whole and all(grid.form == "records" and _count(grid) == 1 for grid in grids):
        grids = [whole] if whole.size == 1 else grids
    if not grids:
        return []
    main = _main(grids[0])
    # A spreadsheet separates by semicolons where the comma is the decimal mark, but so may others.
    has_semicolons = raw and main.form == "rows" and _SEMICOLONS.match(raw[:5_000])
    mark: DecimalMark | None = None if has_semicolons else "."
    found = [each for at, grid in enumerate(grids) for each in _labelled(grid, main, name, at)]
    found.sort(key=lambda each: each[0] is not main)
    names = distinct_names([label for _, label in found], [f"{name}_lines"])
    named = {grid: each for (grid, _), each in zip(found, names, strict=True)}
    tables: dict[Grid, Table] = {}

    def add(grid: Grid, parent: Table | None) -> None:
        if grid in named:
            tables[grid] = _table(grid, named[grid], parent, mark)
        for child in grid.children:
            add(child, None if child is main else tables.get(grid))

    for grid in grids:
        add(grid, None)
    return [tables[grid] for grid, _ in found]


def _json_grid(raw: str) -> Grid | None:
    if not _OPENS_JSON.match(raw) or _UNCLEAN.search(raw):
        return None
    decoder = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
    try:
        values = [*json_values(raw, decoder)]
        grid = grid_of(values[0] if len(values) == 1 else values)
    except (ValueError, RecursionError):
        return None  # text that only opens like JSON, whose reader has made facts of it
    block = dict(_main(grid).columns) if grid else {}
    if block.keys() == _CONTENT_BLOCK and len(block["text"]) == 1:  # JSON as an MCP result's text
        return _json_grid(str(block["text"][0])) or grid
    return grid


def _may_wrap_text(grid: Grid) -> bool:
    """Whether its tables may be in its strings, as in {"stdout": "…"} or an MCP result."""
    labels = {label for label, _ in _main(grid).columns}
    return _count(grid) <= 1 or labels == _CONTENT_BLOCK


def _count(grid: Grid) -> int:
    return grid.size + sum(_count(child) for child in grid.children if not child.is_inline)


def _weight(grid: Grid) -> int:
    return grid.size * len(grid.columns) + sum(map(_weight, grid.children))


def _main(grid: Grid) -> Grid:
    """The list that an envelope is around, or else `grid` itself."""
    lists = [child for child in grid.children if not child.is_inline]
    if grid.size != 1 or not lists:
        return grid
    cells = [Cell(0, label, str(values[0])) for label, values in grid.columns]
    own = [cell for cell in cells if not _OF_THE_CALL.search(cell.name)]
    if len(own) > _MOST_ENVELOPE_FIELDS and identifying(own):
        return grid
    largest = max(lists, key=_weight)
    return _main(largest) if largest.title.count(".") >= DEEPEST_FIELD else largest


def _labelled(top: Grid, main: Grid, name: str, position: int) -> Iterator[tuple[Grid, str]]:
    def walk(grid: Grid, label: str, prefix: str) -> Iterator[tuple[Grid, str]]:
        if grid is main:
            label = prefix = name
        if grid.columns or grid is main or grid.size > 1:
            yield grid, label
        for child in grid.children:
            own = f"{prefix} {child.title}"
            yield from walk(child, own, own)

    is_envelope = top.form == "records" and top.size == 1
    label = f"{name} envelope" if is_envelope else f"{name} {position + 1}"
    return walk(top, label, name if is_envelope else label)


def _table(grid: Grid, name: str, parent: Table | None, mark: DecimalMark | None) -> Table:
    columns = typed_columns(grid, mark)
    parents = grid.parents if parent else ()
    table = Table(
        name, grid.form, grid.size, columns, grid.title, parent, parents, is_inline=grid.is_inline
    )
    if grid.form == "records" or grid.size < 3:
        return table
    if not _ends_in_totals(columns):
        return replace(table, doubtful_row=_labelled_as_a_total(columns, grid.size))
    table = replace(table, doubtful_row=_labelled_as_a_total(columns, grid.size - 1))
    body = replace(grid, columns=[(label, values[:-1]) for label, values in grid.columns])
    totals = [values[-1] for _, values in grid.columns]
    return replace(table, size=grid.size - 1, columns=typed_columns(body, mark), totals=totals)


def _ends_in_totals(columns: Sequence[Column]) -> bool:
    """Whether the last row is labelled as a total, or has no label and holds a column's sum."""
    numbers = [each for each in columns if each.type in ("integer", "real")]
    others = [each for each in columns if each not in numbers]
    words = [str(each.values[-1]) for each in others if each.values[-1] is not None]
    if not any(each.values[-1] is not None for each in numbers):
        return False
    if words and _TOTAL.fullmatch(words[0]):
        return (len(words) == 1 and " " not in words[0]) or any(map(_adds_up, numbers))
    return not words and columns[0].values[-1] is None and any(map(_adds_up, numbers))


def _labelled_as_a_total(columns: Sequence[Column], size: int) -> int:
    labels = next((each.values[:size] for each in columns if each.type == "text"), ())
    is_total = (_TOTAL.fullmatch(re.sub("(?i)^sub-?", "", str(label))) for label in labels)
    has_numbers = any(each.type in ("integer", "real") for each in columns)
    return next((row for row, found in enumerate(is_total, 1) if found and has_numbers), 0)


def _adds_up(column: Column) -> bool:
    *parts, total = (value if isinstance(value, int | float) else 0 for value in column.values)
    return bool(total) and math.isclose(sum(parts), total, rel_tol=1e-3)
