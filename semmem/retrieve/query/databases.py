"""A stored result or source as a SQLite database: its tables, and its lines."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

from semmem.errors import InputError
from semmem.present import Source, marked_name
from semmem.retrieve.named import as_it_came, current_captures, handle_of, own_raw, run_of
from semmem.retrieve.passages import source_of
from semmem.retrieve.runs import foreign, marked
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.tables import captures, occurrences, settings
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.store.tables.repeats import Run
from semmem.tables import Table, tables_of
from semmem.tables.names import identifier

_AFFINITIES = {"integer": "INTEGER", "boolean": "INTEGER", "real": "REAL"}
_MOST_KEPT = 8
_MOST_COLUMNS = 2_000


@dataclass(frozen=True, eq=False)
class Queryable:
    """What one label or handle stands for, as tables."""

    source: Source
    name: str
    tables: Sequence[Table]
    text: str
    run: Run | None

    @property
    def lines_name(self) -> str:
        return f"{self.source.label}_lines"

    @cached_property
    def by_name(self) -> dict[str, Table]:
        """Each table by its name in lower case, and a sheet also by its title."""
        sheets = (table for table in reversed(self.tables) if table.form == "rows" and table.title)
        titled = {identifier(f"{self.source.label} {each.title}").lower(): each for each in sheets}
        titled.pop(self.lines_name.lower(), None)
        return titled | {table.name.lower(): table for table in self.tables}

    @cached_property
    def database(self) -> bytes:
        with closing(sqlite3.connect(":memory:")) as connection:
            for table in self.tables:
                if len(table.header) > _MOST_COLUMNS:
                    raise InputError(f"{table.name} has over {_MOST_COLUMNS:,} columns.")
                kinds = [_AFFINITIES.get(column.type, "TEXT") for column in table.columns]
                kinds += ["INTEGER"] * (len(table.header) - len(kinds))
                _create(connection, table.name, table.header, kinds, table.rows())
            for name, table in self.by_name.items():
                if name != table.name.lower():
                    connection.execute(f'CREATE VIEW "{name}" AS SELECT * FROM "{table.name}"')
            return connection.serialize()

    @cached_property
    def lines_database(self) -> bytes:
        lines = (line.removesuffix("\r") for line in self.text.removesuffix("\n").split("\n"))
        with closing(sqlite3.connect(":memory:")) as connection:
            kinds = ["INTEGER PRIMARY KEY", "TEXT"]
            _create(connection, self.lines_name, ["n", "text"], kinds, enumerate(lines, 1))
            return connection.serialize()


def queryable(sql: Sql, scope: Scope, name: str) -> Queryable:
    """The last few are kept, since one question about a result is seldom the last."""
    namespace = scope.namespace
    found = current_captures(sql, scope, name)
    label = handle_of(sql, namespace, name) or found[-1].label
    # An import resets the count of erasures, but renews the generation.
    epoch = settings.counter(sql, namespace.id, "erasures"), settings.load(sql).generation
    run = run_of(sql, namespace, name, found)
    marks = (run.is_earlier, foreign(scope, run.project)) if run else (False, None)
    key = epoch, label, marks, tuple((capture.id, capture.digest) for capture in found)
    kept = scope.queried
    made: Queryable = kept.pop(key, None) or _build(sql, scope, label, found, run)
    kept[key] = made
    for position, old in enumerate(reversed([*kept])):
        if old[0] != epoch or position >= _MOST_KEPT:
            kept.pop(old, None)
    return made


def _build(sql: Sql, scope: Scope, label: str, found: list[Capture], run: Run | None) -> Queryable:
    raw = own_raw(sql, scope.namespace, handle_of(sql, scope.namespace, label))
    texts = (as_it_came(sql, capture).text.removesuffix("\n") + "\n" for capture in found)
    text = raw or "".join(texts)
    if raw is None and len(found) == 1:
        raw = captures.text(sql, found[0].id, raw=True)

    def facts() -> Iterator[Occurrence]:
        first = 0  # each page numbers its own blocks, and two records must not become one
        for capture in found:
            rows = [r for r in occurrences.of_capture(sql, capture.id) if r.origin != "model"]
            yield from (row._replace(block=first + row.block) if first else row for row in rows)
            first += max((row.block for row in rows), default=0) + 1

    names = {capture.source for capture in found}
    name = description = f"{len(names)} sources"
    if len(names) == 1:
        name, description = found[-1].source, source_of(marked(scope, found[-1], run)).description
    elif run:
        description = marked_name(name, run.is_earlier, foreign(scope, run.project))
    return Queryable(Source(label, description), name, tables_of(label, raw, facts()), text, run)


def _create(
    connection: sqlite3.Connection,
    name: str,
    columns: Sequence[str],
    kinds: Sequence[str],
    rows: Iterable[Sequence[object]],
) -> None:
    declared = ", ".join(f'"{column}" {kind}' for column, kind in zip(columns, kinds, strict=True))
    connection.execute(f'CREATE TABLE "{name}" ({declared})')
    connection.executemany(f'INSERT INTO "{name}" VALUES ({", ".join("?" * len(columns))})', rows)
