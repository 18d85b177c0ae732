"""Closing facts that are no longer true. A closed fact stays on record, with both its dates."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from semmem.store import captures, occurrences
from semmem.store.captures import Capture
from semmem.store.database import Sql
from semmem.store.ids import Namespace
from semmem.store.occurrences import Occurrence


def settle_versions(sql: Sql, namespace: Namespace, new: Capture, now: int) -> int:
    """Give `new` its place among its source's versions. Returns how many facts that closed.

    A capture holds until the next whole one. What that one still says stays open through it.
    """
    if new.origin != "source":
        return 0
    source = namespace.source_id(new.source)
    next_version = sql.value(
        "SELECT MIN(valid_from) FROM captures WHERE source = ? AND whole = 1 AND valid_from > ?",
        source,
        new.valid_from,
    )
    earlier = []
    if new.whole:
        earlier = sql.column(
            """SELECT id FROM captures WHERE source = ? AND origin = 'source' AND id != ?
            AND valid_from <= ? AND (valid_to IS NULL OR valid_to > ?)""",
            source,
            new.id,
            new.valid_from,
            new.valid_from,
        )
    if next_version is not None:
        _end_capture(sql, new.id, next_version, now)
    were_open = {fact for old in earlier for fact in _end_capture(sql, old, new.valid_from, now)}
    closed = were_open - occurrences.open_facts(sql, were_open)
    if closed:
        _link_revisions(sql, earlier, new.id, closed)
    return len(closed) if new.valid_from <= now else 0


def with_spoken_quotes(sql: Sql, rows: Sequence[Occurrence]) -> list[Occurrence]:
    """What a speaker said and what a model made of it stop being true together."""
    return sorted({*rows, *occurrences.overlapping(sql, [row for row in rows if row.speaker])})


def replace(
    sql: Sql, old: Sequence[Occurrence], new: Occurrence, at: int, now: int, because: str
) -> None:
    others = [row for row in old if row.fact != new.fact]
    close(sql, others, at=at, now=now, because=because, replaced_by=new.fact)


def settle_key(sql: Sql, note: Occurrence, now: int) -> None:
    """Of the notes that share a key, each holds until the next that says something else."""
    if note.key is None:
        return
    rows = occurrences.select(sql, "namespace = ? AND key = ?", note.namespace, note.key)
    found = captures.by_id(sql, {row.capture for row in rows})
    rows.sort(key=lambda row: (found[row.capture].valid_from, row.id))
    standing: list[Occurrence] = []
    for row, following in pairwise(rows):
        standing.append(row)
        if following.fact != row.fact:
            replace(sql, standing, following, found[following.capture].valid_from, now, "replaced")
            standing = []


def close(
    sql: Sql,
    rows: Sequence[Occurrence],
    *,
    at: int,
    now: int,
    because: str,
    replaced_by: int | None = None,
) -> None:
    occurrences.close(sql, rows, at=at, now=now, because=because, replaced_by=replaced_by)
    # A note is its capture's only fact, so remembering it again later makes a new capture.
    for row in rows:
        if row.origin == "note" and row.span_start == 0:
            _set_end(sql, row.capture, at)


def _link_revisions(sql: Sql, earlier: list[int], new: int, closed: set[int]) -> None:
    """Where a new version changes only a number or a negation, the two facts form a chain."""
    old = [row for capture in earlier for row in occurrences.of_capture(sql, capture)]
    known = {row.fact for row in old}
    successors: dict[int | None, list[int]] = {}
    for row in occurrences.of_capture(sql, new):
        if row.claim is not None and row.fact not in known:
            successors.setdefault(row.claim, []).append(row.fact)
    sql.many(
        "UPDATE occurrences SET replaced_by = ? WHERE id = ?",
        [
            (successors[row.claim][0], row.id)
            for row in old
            if row.fact in closed and len(successors.get(row.claim, ())) == 1
        ],
    )


def _end_capture(sql: Sql, capture: int, at: int, now: int) -> set[int]:
    rows = occurrences.of_capture(sql, capture)
    occurrences.close(sql, rows, at=at, now=now, because="revised")
    _set_end(sql, capture, at)
    return {row.fact for row in rows if row.valid_to is None}


def _set_end(sql: Sql, capture: int, at: int) -> None:
    statement = (
        "UPDATE captures SET valid_to = ? WHERE id = ? AND (valid_to IS NULL OR valid_to > ?)"
    )
    sql.run(statement, at, capture, at)
