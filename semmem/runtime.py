"""What all the memories on one store share within a process: the store, embedder and worker."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Sequence
from contextlib import ExitStack

from semmem.background import Worker
from semmem.billing import Meter
from semmem.errors import CostError, ModelError
from semmem.ingestion.embedding import embed_queued
from semmem.models.embedders import DEFAULT_EMBEDDER, Embedder, recorded_name, resolve_embedder
from semmem.records import Progress
from semmem.scope import Embedding, Scope
from semmem.store import jobs, settings
from semmem.store.backends import resolve_backend, resolve_quantization
from semmem.store.location import IN_MEMORY
from semmem.store.store import Store
from semmem_backends import Backend

_log = logging.getLogger("semmem")

_open: dict[tuple[int, str], Runtime] = {}
_opening = threading.RLock()


class Runtime:
    def __init__(self, store: Store, embedder: Embedder) -> None:
        self.store = store
        self.embedding = Embedding(embedder)
        self.process = os.getpid()
        self._users = 0
        self._turn = threading.Lock()
        self._stop = threading.Event()
        self.worker = Worker(self._stop, self._embed_in_background, self._tidy)
        with store.database.read() as sql:
            # Opening a store must not spend money, so paid embedding waits for a write.
            if not self.embedding.is_paid and jobs.queued(sql, jobs.EMBED, limit=1):
                self.worker.wake()
        if store.needs_scrubbing():
            self._tidy()

    @classmethod
    def acquire(
        cls,
        location: str,
        backend: str | Backend | None,
        quantization: str | None,
        embedder: str | Embedder | None,
    ) -> Runtime:
        engine = None if backend is None else resolve_backend(backend)
        model = None if embedder is None else resolve_embedder(embedder)
        name = None if model is None else recorded_name(model)
        with _opening, ExitStack() as on_failure:
            runtime = _open.get((os.getpid(), location))
            if runtime:
                store = runtime.store
            else:
                store = Store(location, engine, quantization, name or DEFAULT_EMBEDDER)
                on_failure.callback(store.close)
            stored = store.settings()
            settings.refuse_conflict(stored, backend=engine.name if engine else None, embedder=name)
            if quantization is not None:
                resolve_quantization(store.backend(stored.backend), quantization)
                settings.refuse_conflict(stored, quantization=quantization)
            runtime = runtime or cls(store, model or resolve_embedder(stored.embedder))
            on_failure.pop_all()
            if location != IN_MEMORY:
                _open[os.getpid(), location] = runtime
            runtime._users += 1
            return runtime

    def release(self) -> None:
        with _opening:
            self._users -= 1
            if not self._users:
                _open.pop((self.process, self.store.location), None)
                self.worker.finish()
                self.store.close()

    def embed_now(
        self, scope: Scope, captures: Sequence[int], progress: Progress | None = None
    ) -> None:
        with scope.read() as sql:
            queue = jobs.for_captures(sql, jobs.EMBED, captures)
        try:
            embed_queued(scope.meter, self.embedding, self._turn, queue, progress)
        except ModelError as error:
            raise ModelError(
                f"{error} The text is stored and found by keyword; flush() will embed it."
            ) from error

    def try_embed_now(self, scope: Scope, captures: Sequence[int]) -> bool:
        """Embed unless that means waiting behind other work. A failure is left for `flush`."""
        if self._turn.locked():
            return False
        try:
            self.embed_now(scope, captures)
        except (CostError, ModelError) as error:
            _log.warning("%s", error)
            return False
        return True

    def flush(self, scope: Scope, progress: Progress | None = None) -> None:
        with scope.read() as sql:
            queue = jobs.queued(sql, jobs.EMBED, namespace=scope.namespace.id)
        embed_queued(scope.meter, self.embedding, self._turn, queue, progress)
        self._tidy()

    def _embed_in_background(self) -> None:
        # What a research run queued must be paid for under its cap, so it is left to the run.
        run = jobs.NO_RUN if self.embedding.is_paid else None
        while not self._stop.is_set():
            with self.store.database.read() as sql:
                queue = jobs.queued(sql, jobs.EMBED, run=run, limit=1)
            if not queue:
                return
            meter = Meter(self.store.database, queue[0].namespace)
            embed_queued(meter, self.embedding, self._turn, queue)

    def _tidy(self) -> None:
        self.store.tidy(self._stop)
