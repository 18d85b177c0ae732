"""Stored rows as a table: under one header and their subheadings, with a count of the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from semmem.present.parts import Table
from semmem.text.cells import StoredRow, headings_of

# A table's column names, by their positions.
Header = dict[int, str]


def place_of(row: StoredRow, *, in_table: bool = False) -> str:
    heading = headings_of(row)[0] if in_table else row.heading
    return ", ".join(filter(None, (heading, f"p. {row.page}" if row.page else None)))


def table_of(row: StoredRow) -> tuple[int, int] | None:
    table = row.table()
    return table and (row.capture, table.first)


def rows_not_shown(shown: Iterable[StoredRow]) -> dict[int, int]:
    """By the id of each table's last row among those `shown`."""
    tables: dict[tuple[int, int], list[StoredRow]] = {}
    for row in shown:
        if table := table_of(row):
            tables.setdefault(table, []).append(row)
    lasts = ((rows[-1], len({row.block for row in rows})) for rows in tables.values())
    return {row.id: whole.rows - count for row, count in lasts if (whole := row.table())}


def has_hole(row: StoredRow) -> bool:
    """Whether only its place tells a value's column, and an empty cell stands before it."""
    cells = row.cells() if row.type == "row" and row.block_size == 1 else []
    return bool(cells) and cells[-1].column >= len(cells) and not any(c.name for c in cells)


def fits_header(header: Header, row: StoredRow) -> bool:
    return all(header.get(cell.column) == cell.name for cell in row.cells())


def with_rows(empty: Table, rows: Sequence[StoredRow], header: Header) -> Table:
    """A table of `rows`. It has a header, and updates `header`, only if their columns differ."""
    names: tuple[str, ...] = ()
    if not all(fits_header(header, row) for row in rows):
        header.clear()
        columns = {cell.column: cell.name for row in rows for cell in row.cells()}
        if any(map(has_hole, rows)):
            columns = dict.fromkeys(range(max(columns)), "") | columns
        header |= sorted(columns.items())
        names = tuple(header.values()) if any(header.values()) else ()
    lines, gaps, above = list[tuple[str, ...]](), set[int](), ""
    for last, row in zip([None, *rows], rows, strict=False):
        if last and last.id + 1 != row.id:
            gaps.add(len(lines))
        if (inner := headings_of(row)[1]) != above:
            lines.append((above := inner,))
        values = {cell.column: cell.value for cell in row.cells()}
        lines.append(tuple(values.get(column, "") for column in header))
    return replace(empty, header=names, rows=tuple(lines), gaps=frozenset(gaps))
