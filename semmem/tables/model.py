"""Tables before and after they are named and typed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Value: TypeAlias = str | int | float | bool | None
ColumnType: TypeAlias = Literal["integer", "real", "boolean", "date", "text"]
Form: TypeAlias = Literal["records", "rows", "aligned"]

ROW = "_row"
PARENT = "_parent"


@dataclass(eq=False)
class Grid:
    """A table as it was found: each column's label and values, and the lists nested in it."""

    form: Form
    size: int
    title: str = ""
    columns: list[tuple[str, Sequence[Value]]] = field(default_factory=list)
    children: list[Grid] = field(default_factory=list)
    # For each row of a nested list, the number of the row that owns it.
    parents: Sequence[int] = ()
    is_inline: bool = False


@dataclass(frozen=True, eq=False)
class Column:
    # What SQL takes without quotes, and what the source calls it: `address_city`, `address.city`.
    name: str
    label: str
    type: ColumnType
    # Of that type, or `None`. A date is ISO text.
    values: Sequence[Value]
    written: Sequence[Value]
    # The currency, percent sign or unit that its numbers were written with.
    unit: str = ""
    decimal_mark: Literal[".", ","] = "."
    # In a column of text, a value that is not surely a number or a date.
    obstacle: str | None = None


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    form: Form
    size: int
    columns: Sequence[Column]
    # Its key in JSON, or its sheet, heading or caption.
    title: str = ""
    parent: Table | None = None
    parents: Sequence[int] = ()
    # A last row of totals, as it was written. It is in no column, and `size` does not count it.
    totals: Sequence[Value] = ()
    # Whether it is a list of plain values that its parent also holds, joined, in one column.
    is_inline: bool = False
    # The number of another row that is labelled as a total, or 0.
    doubtful_row: int = 0

    @property
    def header(self) -> list[str]:
        own = [column.name for column in self.columns]
        return [*own, ROW, PARENT] if self.parent else [*own, ROW]

    def rows(self) -> Iterator[tuple[Value, ...]]:
        """Its values in the order of `header`. Rows are numbered from 1."""
        columns = [*(column.values for column in self.columns), range(1, self.size + 1)]
        return zip(*columns, *([self.parents] if self.parent else []), strict=True)
