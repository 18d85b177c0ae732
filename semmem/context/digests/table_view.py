"""One table, as a view from which a digest shows a profile, some columns or some rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from semmem import present
from semmem.context.digests import profile
from semmem.context.digests.plan import Choice
from semmem.present import Excerpt, Part, Source
from semmem.tables import PARENT, ROW, Column, Table, Value
from semmem.tables.columns import as_text
from semmem.text.cells import SEPARATOR

_LONGEST_CELL = 200
_MOST_NAMES = 40


class _Names(NamedTuple):
    """The table's size, and the names of up to `most` columns that are not shown otherwise."""

    most: int


class _Described(NamedTuple):
    """A column's type and a summary of it, which lists up to `most` values."""

    column: Column
    most: int


class _Whole(NamedTuple):
    """Columns with the value of every row."""

    columns: Sequence[Column]


class _Row(NamedTuple):
    """Some cells of one row, and what it is shown for."""

    row: int
    columns: Sequence[Column]
    caption: str


@dataclass(eq=False)
class TableView:
    source: Source
    table: Table
    asked: set[str]
    rank: int
    # Columns that are of no use when they are cut, such as a cursor.
    uncut: set[Column] = field(default_factory=set)
    _summaries: dict[_Described, str] = field(default_factory=dict)

    @cached_property
    def telling(self) -> list[Column]:
        return profile.telling_columns(self.table)

    @cached_property
    def identifiers(self) -> list[Column]:
        return profile.identifiers(self.table)

    @cached_property
    def counts(self) -> dict[Column, Counter[Any]]:
        return {column: Counter(column.values) for column in self.table.columns}

    @cached_property
    def odd(self) -> dict[int, list[Column]]:
        return profile.odd_rows(self.table, self.telling)

    @cached_property
    def matching(self) -> list[int]:
        return profile.matching_rows(self.table, self.asked)

    @cached_property
    def worths(self) -> dict[Column, float]:
        """Its columns, the most needed first."""
        worths, seen = {}, set()
        depths = Counter(column.label.count(".") for column in self.table.columns)
        # The fields of a record that is wrapped in another object all lie deeper.
        usual = min((depth for depth, count in depths.items() if count > 3), default=0)
        for column in self.telling:
            start = tuple(column.values[:20])
            is_copy = self.table.size > 1 and start in seen
            worths[column] = profile.worth(column, self.asked, usual) / (10 if is_copy else 1)
            seen.add(start)
        return dict(sorted(worths.items(), key=lambda each: -each[1]))

    def names(self, most: int = _MOST_NAMES) -> Choice:
        return Choice(self, _Names(most))

    def describe(self, column: Column, most: int = profile.FEW_VALUES) -> Choice:
        return Choice(self, _Described(column, most))

    def whole(self, *columns: Column) -> Choice:
        return Choice(self, _Whole(columns))

    def row(self, row: int, columns: Iterable[Column], caption: str) -> Choice:
        if self.table.size == 1:
            return self.whole(*columns)
        return Choice(self, _Row(row, [*columns], caption))

    def rows_shown(self, picks: Sequence[Any]) -> int:
        if _whole_columns(picks):
            return self.table.size
        return len({pick.row for pick in picks if isinstance(pick, _Row)})

    def shows_all(self, picks: Sequence[Any]) -> bool:
        whole = _whole_columns(picks)
        return all(
            column in whole and all(len(as_text(v)) <= _LONGEST_CELL for v in column.written)
            for column in self.table.columns
            if column.written.count(None) < self.table.size
        )

    def show(self, picks: Sequence[Any]) -> Iterator[Part]:
        table, whole = self.table, _whole_columns(picks)
        levels: dict[Column, int] = {}
        for pick in picks:
            if isinstance(pick, _Described) and pick.column not in whole:
                levels[pick.column] = max(pick.most, levels.get(pick.column, 0))
        most_names = max((pick.most for pick in picks if isinstance(pick, _Names)), default=0)
        place = self._place(whole | levels.keys(), most_names, is_counted=not whole)
        if levels:
            rows = (self._profile_row(c, levels[c]) for c in table.columns if c in levels)
            header = ("column", "type", "values")
            yield present.Table(source=self.source, place=place, header=header, rows=(*rows,))
        if whole:
            yield self._cells(place, range(table.size), whole)
        if most_names and not (levels or whole):
            names = tuple(column.name for column in table.columns[:most_names])
            place = self._place(set(table.columns[:most_names]), 0, is_counted=True)
            if len(table.columns) > most_names:
                place += f", {most_names} of {len(table.columns)} columns"
            yield present.Table(source=self.source, place=place, header=names or (ROW,))
        if table.totals and (levels or whole):
            text = _fields(zip((each.name for each in table.columns), table.totals, strict=True))
            place = f"{table.name}, row of totals, not counted"
            yield Excerpt(source=self.source, place=place, text=text)
        yield from self._single_rows([p for p in picks if isinstance(p, _Row)], whole)

    def _place(self, shown: set[Column], most_names: int, *, is_counted: bool) -> str:
        table = self.table
        parts = [table.name, "" if table.form == "records" else table.title]
        if is_counted:
            parts.append(f"{table.size} rows" if table.size > 1 else "1 row")
        if table.parent and table.parent.size > 1:
            parts.append(f"{PARENT} is {table.parent.name}.{ROW}")
        if most_names and (others := sum(column not in shown for column in table.columns)):
            names = [column.name for column in self.telling if column not in shown][:most_names]
            more = [f"{others - len(names)} more"] if others > len(names) else []
            parts.append("other columns: " + ", ".join([*names, *more]))
        return ", ".join(filter(None, parts))

    def _profile_row(self, column: Column, most: int) -> tuple[str, ...]:
        key = _Described(column, most)
        if key not in self._summaries:
            self._summaries[key] = profile.described(column, self.counts[column], most)
        return column.name, f"{column.type} {column.unit}".strip(), self._summaries[key]

    def _single_rows(self, picks: Sequence[_Row], whole: set[Column]) -> Iterator[Part]:
        """Each row once, under the first caption that it was chosen for."""
        captions: dict[int, str] = {}
        for pick in picks:
            captions.setdefault(pick.row, pick.caption)
        for caption in dict.fromkeys(captions.values()):
            rows = sorted(row for row in captions if captions[row] == caption)
            columns = {c for pick in picks if pick.row in rows for c in pick.columns}
            if not columns <= whole:
                yield self._cells(f"{self.table.name}, {caption}", rows, columns)

    def _cells(self, place: str, rows: Sequence[int], chosen: set[Column]) -> Part:
        table = self.table
        cells = {
            column.name: [self._cell(column, row) for row in rows]
            for column in table.columns
            if column in chosen and any(column.written[row] is not None for row in rows)
        }
        if table.parent and table.parent.size > 1:
            cells[PARENT] = [str(table.parents[row]) for row in rows]
        if len(rows) == 1:
            text = _fields((name, values[0]) for name, values in cells.items())
            return Excerpt(source=self.source, place=place, text=text)
        lines, gaps = tuple(zip(*cells.values(), strict=True)), present.gaps_between(rows)
        return present.Table(
            source=self.source, place=place, header=(*cells,), rows=lines, gaps=gaps
        )

    def _cell(self, column: Column, row: int) -> str:
        """A value as it was written. Of a long one, the start or the part that was asked for."""
        text = "" if column.written[row] is None else as_text(column.written[row])
        if len(text) <= _LONGEST_CELL or column in self.uncut:
            return text
        lowered = text.lower()
        asked_at = min((at for term in self.asked if (at := lowered.find(term)) >= 0), default=0)
        start = asked_at - _LONGEST_CELL // 4 if asked_at > _LONGEST_CELL * 3 // 4 else 0
        return present.shortened(text, start, start + _LONGEST_CELL)


def _whole_columns(picks: Sequence[Any]) -> set[Column]:
    return {column for pick in picks if isinstance(pick, _Whole) for column in pick.columns}


def _fields(pairs: Iterable[tuple[str, Value]]) -> str:
    return SEPARATOR.join(f"{name}: {value}" for name, value in pairs if value is not None)
