"""A file that has only grown: its capture grows with it, where any other change makes a new one."""

from collections.abc import Iterator, Mapping, Sequence

from semmem.ingest.write import Draft, queue_extraction
from semmem.runtime.embedding_queue import embedding_jobs
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.fact_ids import with_kept_ids
from semmem.store.ids import occurrence_id
from semmem.store.tables import captures, jobs, occurrences, results
from semmem.store.tables.captures import Capture, NewCapture
from semmem.store.tables.occurrences import Occurrence


def append(sql: Sql, scope: Scope, capture: int, draft: Draft) -> bool:
    """Add what `draft` has beyond a stored capture, if that is all that differs. Says if it is."""
    known, new, now = captures.by_id(sql, [capture]).get(capture), draft.capture, scope.now()
    if not known or isinstance(new, Capture) or not _may_grow(sql, scope, known, new):
        return False
    clean, raw = captures.texts(sql, capture)
    if new.clean == clean or not (new.clean.startswith(clean) and new.raw.startswith(raw or clean)):
        return False
    found = with_kept_ids(sql, scope.namespace.id, draft.rows)
    rows = [row._replace(id=occurrence_id(capture, row.id)) for row in found]
    again = [row for row in rows if row.span_start < len(clean)]
    stored = {row.id: row for row in occurrences.of_capture(sql, capture) if row.origin != "model"}
    if [*map(_placed, again)] != [*map(_placed, stored.values())]:
        return False
    captures.extend(sql, capture, new, now)
    # A stack trace may have gone on, and there may be more lines like an old one.
    recounted = (row for row in again if _counts(row) != _counts(stored[row.id]))
    occurrences.update(sql, {row.id: _counts(row) for row in recounted})
    added = [*_appended(rows[len(again) :], stored, now)]
    occurrences.add(sql, added)
    jobs.add(sql, embedding_jobs(added, scope.meter.run))
    if scope.extractor:
        is_first_time = captures.mark_distilled(sql, [capture])
        queue_extraction(sql, scope, capture, found if is_first_time else found[len(again) :])
    return True


def _may_grow(sql: Sql, scope: Scope, known: Capture, new: NewCapture) -> bool:
    """Whether it is all that holds of the same source, and no handle stands for its text."""
    return (
        bool(known.whole and new.whole)
        and (known.source, known.title, known.date) == (new.source, new.title, new.date)
        and known.valid_to is None
        and not captures.superseded_by(sql, scope.namespace, known._replace(valid_from=scope.now()))
        and not results.holding(sql, [known.id])
    )


def _placed(row: Occurrence) -> tuple[object, ...]:
    return row.id, row.fact, row.reading, row.span_start, row.block, row.line, row.page


def _counts(row: Occurrence) -> dict[str, object]:
    return {"block_size": row.block_size, "layout": row.layout}


def _appended(
    rows: Sequence[Occurrence], stored: Mapping[int, Occurrence], now: int
) -> Iterator[Occurrence]:
    for row in rows:
        # The line whose vector it is to share may, as it was stored, share that of another.
        first = stored.get(row.id - row.twin)
        yield row._replace(twin=row.twin + (first.twin if first else 0), appended_at=now)
