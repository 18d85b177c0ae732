"""What all the memories on one store share within a process: the store and its workers."""

from __future__ import annotations

import ctypes
import logging
import os
import re
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from semmem.models.embedders import recorded_name, resolve_embedder
from semmem.models.embedders.absent import AbsentEmbedder
from semmem.models.embedders.protocol import DEFAULT_EMBEDDER, Embedder
from semmem.runtime.embedding import Embedding
from semmem.runtime.embedding_queue import EmbeddingQueue
from semmem.runtime.worker import Worker
from semmem.store.index.engines import resolve_backend, resolve_quantization
from semmem.store.location import IN_MEMORY
from semmem.store.store import Store
from semmem.store.tables import jobs, settings
from semmem_backends import Backend

_log = logging.getLogger("semmem")

_TIDY_DELAY_SECONDS = 1.0
# How long to wait for an embedder call before assuming that it has hung.
_PATIENCE_SECONDS = 10
# How long opening waits for the same store to finish closing, so that its index can be reused.
_CLOSING_SECONDS = 2


@dataclass
class _Place:
    """A store's entry in this process's registry. Each has its own lock, so none blocks another."""

    lock: threading.RLock = field(default_factory=threading.RLock)
    runtime: Runtime | None = None
    users: int = 0
    closed: threading.Event | None = None


_places: dict[str, _Place] = {}
_live: set[Runtime] = set()


class Runtime:
    def __init__(self, store: Store, embedder: Embedder, place: _Place) -> None:
        self.store = store
        self.embedding = Embedding(embedder)
        self.process = os.getpid()
        self._place = place
        self._stop = threading.Event()
        self.tidier = Worker(self._stop, self.tidy, _TIDY_DELAY_SECONDS)
        self._queues: WeakValueDictionary[int, EmbeddingQueue] = WeakValueDictionary()
        self._making_queue = threading.Lock()
        self._resumer = Worker(self._stop, self._resume_embedding)
        self._has_resumed = False
        if not store.is_read_only:
            store.scrub()  # a process may have died between an erasure and its scrubbing

    @classmethod
    def acquire(
        cls,
        location: str,
        backend: str | Backend | None,
        quantization: str | None,
        embedder: str | Embedder | None,
    ) -> tuple[Runtime, Embedding]:
        """The shared runtime of the store at `location`, and the embedder for this caller."""
        engine = None if backend is None else resolve_backend(backend)
        model = None if embedder is None else resolve_embedder(embedder)
        name = None if model is None else recorded_name(model)
        place = _Place() if location == IN_MEMORY else _places.setdefault(location, _Place())
        with place.lock, ExitStack() as on_failure:
            if runtime := place.runtime:
                store = runtime.store
            else:
                if place.closed:
                    place.closed.wait(_CLOSING_SECONDS)
                store = Store(location, engine, quantization, name or DEFAULT_EMBEDDER)
                on_failure.callback(store.close)
            stored = store.settings()
            settings.refuse_conflict(stored, backend=engine.name if engine else None, embedder=name)
            if quantization is not None:
                resolve_quantization(store.backend(stored.backend), quantization)
                settings.refuse_conflict(stored, quantization=quantization)
            # A backend given with no key or options must not replace one that has them.
            if engine and (not isinstance(backend, str) or re.search("[?@]", backend)):
                store.adopt(engine)
            runtime = runtime or cls(store, model or resolve_embedder(stored.embedder), place)
            on_failure.pop_all()
            place.runtime = runtime
            place.users += 1
            _live.add(runtime)
            return runtime, runtime.embedding_for(model, is_object=model is embedder)

    def release(self) -> None:
        """Drop one reference to the runtime. The last release closes the store."""
        place = self._place
        with place.lock:
            place.users -= 1
            if place.users:
                return
            place.runtime, place.closed = None, (closed := threading.Event())
        try:
            self._stop.set()
            deadline = time.monotonic() + _PATIENCE_SECONDS
            for queue in [*self._queues.values()]:
                if not queue.worker.wait(max(deadline - time.monotonic(), 0)):
                    _log.warning("The embedder has not answered; its work stays queued.")
            self._resumer.wait(0.1)
            self.tidier.wait()
            self.store.close()
        finally:
            _live.discard(self)
            closed.set()

    def resume(self) -> None:
        """Start on the embedding that earlier processes left queued. Only the first call does."""
        has_resumed, self._has_resumed = self._has_resumed, True
        # Opening a store must not spend money, so paid embedding waits for a write.
        if has_resumed or self.store.is_read_only or self.embedding.is_paid:
            return
        with self.store.database.read() as sql:
            if jobs.queued(sql, jobs.EMBED, limit=1):
                self._resumer.wake()

    def embedding_queue(self, namespace: int) -> EmbeddingQueue:
        with self._making_queue:
            queue = self._queues.get(namespace)
            if queue is None:
                queue = EmbeddingQueue(self.store, namespace, self._stop, self.tidier.wake)
                self._queues[namespace] = queue
            return queue

    def embedding_for(self, model: Embedder | None, *, is_object: bool) -> Embedding:
        """A memory that was given an embedder object uses that; the others share the store's."""
        if model is None:
            return self.embedding
        is_absent = isinstance(self.embedding.embedder, AbsentEmbedder)
        if is_absent or self.embedding.name != recorded_name(model):
            self.embedding.embedder = model
        return Embedding(model, self.embedding) if is_object else self.embedding

    def _resume_embedding(self) -> None:
        """Resume the embedding jobs that earlier processes left, one namespace at a time."""
        with self.store.database.read() as sql:
            namespaces = jobs.namespaces_with(sql, jobs.EMBED)
        for namespace in namespaces:
            queue = self.embedding_queue(namespace)
            queue.wake(self.embedding)
            queue.worker.wait(_PATIENCE_SECONDS)

    def tidy(self) -> None:
        self.store.tidy(self._stop)


def _disown_inherited_stores() -> None:
    """In a forked child, the open stores are still the parent's.

    They are never freed here, since an engine writes to its files as it is freed.
    """
    for runtime in _live:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(runtime))
    _live.clear()
    _places.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_inherited_stores)
