"""One `AgentMemory`'s hold on its store, and the deferred work that it pays for."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Sequence

from semmem.background import Worker
from semmem.errors import CostError, ModelError, StoreError
from semmem.ingestion import sources, writing
from semmem.ingestion.extraction_queue import ExtractionQueue
from semmem.ingestion.sources import Prepared
from semmem.ingestion.writing import Then
from semmem.records import Progress, Receipt
from semmem.runtime import Runtime
from semmem.scope import Scope
from semmem.store import jobs

_log = logging.getLogger("semmem")


class Session:
    def __init__(self, runtime: Runtime, scope: Scope) -> None:
        self.runtime = runtime
        self._scope = scope
        self._closed = False
        self._embeddings = runtime.embedding_queue(scope.namespace.id)
        self._extractions = scope.extractor and ExtractionQueue(scope, scope.extractor)
        self._extractor: Worker | None = None
        # A research run extracts in the foreground, between its other paid calls.
        if self._extractions and scope.meter.run == jobs.NO_RUN:
            self._extractor = Worker(self._extractions.stop, self._extract)
            self._extractor.wake()

    @property
    def scope(self) -> Scope:
        if self._closed:
            raise StoreError("This memory is closed; open a new AgentMemory.")
        if self.runtime.process != os.getpid():
            raise StoreError("This memory was opened before a fork; open one in this process.")
        return self._scope

    def store(
        self, prepared: Prepared, progress: Progress | None = None, then: Then | None = None
    ) -> Receipt:
        """Searchable by keyword and by meaning when this returns."""
        scope = self.scope
        with scope.write() as sql:
            written = [writing.write(sql, scope, draft) for draft in prepared.drafts]
            if then:
                then(sql, prepared.drafts, written)
        self.embed_now([each.capture.id for each in written], progress)
        receipt = sources.receipt(scope, written, prepared.refused)
        self.wrote()
        return receipt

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

    def try_embed_now(self, captures: Sequence[int]) -> bool:
        """Embed unless that means waiting behind other work. A failure is left for `flush`."""
        if self._embeddings.is_busy():
            return False
        try:
            self.embed_now(captures)
        except (CostError, ModelError) as error:
            _log.warning("%s", error)
            return False
        return True

    def wrote(self) -> None:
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
        self.runtime.release()

    def _extract(self) -> None:
        if self._extractions:
            self._extractions.drain()
            self._embeddings.wake(self._scope.embedding)
