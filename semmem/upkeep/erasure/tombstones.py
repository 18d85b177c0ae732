"""Checksums of what was erased, so that `sync` does not bring it back from an edited file."""

from collections.abc import Iterator, Sequence

from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, checksums, occurrences
from semmem.store.tables.captures import NewCapture
from semmem.store.tables.occurrences import Occurrence
from semmem.upkeep.erasure.blanking import said_by
from semmem.upkeep.erasure.plan import Plan


def record(sql: Sql, namespace: Namespace, plan: Plan) -> None:
    marks = [_whole(captures.text(sql, capture, raw=True)) for capture in plan.dropped]
    kept = {line.strip() for texts in plan.texts.values() for line in texts.clean.split("\n")}
    for row in (row for row in plan.rows.values() if row.origin == "source"):
        source = plan.captures[row.capture].source
        marks += (_in_source(source, part) for part in _parts(row) if part not in kept)
        marks.append(_under_heading(source, row))
        # A fact that was named is kept out of every file, so also out of one that is renamed.
        if row.capture in plan.spans:
            marks.append(_under_heading(None, row))
    checksums.add(sql, namespace.id, marks)


def erased_among(
    sql: Sql, namespace: Namespace, new: NewCapture, rows: Sequence[Occurrence]
) -> list[Occurrence]:
    """Those of a file's `rows` that were erased, and that its source has not been given since."""
    source = new.source
    exact = {row.id: (_under_heading(source, row), _under_heading(None, row)) for row in rows}
    parts = {row.id: [_in_source(source, part) for part in _parts(row)] for row in rows}
    every = (mark for row in rows for mark in (*exact[row.id], *parts[row.id]))
    held = checksums.held(sql, namespace.id, [_whole(new.raw), *every])
    erased = [row for row in rows if _whole(new.raw) in held or held.intersection(exact[row.id])]
    # A fact that has moved or was edited is known by its parts. If it still stands where it
    # stood, the same words in another place are another statement.
    in_place = {said_by(row) for row in erased}
    erased += (
        row
        for row in rows
        if said_by(row) not in in_place
        and 2 * len(held.intersection(parts[row.id])) >= max(len(parts[row.id]), 1)
    )
    own = {capture.id for capture in captures.of_source(sql, namespace, source)} if erased else ()
    stored = occurrences.of_facts(sql, {row.fact for row in erased})
    restated = {row.fact for row in stored if row.capture in own}
    return [row for row in erased if row.fact not in restated]


def _parts(row: Occurrence) -> Iterator[str]:
    return filter(None, map(str.strip, said_by(row).split("\n")))


def _whole(raw: str) -> str:
    return f"erased text\n{raw}"


def _in_source(source: str, part: str) -> str:
    return f"erased from\n{source}\n{part}"


def _under_heading(source: str | None, row: Occurrence) -> str:
    return f"erased under\n{source}\n{row.heading}\n{said_by(row)}"
