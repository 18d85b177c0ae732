"""Where facts are written. Every way of storing one ends in `write`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from semmem.ingest.blocks import Document
from semmem.runtime.embedding_queue import embedding_jobs
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.fact_ids import with_kept_ids
from semmem.store.ids import fingerprint, occurrence_id
from semmem.store.tables import captures, jobs, notes, occurrences, results, validity
from semmem.store.tables.captures import Capture, NewCapture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.times import DAY
from semmem.upkeep import closing

# About 3,000 tokens: a usual tool result takes one call, and a small model can still hold it.
_CHUNK_BYTES = 13_000


@dataclass(frozen=True)
class Draft:
    """Facts that are ready to write. The slow work is done, so the transaction is short."""

    # A model's facts join the stored capture that they were extracted from.
    capture: NewCapture | Capture
    # Row ids are relative (from 0) until the rows are written.
    rows: Sequence[Occurrence]
    # For each row, the position of the chat message that it comes from, if any.
    turns: Sequence[int | None] = ()


@dataclass(frozen=True)
class Batch:
    """The drafts made from one piece of content, its raw text, and how many secrets it had."""

    drafts: Sequence[Draft]
    raw: str = ""
    secrets: int = 0
    warnings: tuple[str, ...] = ()
    # What each draft was made from.
    documents: Sequence[Document] = ()


@dataclass
class Written:
    """The capture of each draft, the rows that were added, and the counts for a receipt."""

    secrets: int
    warnings: tuple[str, ...]
    captures: list[Capture] = field(default_factory=list)
    rows: list[Occurrence] = field(default_factory=list)
    stored: int = 0
    merged: int = 0
    closed: int = 0
    handle: str = ""
    is_new_result: bool = False


def write(
    sql: Sql, scope: Scope, batch: Batch, *, as_result: bool = False, replayed: bool = False
) -> Written:
    """Store a batch in the caller's transaction, and queue its embedding and extraction.

    Args:
        as_result: Give the batch a handle, such as R7, in place of the counts for a receipt.
        replayed: The batch is from old chat history, so do not revive an outdated stored copy.
    """
    written = Written(batch.secrets, batch.warnings)
    for draft in batch.drafts:
        capture, first_id = _capture_for(sql, scope, draft, replayed)
        rows = []
        if first_id is not None:
            known = with_kept_ids(sql, scope.namespace.id, draft.rows)
            rows = [row.moved(first_id) for row in known]
        if not as_result:
            facts = {row.fact for row in rows}
            new = len(facts - validity.open_facts(sql, facts))
            written.stored += new
            written.merged += len(draft.rows) - new
        occurrences.add(sql, rows)
        jobs.add(sql, embedding_jobs(rows, scope.meter.run))
        if isinstance(draft.capture, NewCapture):
            if not as_result:
                captures.mark_ingested(sql, capture.id)
            if (first_id is not None or not replayed) and _is_to_be_distilled(sql, scope, capture):
                queue_extraction(sql, scope, capture.id, draft.rows)
            if first_id is not None:
                written.closed += closing.settle_versions(
                    sql, scope.namespace, capture, scope.now()
                )
        written.captures.append(capture)
        written.rows += rows
    if as_result:
        ids = [capture.id for capture in written.captures]
        number, written.is_new_result = results.ensure(sql, scope.namespace, batch.raw, ids)
        written.handle = f"R{number}"
    return written


def _capture_for(
    sql: Sql, scope: Scope, draft: Draft, replayed: bool
) -> tuple[Capture, int | None]:
    """Find or add the draft's capture. Also returns the first row id, `None` if already stored."""
    new, now = draft.capture, scope.now()
    if isinstance(new, Capture):
        count = draft.rows[-1].id + 2 if draft.rows else 0
        return new, captures.reserve_distilled_ids(sql, new.id, count)
    since = now if new.since is None else new.since
    for known in captures.of_source(sql, scope.namespace, new.source, new.digest):
        is_valid = known.valid_to is None or known.valid_from <= since < known.valid_to
        if is_valid and known.note and new.since is None and _is_news_again(sql, scope, known):
            continue
        if replayed or (is_valid and not _is_read_differently(sql, known, draft.rows)):
            return known, None
    capture = captures.add(sql, scope.namespace, new, now)
    return capture, occurrence_id(capture.id, 0)


def _is_news_again(sql: Sql, scope: Scope, note: Capture) -> bool:
    """Whether giving a note again says more than that it was given: that it still holds."""
    is_of_today = note.valid_from // DAY == scope.now() // DAY
    return not (is_of_today and notes.is_last_word(sql, scope.namespace.id, note))


def _is_read_differently(sql: Sql, known: Capture, rows: Sequence[Occurrence]) -> bool:
    """Whether today's readers cut the same content into other facts than those that are stored."""
    if known.origin != "source":
        return False
    stored = (row for row in occurrences.of_capture(sql, known.id) if row.origin == "source")
    return [row.reading for row in stored] != [row.reading for row in rows]


def _is_to_be_distilled(sql: Sql, scope: Scope, capture: Capture) -> bool:
    """True once per capture, even for one first stored without an extractor."""
    return bool(
        scope.extractor
        and capture.origin == "source"
        and captures.mark_distilled(sql, [capture.id])
    )


def queue_extraction(sql: Sql, scope: Scope, capture: int, rows: Sequence[Occurrence]) -> None:
    for chunk in _chunks(rows):
        first, last = (occurrence_id(capture, row.id) for row in (chunk[0], chunk[-1]))
        digest = fingerprint(*(row.text for row in chunk))
        payer = scope.namespace.id, scope.meter.run
        jobs.add(sql, [jobs.Job(jobs.EXTRACT, first, last, *payer, digest)])


def _chunks(rows: Sequence[Occurrence]) -> Iterator[list[Occurrence]]:
    """Chunks of sentences for the extracting model, cut at a paragraph's end where possible."""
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
