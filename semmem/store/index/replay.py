"""Updating a vector index by replaying the change log. A new one starts from the vectors."""

from collections.abc import Generator, Iterator

from semmem.records import Progress
from semmem.store.db.protocol import Database
from semmem.store.tables import changes, settings, vectors
from semmem_backends import IndexFailedError, VectorIndex

_CHANGES_AT_ONCE = 200
_POINTS_AT_ONCE = 1_000


def batch_bytes(dimensions: int) -> int:
    """The most bytes that one step of `replay` adds to an index, quantized vectors included."""
    return 2 * _POINTS_AT_ONCE * 4 * dimensions


def replay(
    database: Database, index: VectorIndex, seq: int, progress: Progress | None = None
) -> Iterator[int]:
    """Apply the changes after `seq`, yielding the seq reached after each batch. Idempotent."""
    if not seq:
        seq = yield from _fill(database, index, progress)
        yield seq
    while True:
        with database.read() as sql:
            if changes.oldest(sql) > seq + 1:
                raise IndexFailedError("it has fallen behind the change log")
            batch = _small_batch(changes.after(sql, seq, _CHANGES_AT_ONCE))
            newest = changes.newest(sql)
        if not batch:
            return
        # Order in a batch does not matter: ids are never reused, and a put reads the current row.
        put, erased = _ids(batch, "put"), _ids(batch, "erase")
        for start in range(0, len(put), _POINTS_AT_ONCE):
            with database.read() as sql:
                points = vectors.points(sql, put[start : start + _POINTS_AT_ONCE])
            if points:
                index.upsert(points)
        if erased:
            index.delete(erased)
        seq = batch[-1].seq
        yield seq
        if progress:
            progress(seq, newest)


def _fill(
    database: Database, index: VectorIndex, progress: Progress | None
) -> Generator[int, None, int]:
    """Add every stored vector, yielding 0 meanwhile. Returns the seq to carry on from."""
    with database.read() as sql:
        seq, total = changes.newest(sql), settings.counter(sql, settings.WHOLE_STORE, "vectors")
        # On a server, an earlier attempt may have left points that have since been erased.
        erased = _ids(changes.erasures_up_to(sql, seq), "erase")
    if erased and index.count():
        index.delete(erased)
    last, done = -1, 0
    while True:
        with database.read() as sql:
            ids = vectors.ids_after(sql, last, _POINTS_AT_ONCE)
            points = vectors.points(sql, ids)
        if not ids:
            return seq
        if points:
            index.upsert(points)
        last, done = ids[-1], done + len(ids)
        yield 0
        if progress:
            progress(done, max(done, total))


def _small_batch(batch: list[changes.Change]) -> list[changes.Change]:
    points = 0
    for taken, change in enumerate(batch, 1):
        points += change.last_id - change.first_id + 1
        if points >= _POINTS_AT_ONCE:
            return batch[:taken]
    return batch


def _ids(batch: list[changes.Change], action: changes.Action) -> list[int]:
    runs = (range(each.first_id, each.last_id + 1) for each in batch if each.action == action)
    return sorted({id_ for run in runs for id_ in run})
