"""An open store: its records, its settings and its vector index."""

from __future__ import annotations

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from semmem.errors import StoreError
from semmem.store import schema, settings
from semmem.store.backends import resolve_backend, resolve_quantization
from semmem.store.database import Database
from semmem.store.local_index import LocalIndex
from semmem.store.location import IN_MEMORY, RECORDS_FILE, exists
from semmem.store.settings import Settings
from semmem.store.slots import file_lock
from semmem.store.sqlite import Sqlite
from semmem_backends import Backend

_FEW_FACTS = 200


def new_settings(backend: Backend | None, quantization: str | None, embedder: str) -> Settings:
    backend = backend or resolve_backend("qdrant")
    quantization = resolve_quantization(backend, quantization)
    return Settings(backend.name, quantization, embedder, generation=os.urandom(6).hex())


class Store:
    def __init__(
        self, location: str, backend: Backend | None, quantization: str | None, embedder: str
    ) -> None:
        """Open the store at `location`. The other arguments are used if it has to be created."""
        self.name = location
        self._backends = {backend.name: backend} if backend else {}
        if not exists(location):
            new_settings(backend, quantization, embedder)  # refuse bad ones before any file is made
        with ExitStack() as resources, _folder_errors(location):
            if location == IN_MEMORY:
                self.folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
                records = Sqlite(None)
            else:
                self.folder = Path(location)
                records = Sqlite(_private_file(self.folder / RECORDS_FILE))
            resources.callback(records.close)
            with records.read() as sql:
                version = schema.stored_format(sql, self.name)
            if version != schema.current_format():
                # SQLite does not wait for another process while it changes to WAL mode.
                with file_lock(self.folder / "schema.lock"):
                    records.prepare()
                    schema.upgrade(
                        records,
                        self.name,
                        lambda sql: settings.save(
                            sql, new_settings(backend, quantization, embedder)
                        ),
                    )
            self.database: Database = records
            self.index = LocalIndex(records, self.folder / "index", self.backend)
            resources.callback(self.index.close)
            self._resources = resources.pop_all()

    def settings(self) -> Settings:
        with self.database.read() as sql:
            return settings.load(sql)

    def backend(self, name: str) -> Backend:
        if name not in self._backends:
            self._backends[name] = resolve_backend(name)
        return self._backends[name]

    def tidy(self, cancel: threading.Event) -> None:
        """Optimize whichever index has grown enough for that to pay."""
        with self.database.read() as sql:
            added = sql.value("SELECT SUM(value) FROM counters WHERE name = 'occurrences'") or 0
            compacted = settings.counter(sql, settings.WHOLE_STORE, "compacted")
        if added > 1.1 * compacted + _FEW_FACTS:
            with self.database.write() as sql:
                sql.compact_keywords()
                compacted = settings.counter(sql, settings.WHOLE_STORE, "compacted")
                settings.add_to_counter(
                    sql, settings.WHOLE_STORE, "compacted", int(added) - compacted
                )
        self.index.optimize(cancel)
        self.index.checkpoint()

    def close(self) -> None:
        self._resources.close()


def _private_file(path: Path) -> Path:
    if path.parent.is_file():
        raise StoreError(f"{path.parent} is a file, but a store is a folder; choose another path.")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Closing any descriptor of a file drops this process's SQLite locks on it, so an existing
    # file is never opened here.
    if not path.exists():
        path.touch(mode=0o600)
    return path


@contextmanager
def _folder_errors(location: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot open a store at {location}: {error.strerror}; choose a writable folder."
        ) from error
