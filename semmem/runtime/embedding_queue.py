"""Embeds stored facts in small batches, and commits each batch."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from semmem.errors import ModelError, StoreError
from semmem.records import Progress
from semmem.runtime.billing import Meter
from semmem.runtime.embedding import Embedding, embedded_text
from semmem.runtime.embedding_language import reads_only_english, warn_once_of_language
from semmem.runtime.worker import Worker
from semmem.store.ids import capture_of, fingerprint
from semmem.store.store import Store
from semmem.store.tables import captures, jobs, occurrences, vectors
from semmem.store.tables.jobs import Job

# Facts per batch: under a second of work, the most that Ctrl-C loses or `close` waits for.
_BATCH = 128
# After this many failures in a row the embedder itself is assumed broken, and the run stops.
_FAILURES_IN_A_ROW = 3


def embedding_jobs(rows: Sequence[occurrences.Occurrence], run: int) -> Iterator[Job]:
    for _, near in groupby((row for row in rows if not row.twin), lambda row: row.id // _BATCH):
        batch = [*near]
        yield Job(jobs.EMBED, batch[0].id, batch[-1].id, batch[0].namespace, run)


class EmbeddingQueue:
    """One namespace's embedding jobs. Each namespace has its own, so none waits for another."""

    def __init__(
        self, store: Store, namespace: int, stop: threading.Event, when_done: Callable[[], None]
    ) -> None:
        self._store = store
        self._meter = Meter(store.database, namespace)
        self._stop = stop
        self._when_done = when_done
        self._embedding: Embedding | None = None
        # Keeps two threads from embedding the same text.
        self._turn = threading.Lock()
        self._failed: set[Job] = set()
        self.worker = Worker(stop, self._drain)

    def wake(self, embedding: Embedding) -> None:
        """Have the worker do whatever is queued."""
        self._embedding = embedding
        self.worker.wake()

    def run(
        self,
        meter: Meter,
        embedding: Embedding,
        queue: Sequence[Job],
        progress: Progress | None = None,
    ) -> None:
        """Do these jobs now. One that fails stays queued, and the others go on.

        Raises:
            ModelError: The first failure, once the other jobs have been tried.
        """
        done, total = 0, sum(job.size for job in queue)
        errors: list[ModelError] = []
        in_a_row = 0
        # Jobs that failed before run last, one per batch, so that they cannot block the others.
        waiting = deque(_batches([job for job in queue if job not in self._failed]))
        waiting += ([job] for job in queue if job in self._failed)
        while waiting and in_a_row < _FAILURES_IN_A_ROW and not self._stop.is_set():
            batch = waiting.popleft()
            try:
                with self._turn:
                    rows = _embed(meter, embedding, batch)
            except ModelError as error:
                if len(batch) > 1:
                    waiting.extendleft([job] for job in reversed(batch))
                else:
                    self._failed.add(batch[0])
                    errors.append(error)
                    in_a_row += 1
                continue
            self._failed.difference_update(batch)
            if reads_only_english(embedding.name):
                warn_once_of_language(self._store, meter.namespace, rows)
            done, in_a_row = done + sum(job.size for job in batch), 0
            if progress:
                progress(done, total)
        if errors:
            raise errors[0]
        if waiting:
            raise StoreError("The store was closed; its embedding resumes when it is next opened.")

    def _drain(self) -> None:
        if (embedding := self._embedding) is None:
            return
        # With a paid embedder, skip a research run's jobs: the run pays for them under its cap.
        run = jobs.NO_RUN if embedding.is_paid else None
        try:
            with self._meter.database.read() as sql:
                queue = jobs.queued(sql, jobs.EMBED, namespace=self._meter.namespace, run=run)
            self.run(self._meter, embedding, queue)
        except StoreError:
            if not self._stop.is_set():
                raise
        finally:
            self._when_done()


def _batches(queue: Sequence[Job]) -> Iterator[list[Job]]:
    batch: list[Job] = []
    for job in queue:
        if batch and sum(each.size for each in batch) + job.size > _BATCH:
            yield batch
            batch = []
        batch.append(job)
    if batch:
        yield batch


def _embed(meter: Meter, embedding: Embedding, batch: list[Job]) -> list[occurrences.Occurrence]:
    """Returns the facts whose texts were new."""
    with meter.database.read() as sql:
        batch = [job for job in batch if jobs.is_queued(sql, job)]
        if not batch:
            return []
        found = captures.by_id(sql, {capture_of(job.first_id) for job in batch})
        rows = [
            row for job in batch for row in occurrences.to_embed(sql, job.first_id, job.last_id)
        ]
        texts = [embedded_text(found[row.capture], row) for row in rows]
        digests = [fingerprint(batch[0].namespace, text) for text in texts]
        known = vectors.known(sql, digests)
    new = {digest: text for digest, text in zip(digests, texts, strict=True) if digest not in known}
    if new:
        known |= zip(new, vectors.encode(embedding.documents([*new.values()], meter)), strict=True)
    # If this is undone, the jobs are queued again.
    with meter.database.write(meter.namespace, redoable=not embedding.is_paid) as sql:
        made = [(row.id, digest, known[digest]) for row, digest in zip(rows, digests, strict=True)]
        vectors.add(sql, embedding.name, made)
        for job in batch:
            jobs.finish(sql, job)
    return [row for row, digest in zip(rows, digests, strict=True) if digest in new]
