"""Giving stored facts their vectors, a small durable step at a time."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence

from semmem.billing import Meter
from semmem.ingestion.indexing import embedded_text
from semmem.records import Progress
from semmem.scope import Embedding
from semmem.store import captures, jobs, occurrences, vectors
from semmem.store.ids import capture_of, fingerprint
from semmem.store.jobs import Job

# Under a second of work, which is the most that Ctrl-C loses and that `close` waits for.
_BATCH = 128


def embedding_jobs(rows: Sequence[occurrences.Occurrence], run: int) -> Iterator[Job]:
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH]
        yield Job(jobs.EMBED, batch[0].id, batch[-1].id, batch[0].namespace, run)


def embed_queued(
    meter: Meter,
    embedding: Embedding,
    turn: threading.Lock,
    queue: Sequence[Job],
    progress: Progress | None = None,
) -> None:
    """Do one namespace's jobs. `turn` keeps two threads from embedding the same text."""
    done, total = 0, sum(job.size for job in queue)
    for batch in _batches(queue):
        with turn:
            _embed(meter, embedding, batch)
        done += sum(job.size for job in batch)
        if progress:
            progress(done, total)


def _batches(queue: Sequence[Job]) -> Iterator[list[Job]]:
    batch: list[Job] = []
    for job in queue:
        if batch and sum(each.size for each in batch) + job.size > _BATCH:
            yield batch
            batch = []
        batch.append(job)
    if batch:
        yield batch


def _embed(meter: Meter, embedding: Embedding, batch: list[Job]) -> None:
    with meter.database.read() as sql:
        batch = [job for job in batch if jobs.is_queued(sql, job)]
        if not batch:
            return
        found = captures.by_id(sql, {capture_of(job.first_id) for job in batch})
        rows = [row for job in batch for row in occurrences.between(sql, job.first_id, job.last_id)]
        texts = [embedded_text(found[row.capture], row) for row in rows]
        digests = [fingerprint(batch[0].namespace, text) for text in texts]
        known = vectors.known(sql, digests)
    new = {digest: text for digest, text in zip(digests, texts, strict=True) if digest not in known}
    if new:
        known |= zip(new, vectors.encode(embedding.documents([*new.values()], meter)), strict=True)
    with meter.database.write() as sql:
        made = [(row.id, digest, known[digest]) for row, digest in zip(rows, digests, strict=True)]
        vectors.add(sql, embedding.name, made)
        for job in batch:
            jobs.finish(sql, job)
