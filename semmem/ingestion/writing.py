"""Storing a capture and its facts, inside the caller's transaction."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from semmem.ingestion.document import Document
from semmem.ingestion.embedding import embedding_jobs
from semmem.ingestion.extraction import Statement
from semmem.ingestion.indexing import occurrences_for
from semmem.scope import Scope
from semmem.store import captures, jobs, occurrences
from semmem.store.captures import Capture
from semmem.store.database import Sql
from semmem.store.ids import fingerprint, occurrence_id
from semmem.store.occurrences import Occurrence
from semmem.times import DAY
from semmem.upkeep import closing

# About 3,000 tokens: a usual tool result takes one call, and a small model can still hold it.
_CHUNK_BYTES = 13_000


@dataclass(frozen=True)
class Draft:
    """A capture with all the slow work done, so that the transaction is short."""

    source: str
    document: Document
    clean: str
    whole: bool
    # The caller's date, from which the facts are valid.
    since: int | None
    metadata: Mapping[str, Any]
    rows: Sequence[Occurrence]
    digest: int
    # For each row, the position of the message that it comes from, if it comes from one.
    turns: Sequence[int | None]


@dataclass(frozen=True)
class Written:
    capture: Capture
    stored: int
    merged: int
    closed: int = 0


# What a caller does in the same transaction, once its drafts are written.
Then = Callable[[Sql, Sequence[Draft], Sequence[Written]], None]


def draft(
    scope: Scope,
    source: str,
    document: Document,
    statements: Sequence[Statement],
    *,
    whole: bool,
    since: int | None,
    metadata: Mapping[str, Any],
) -> Draft:
    rows = occurrences_for(scope.namespace.id, source, document.title, document.date, statements)
    digest = fingerprint(
        *(document.raw, document.origin, document.title, whole, since),
        json.dumps(metadata, sort_keys=True),
        [(row.kind, row.importance, row.key) for row in rows[:1] if row.origin == "note"],
        # The same event told on another day happened again.
        [scope.now() // DAY for row in rows[:1] if row.kind == "event" and since is None],
    )
    clean, turns = document.clean_text(), [statement.turn for statement in statements]
    return Draft(source, document, clean, whole, since, metadata, rows, digest, turns)


def write(sql: Sql, scope: Scope, draft: Draft, *, replayed: bool = False) -> Written:
    """`replayed` content comes from an old history, so finding it again is no news."""
    now = scope.now()
    valid_from = now if draft.since is None else draft.since
    for known in captures.of_source(sql, scope.namespace, draft.source, draft.digest):
        if replayed or known.valid_to is None or known.valid_from <= valid_from < known.valid_to:
            if not replayed:
                _queue_extraction(sql, scope, draft, known.id)
            return Written(known, stored=0, merged=len(draft.rows))
    document = draft.document
    capture = captures.add(
        sql,
        scope.namespace,
        draft.source,
        digest=draft.digest,
        origin=document.origin,
        whole=draft.whole,
        title=document.title,
        date=document.date,
        metadata=draft.metadata,
        recorded_at=now,
        valid_from=valid_from,
        raw=document.raw,
        clean=draft.clean,
    )
    stored = add_facts(sql, scope, draft.rows, occurrence_id(capture.id, 0))
    _queue_extraction(sql, scope, draft, capture.id)
    closed = closing.settle_versions(sql, scope.namespace, capture, now)
    return Written(capture, stored, len(draft.rows) - stored, closed)


def add_facts(sql: Sql, scope: Scope, rows: Sequence[Occurrence], first_id: int) -> int:
    """Returns how many of them are new facts, and not repeats."""
    facts = {row.fact for row in rows}
    new = facts - occurrences.open_facts(sql, facts)
    placed = [row._replace(id=first_id + row.id) for row in rows]
    occurrences.add(sql, placed)
    jobs.add(sql, embedding_jobs(placed, scope.meter.run))
    return len(new)


def _queue_extraction(sql: Sql, scope: Scope, draft: Draft, capture: int) -> None:
    """Once for each capture, be it new or one first stored without an extractor."""
    if scope.extractor is None or draft.document.origin != "source":
        return
    if not sql.run("UPDATE captures SET distilled = 1 WHERE id = ? AND distilled = 0", capture):
        return
    jobs.add(
        sql,
        (
            jobs.Job(
                jobs.EXTRACT,
                occurrence_id(capture, chunk[0].id),
                occurrence_id(capture, chunk[-1].id),
                scope.namespace.id,
                scope.meter.run,
                fingerprint(*(row.text for row in chunk)),
            )
            for chunk in _chunks(draft.rows)
        ),
    )


def _chunks(rows: Sequence[Occurrence]) -> Iterator[list[Occurrence]]:
    """Runs of sentences that end with a paragraph where they can."""
    chunk: list[Occurrence] = []
    size = 0
    for row in rows:
        if size > _CHUNK_BYTES and (row.block != chunk[-1].block or size > 1.2 * _CHUNK_BYTES):
            yield chunk
            chunk, size = [], 0
        chunk.append(row)
        size += len(row.text.encode())
    if chunk:
        yield chunk
