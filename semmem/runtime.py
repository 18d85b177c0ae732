"""What all the memories on one store share within a process: the store, embedder and worker."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Sequence

from semmem.errors import ModelError, SemmemError
from semmem.ingestion.embedding import embed_queued
from semmem.models.embedders import DEFAULT_EMBEDDER, Embedder, recorded_name, resolve_embedder
from semmem.records import Progress
from semmem.scope import Embedding
from semmem.store import jobs, settings
from semmem.store.backends import resolve_backend, resolve_quantization
from semmem.store.location import IN_MEMORY
from semmem.store.store import Store
from semmem_backends import Backend

_log = logging.getLogger("semmem")
# The index is tidied only after writes have paused for this long.
_QUIET_SECONDS = 1.0

_open: dict[tuple[int, str], Runtime] = {}
_opening = threading.RLock()


class Runtime:
    def __init__(self, store: Store, embedder: Embedder) -> None:
        self.store = store
        self.embedding = Embedding(embedder)
        self._process = os.getpid()
        self._users = 0
        self._turn = threading.Lock()
        self._wake = threading.Event()
        self._stop = threading.Event()
        self._worker: threading.Thread | None = None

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
        with _opening:
            runtime = _open.get((os.getpid(), location))
            store = runtime.store if runtime else Store(location, engine, quantization, name or DEFAULT_EMBEDDER)
            try:
                stored = store.settings()
                settings.refuse_conflict(stored, backend=engine and engine.name, embedder=name)
                if quantization is not None:
                    resolve_quantization(store.backend(stored.backend), quantization)
                    settings.refuse_conflict(stored, quantization=quantization)
                if runtime is None:
                    runtime = cls(store, model or resolve_embedder(stored.embedder))
                    runtime._resume()
            except BaseException:
                if runtime is None or not runtime._users:
                    store.close()
                raise
            if location != IN_MEMORY:
                _open[os.getpid(), location] = runtime
            runtime._users += 1
            return runtime

    def release(self) -> None:
        if self._process != os.getpid():
            return  # a forked child must not close its parent's files
        with _opening:
            self._users -= 1
            if self._users:
                return
            _open.pop((self._process, self.store.name), None)
            self._stop.set()
            self._wake.set()
            if self._worker is threading.current_thread():
                return  # the garbage collector ran there; it closes the store as it ends
            if self._worker:
                self._worker.join()
            self.store.close()

    def embed_now(self, captures: Sequence[int], progress: Progress | None = None) -> None:
        with self.store.database.read() as sql:
            queue = jobs.for_captures(sql, jobs.EMBED, captures)
        try:
            self._embed(queue, progress)
        except ModelError as error:
            raise ModelError(
                f"{error} The text is stored and found by keyword; flush() will embed it."
            ) from error
        self.wake()

    def try_embed_now(self, captures: Sequence[int]) -> bool:
        """Embed unless that means waiting behind other work. A failure is left for `flush`."""
        if self._turn.locked():
            return False
        try:
            self.embed_now(captures)
        except ModelError as error:
            _log.warning("%s", error)
            return False
        return True

    def flush(self, namespace: int, progress: Progress | None = None) -> None:
        with self.store.database.read() as sql:
            queue = jobs.queued(sql, jobs.EMBED, namespace)
        self._embed(queue, progress)
        self.store.index.optimize(self._stop)
        self.store.index.checkpoint()

    def wake(self) -> None:
        """Have the worker look for queued work."""
        self._wake.set()
        if self._worker is None:
            with _opening:
                if self._worker is None and not self._stop.is_set():
                    self._worker = threading.Thread(target=self._work, name="semmem", daemon=True)
                    self._worker.start()

    def _resume(self) -> None:
        with self.store.database.read() as sql:
            if jobs.queued(sql, jobs.EMBED, limit=1):
                self.wake()

    def _embed(self, queue: Sequence[jobs.Job], progress: Progress | None = None) -> None:
        embed_queued(self.store.database, self.embedding, self._turn, queue, progress)

    def _work(self) -> None:
        tidy = True
        while not self._stop.is_set():
            woken = self._wake.wait(None if tidy else _QUIET_SECONDS)
            self._wake.clear()
            try:
                if woken:
                    self._drain()
                else:
                    self.store.index.optimize(self._stop)
                    self.store.index.checkpoint()
                tidy = not woken
            except SemmemError as error:
                _log.warning("Background work stopped, and stays queued: %s", error)
                tidy = True
        if not self._users:
            self.store.close()

    def _drain(self) -> None:
        while not self._stop.is_set():
            with self.store.database.read() as sql:
                queue = jobs.queued(sql, jobs.EMBED, limit=1)
            if not queue:
                return
            self._embed(queue)
