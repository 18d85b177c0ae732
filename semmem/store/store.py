"""An open store: its records, its settings and its vector index."""

from __future__ import annotations

import os
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

from semmem.errors import StoreError, needs_extra
from semmem.store import schema, settings
from semmem.store.backends import resolve_backend, resolve_quantization
from semmem.store.database import Database
from semmem.store.ids import fingerprint
from semmem.store.local_index import LocalIndex
from semmem.store.location import (
    IN_MEMORY,
    RECORDS_FILE,
    exists,
    folder_errors,
    is_postgres,
    public_name,
)
from semmem.store.server_index import ServerIndex
from semmem.store.settings import WHOLE_STORE, Settings
from semmem.store.slots import Slot
from semmem.store.sqlite import Sqlite
from semmem_backends import Backend

_FEW_FACTS = 200


def new_generation() -> str:
    return os.urandom(6).hex()


class Store:
    def __init__(
        self, location: str, backend: Backend | None, quantization: str | None, embedder: str
    ) -> None:
        """Open the store at `location`. The other arguments are used if it has to be created."""
        self.location = location
        self.name = public_name(location)
        self.is_folder = location != IN_MEMORY and not is_postgres(location)
        self._backends: dict[str, Backend] = {}
        self._server: ServerIndex | None = None
        self._choosing = threading.Lock()
        if backend:
            self.adopt(backend)

        def first_settings() -> Settings:
            engine = backend or resolve_backend("qdrant")
            return Settings(
                engine.name, resolve_quantization(engine, quantization), embedder, new_generation()
            )

        if not exists(location):
            first_settings()  # bad ones are refused before any file is made
        with ExitStack() as resources, folder_errors(self.name):
            self.folder, self.database = _open_records(location, resources)
            resources.callback(self.database.close)
            with self.database.read() as sql:
                version = schema.stored_format(sql, self.name)
            if version != schema.current_format():
                with self.database.lock("schema"):
                    self.database.prepare()
                    schema.upgrade(
                        self.database, self.name, lambda sql: settings.save(sql, first_settings())
                    )
                    if self.is_folder:
                        Slot.prepare(self.folder / "index")
            self.local_index = LocalIndex(self.database, self.folder / "index", self.backend)
            resources.callback(self.local_index.close)
            resources.callback(self._close_server)
            self._resources = resources.pop_all()

    def settings(self) -> Settings:
        with self.database.read() as sql:
            return settings.load(sql)

    def adopt(self, backend: Backend) -> None:
        """Use this object, with its key and its options, wherever the store names its address."""
        self._backends[settings.address(backend.name)] = backend

    def backend(self, name: str) -> Backend:
        if settings.address(name) not in self._backends:
            self.adopt(resolve_backend(name))
        return self._backends[settings.address(name)]

    def index(self, stored: Settings) -> LocalIndex | ServerIndex:
        backend = self.backend(stored.backend)
        if backend.embedded:
            return self.local_index
        with self._choosing:
            if self._server is None or self._server.settings != stored:
                self._close_server()
                self._server = ServerIndex(self.database, backend, stored)
            return self._server

    def tidy(self, cancel: threading.Event) -> None:
        """Catch the vector index up, optimize what has grown enough, and scrub after an erasure."""
        with self.database.read() as sql:
            stored, added = settings.load(sql), settings.counter(sql, WHOLE_STORE, "added")
            compacted = settings.counter(sql, WHOLE_STORE, "compacted")
            erasures = settings.counter(sql, WHOLE_STORE, "erasures")
            scrubbed = settings.counter(sql, WHOLE_STORE, "scrubbed")
        if erasures > scrubbed or added > 1.1 * compacted + _FEW_FACTS:
            with self.database.write() as sql:
                sql.compact_keywords()
                settings.set_counter(sql, WHOLE_STORE, "compacted", added)
        if erasures > scrubbed:
            self.database.scrub()
        self.index(stored).tidy(cancel)
        if erasures > scrubbed:
            self.local_index.delete_idle()
            with self.database.write() as sql:
                settings.set_counter(sql, WHOLE_STORE, "scrubbed", erasures)

    def needs_scrubbing(self) -> bool:
        """Whether a process died between an erasure and its scrubbing."""
        with self.database.read() as sql:
            done = settings.counter(sql, WHOLE_STORE, "scrubbed")
            return settings.counter(sql, WHOLE_STORE, "erasures") > done

    def close(self) -> None:
        self._resources.close()

    def _close_server(self) -> None:
        if self._server:
            self._server.close()


def _open_records(location: str, resources: ExitStack) -> tuple[Path, Database]:
    """The records, and the folder for what this machine derives from them."""
    if location == IN_MEMORY:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        return folder, Sqlite(None, folder)
    if is_postgres(location):
        import platformdirs

        with needs_extra("postgres", "A PostgreSQL store"):
            from semmem.store.postgres import Postgres
        cache = platformdirs.user_cache_path("semmem", appauthor=False)
        return cache / f"{fingerprint(public_name(location)):016x}", Postgres(location)
    folder = Path(location)
    if folder.is_file():
        raise StoreError(f"{folder} is a file, but a store is a folder; choose another path.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Closing any descriptor of a file drops this process's SQLite locks on it, so an existing
    # file is never opened here.
    if not (folder / RECORDS_FILE).exists():
        (folder / RECORDS_FILE).touch(mode=0o600)
    return folder, Sqlite(folder / RECORDS_FILE, folder)
