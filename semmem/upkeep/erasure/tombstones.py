"""Checksums of erased facts, so that `sync` does not bring them back from an edited file."""

from collections.abc import Sequence

from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, checksums, occurrences
from semmem.store.tables.occurrences import Occurrence
from semmem.upkeep.erasure.plan import Plan


def record(sql: Sql, namespace: Namespace, plan: Plan) -> None:
    rows = [row for row in plan.rows.values() if row.origin == "source"]
    marks = [_in_source(plan.captures[row.capture].source, row) for row in rows]
    # A fact that was named is kept out of every file, so also out of one that is renamed.
    marks += (_anywhere(row) for row in rows if row.capture in plan.spans)
    checksums.add(sql, namespace.id, marks)


def erased_among(
    sql: Sql, namespace: Namespace, source: str, rows: Sequence[Occurrence]
) -> list[Occurrence]:
    """Those of a source's new `rows` that were erased, and that it has not been given since."""
    marks = {row.id: (_in_source(source, row), _anywhere(row)) for row in rows}
    held = checksums.held(sql, namespace.id, (mark for pair in marks.values() for mark in pair))
    erased = [row for row in rows if not held.isdisjoint(marks[row.id])]
    own = {capture.id for capture in captures.of_source(sql, namespace, source)} if erased else ()
    stored = occurrences.of_facts(sql, {row.fact for row in erased})
    restated = {row.fact for row in stored if row.capture in own}
    return [row for row in erased if row.fact not in restated]


def _in_source(source: str, row: Occurrence) -> str:
    return f"erased from\n{source}\n{row.text}"


def _anywhere(row: Occurrence) -> str:
    return f"erased\n{row.fact}"
