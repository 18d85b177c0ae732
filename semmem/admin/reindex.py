"""Moving a store to another backend, quantization or embedder."""

from dataclasses import replace

from semmem.admin.reembed import reembed
from semmem.errors import StoreError
from semmem.models.embedders import resolve_embedder
from semmem.models.embedders.protocol import Embedder
from semmem.records import Progress
from semmem.runtime.embedding import Embedding
from semmem.runtime.scope import Scope
from semmem.store.index.engines import resolve_backend, resolve_quantization
from semmem.store.index.server import ServerIndex
from semmem.store.store import Store, new_generation
from semmem.store.tables import changes, settings
from semmem.store.tables.settings import Settings
from semmem_backends import Backend


def reindex(
    scope: Scope,
    backend: str | Backend | None,
    quantization: str | None,
    embedder: str | Embedder | None,
    progress: Progress | None,
) -> None:
    store = scope.store
    with store.database.lock("reindex", wait=False) as is_ours:
        if not is_ours:
            raise StoreError("Another process is reindexing this store; wait for it to finish.")
        old = store.settings()
        engine = store.backend(old.backend) if backend is None else resolve_backend(backend)
        if quantization is None and _engine_of(engine.name) == _engine_of(old.backend):
            quantization = old.quantization
        quantization = resolve_quantization(engine, quantization)
        embedding = scope.embedding if embedder is None else Embedding(resolve_embedder(embedder))
        if embedding.name != old.embedder and embedder is not None:
            reembed(scope.meter, embedding, progress)
            scope.embedding.embedder = embedding.embedder
            _retire(store, old)
        store.adopt(engine)
        wanted = replace(store.settings(), backend=engine.name, quantization=quantization)
        rebuild(store, wanted, progress)


def rebuild(store: Store, wanted: Settings, progress: Progress | None = None) -> None:
    """Build a new index from the records. Searches use the old one until it is complete."""
    old, new = store.settings(), replace(wanted, generation=new_generation())

    def switch() -> None:
        with store.database.write() as sql:
            settings.save(sql, replace(new, dimensions=settings.load(sql).dimensions))
            changes.log(sql, "reset", [0])

    backend = store.backend(new.backend)
    if backend.embedded:
        store.local_index.rebuild(new, switch, progress)
    else:
        index = ServerIndex(store.database, backend, new)
        index.rebuild(switch, progress)
        index.close()
        store.local_index.discard()
    store.local_index.delete_idle()
    _retire(store, old)


def _engine_of(backend: str) -> str:
    return backend.partition("+")[0]


def _retire(store: Store, old: Settings) -> None:
    if "://" in old.backend and old.dimensions:
        ServerIndex(store.database, store.backend(old.backend), old).drop()
