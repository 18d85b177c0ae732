"""Stored rows and records, put back together as the tables and lists that they came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from semmem.retrieve.passages import Passage
from semmem.text.cells import Cell, layout_of, row_text

# Rendered rows get ids that are consecutive within a table, and this far apart between tables.
_TABLE_STEP = 1 << 32


@dataclass(eq=False)
class Table:
    # Its first row, which gives its source and its place.
    first: Passage
    names: dict[int, str] = field(default_factory=dict)
    # Each row's values, by column.
    rows: list[dict[int, str]] = field(default_factory=list)

    @cached_property
    def constants(self) -> set[int]:
        """The columns with one value in every row, where there are several rows."""
        first, others = self.rows[0], self.rows[1:]
        return {c for c in first if others and all(row.get(c) == first[c] for row in others)}

    def cells(self, row: int, columns: Iterable[int] | None = None) -> list[Cell]:
        values = self.rows[row]
        wanted = values if columns is None else (each for each in columns if each in values)
        return [Cell(column, self.names[column], values[column]) for column in sorted(wanted)]

    def passages(self, shown: Mapping[int, Sequence[Cell]], remark: str = "") -> Iterator[Passage]:
        """Rows to render, with the cells in `shown`. `remark` follows the table's heading."""
        first = self.first.row
        heading = ", ".join(filter(None, (first.heading, remark))) or None
        for row, cells in shown.items():
            number = first.id * _TABLE_STEP + row
            narrowed = first._replace(
                block=number, text=row_text(cells), layout=layout_of(cells), heading=heading
            )
            yield self.first._replace(row=narrowed._replace(id=number), rivals=())


def tables_in(passages: Iterable[Passage]) -> list[Table]:
    """Rebuild tables: rejoin wide rows stored in parts, and group rows by capture and heading."""
    whole_rows: dict[tuple[int, int], tuple[Passage, list[Cell]]] = {}
    for passage in passages:
        if passage.row.type in ("row", "record"):
            key = passage.capture.id, passage.row.block
            cells = passage.row.cells()
            whole_rows.setdefault(key, (passage, []))[1].extend(cells)
    tables: list[Table] = []
    latest: dict[tuple[int, str | None], Table] = {}
    for first, cells in (each for each in whole_rows.values() if each[1]):
        table = latest.get(place := (first.capture.id, first.row.heading))
        if table is None or any(table.names.get(c.column, c.name) != c.name for c in cells):
            tables.append(table := Table(first))
            latest[place] = table
        table.names |= {cell.column: cell.name for cell in cells}
        table.rows.append({cell.column: cell.value for cell in cells})
    return tables
