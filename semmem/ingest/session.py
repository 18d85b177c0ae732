"""Runs one `AgentMemory`'s writes, and the embedding and extraction that follow them.

The readers are imported on first use, since a search needs none.
"""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from semmem.errors import InputError, ModelError, StoreError
from semmem.records import Progress, Receipt
from semmem.runtime.savings import ReadBack
from semmem.runtime.scope import Scope
from semmem.runtime.shared import Runtime
from semmem.runtime.worker import Worker
from semmem.store.tables import jobs

if TYPE_CHECKING:
    from semmem.ingest.distil.queue import ExtractionQueue
    from semmem.ingest.pipeline import Details
    from semmem.ingest.write import Batch, Written

_log = logging.getLogger("semmem")

# Facts to a transaction, when many small files are stored.
_GROUPED = 250


def receipt_for(written: Written, pending: int = 0) -> Receipt:
    sources = tuple(dict.fromkeys(capture.source for capture in written.captures))
    counts = written.stored, written.merged, written.closed, written.secrets
    for warning in written.warnings:
        _log.warning("%s: %s.", sources[0], warning)
    return Receipt(sources, *counts, pending, written.warnings)


def _extraction_queue(scope: Scope) -> ExtractionQueue | None:
    if scope.extractor is None:
        return None
    from semmem.ingest.distil.queue import ExtractionQueue

    return ExtractionQueue(scope, scope.extractor)


class Session:
    def __init__(self, runtime: Runtime, scope: Scope, *, background: bool = True) -> None:
        self.runtime = runtime
        self._scope = scope
        self._closed = False
        self._background = background
        self.read_back = ReadBack(scope)
        self._embeddings = runtime.embedding_queue(scope.namespace.id)
        self._extractions = _extraction_queue(scope)
        self._extractor: Worker | None = None
        # A research run extracts in the foreground, between its other paid calls.
        if background and self._extractions and scope.meter.run == jobs.NO_RUN:
            self._extractor = Worker(self._extractions.stop, self._extract)
            self._extractor.wake()

    @property
    def scope(self) -> Scope:
        if self._closed:
            raise StoreError("This memory is closed; open a new AgentMemory.")
        if self.runtime.process != os.getpid():
            raise StoreError("This memory was opened before a fork; open one in this process.")
        return self._scope

    def ingest(
        self, content: object, details: Details, progress: Progress | None = None
    ) -> Receipt:
        return self.finish(self.store(content, details), progress)

    def store(self, content: object, details: Details) -> Written:
        """Write the facts in `content`, and leave their embedding queued."""
        from semmem.ingest.pipeline import prepare
        from semmem.ingest.write import write

        scope = self.scope
        batch = prepare(scope, content, details)
        with scope.write() as sql:
            return write(sql, scope, batch)

    def store_each(
        self, contents: Iterable[object], details: Details
    ) -> Iterator[Written | InputError]:
        """Write many small things, a few to a transaction, while earlier ones are embedded."""
        from semmem.ingest.pipeline import prepare

        scope = self.scope
        ready: list[Batch] = []
        for content in contents:
            try:
                ready.append(prepare(scope, content, details))
            except InputError as error:
                yield error
            except BaseException:  # such as Ctrl-C: keep what was read
                self._write_all(ready)
                raise
            if sum(len(draft.rows) + 1 for batch in ready for draft in batch.drafts) >= _GROUPED:
                yield from self._write_all(ready)
        yield from self._write_all(ready)

    def _write_all(self, ready: list[Batch]) -> list[Written]:
        from semmem.ingest.write import write

        with self.scope.write() as sql:
            written = [write(sql, self.scope, batch) for batch in ready]
        ready.clear()
        self.wrote()
        return written

    def finish(self, written: Written, progress: Progress | None = None) -> Receipt:
        """Embed what was written, so that it can be found by meaning, and make its receipt."""
        ids = [capture.id for capture in written.captures]
        self.embed_now(ids, progress)
        with self.scope.read() as sql:
            pending = jobs.pending_captures(sql, self.scope.namespace.id)
        if pending:
            self.wrote()
        elif self._background:
            self.runtime.tidier.wake()
        return receipt_for(written, len(pending.intersection(ids)))

    def embed_now(self, captures: Sequence[int], progress: Progress | None = None) -> None:
        scope = self.scope
        with scope.read() as sql:
            queue = jobs.for_captures(sql, jobs.EMBED, captures)
        try:
            self._embeddings.run(scope.meter, scope.embedding, queue, progress)
        except ModelError as error:
            raise ModelError(
                f"{error} The text is stored and found by keyword; flush() will embed it."
            ) from error

    def catch_up(self) -> None:
        """Take up the embedding that another process, such as a hook, has left."""
        scope = self._scope
        if self._background and not scope.store.is_read_only and not scope.embedding.is_paid:
            with scope.read() as sql:
                if jobs.queued(sql, jobs.EMBED, namespace=scope.namespace.id, limit=1):
                    self._embeddings.wake(scope.embedding)

    def wrote(self) -> None:
        if self._background:
            self._embeddings.wake(self._scope.embedding)
        if self._extractor:
            self._extractor.wake()

    def flush(self, progress: Progress | None) -> None:
        scope = self.scope
        try:
            if self._extractions:
                self._extractions.flush()
        finally:
            with scope.read() as sql:
                queue = jobs.queued(sql, jobs.EMBED, namespace=scope.namespace.id)
            self._embeddings.run(scope.meter, scope.embedding, queue, progress)
            self.runtime.tidy()

    def close(self) -> None:
        self._closed = True
        if self.runtime.process != os.getpid():
            return  # a forked child must not close its parent's files
        if threading.current_thread().name.startswith("semmem"):
            # The garbage collector ran on one of the threads that closing has to wait for.
            threading.Thread(target=self.close).start()
            return
        if self._extractions and self._extractor:
            self._extractions.stop.set()
            self._extractor.wait()  # calls already sent are paid for, so their replies are kept
        self.read_back.wait()
        self.runtime.release()

    def _extract(self) -> None:
        if self._extractions:
            self._extractions.drain()
            self._embeddings.wake(self._scope.embedding)
