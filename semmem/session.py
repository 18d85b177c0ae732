"""One `AgentMemory`'s hold on its store, and the deferred work that it pays for."""

from __future__ import annotations

import os
import threading

from semmem.background import Worker
from semmem.errors import StoreError
from semmem.ingestion import sources, writing
from semmem.ingestion.extraction_queue import ExtractionQueue
from semmem.ingestion.sources import Prepared
from semmem.records import Progress, Receipt
from semmem.runtime import Runtime
from semmem.scope import Scope
from semmem.store import jobs


class Session:
    def __init__(self, runtime: Runtime, scope: Scope) -> None:
        self.runtime = runtime
        self._scope = scope
        self._closed = False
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

    def store(self, prepared: Prepared, progress: Progress | None = None) -> Receipt:
        """Searchable by keyword and by meaning when this returns."""
        scope = self.scope
        with scope.write() as sql:
            written = [writing.write(sql, scope, draft) for draft in prepared.drafts]
        self.runtime.embed_now(scope, [each.capture.id for each in written], progress)
        receipt = sources.receipt(scope, written, prepared.refused)
        self.wrote()
        return receipt

    def wrote(self) -> None:
        self.runtime.worker.wake()
        if self._extractor:
            self._extractor.wake()

    def flush(self, progress: Progress | None) -> None:
        scope = self.scope
        try:
            if self._extractions:
                self._extractions.flush()
        finally:
            self.runtime.flush(scope, progress)

    def close(self) -> None:
        self._closed = True
        if self.runtime.process != os.getpid():
            return  # a forked child must not close its parent's files
        if threading.current_thread().name.startswith("semmem"):
            # The garbage collector ran on one of the threads that closing has to wait for.
            threading.Thread(target=self.close).start()
            return
        if self._extractor:
            self._extractor.finish()  # calls already sent are paid for, so their replies are kept
        self.runtime.release()

    def _extract(self) -> None:
        if self._extractions:
            self._extractions.drain()
            self.runtime.worker.wake()
