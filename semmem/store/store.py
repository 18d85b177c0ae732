"""An open store: its records, its settings and its vector index."""

import logging
import os
import shutil
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from semmem.errors import StoreError, needs_extra
from semmem.store.db import sqlite
from semmem.store.db.migrations import current_format, stored_format, upgrade
from semmem.store.db.protocol import Database
from semmem.store.db.sqlite import Sqlite
from semmem.store.ids import fingerprint
from semmem.store.index.engines import resolve_backend, resolve_quantization
from semmem.store.index.local import LocalIndex
from semmem.store.index.server import ServerIndex
from semmem.store.index.slots import Slot
from semmem.store.location import (
    IN_MEMORY,
    RECORDS_FILE,
    exists,
    folder_errors,
    is_postgres,
    is_read_only,
    public_name,
)
from semmem.store.tables import changes, settings
from semmem.store.tables.settings import WHOLE_STORE, Settings
from semmem_backends import Backend

_log = logging.getLogger("semmem")

# An idle process's index that is further behind than this is built again.
CHANGES_KEPT = 50_000
_FEW_FACTS = 200
_REPLIES_KEPT = 1_000
UNSCRUBBED = (
    "What was erased is gone from the records, but traces may remain in the store's files until "
    "they can be scrubbed, which is tried on each flush and opening."
)


def new_generation() -> str:
    return os.urandom(6).hex()


class Store:
    def __init__(
        self, location: str, backend: Backend | None, quantization: str | None, embedder: str
    ) -> None:
        """Open the store at `location`. The other arguments are used if it has to be created."""
        self.location = location
        self.name = public_name(location)
        self.is_read_only = is_read_only(location)
        self.is_folder = location != IN_MEMORY and not is_postgres(location)
        self._backends: dict[str, Backend] = {}
        # Hashes of recent replies that no stored text holds, so that ingestion can recognize them.
        self.replies: deque[int] = deque(maxlen=_REPLIES_KEPT)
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
            first_settings()  # rejects invalid settings before any file is created
        with ExitStack() as resources, folder_errors(self.name):
            self.folder, self.database = _open_records(location, self.is_read_only, resources)
            resources.callback(self.database.close)
            with self.database.read() as sql:
                version = stored_format(sql, self.name)
            if version != current_format():
                with self.database.lock("schema"):
                    self.database.prepare()
                    upgrade(
                        self.database, self.name, lambda sql: settings.save(sql, first_settings())
                    )
                    if self.is_folder:
                        Slot.prepare(self.folder / "index")
            if self.is_read_only and isinstance(self.database, Sqlite):
                self.database.read_only_at = Path(location)
            self.local_index = LocalIndex(self.database, self.folder / "index", self.backend)
            resources.callback(self.local_index.close)
            resources.callback(self._close_server)
            self._resources = resources.pop_all()

    def settings(self) -> Settings:
        with self.database.read() as sql:
            return settings.load(sql)

    def adopt(self, backend: Backend) -> None:
        """Use this backend object, with its API key and options, for its address from now on."""
        address = settings.address(backend.name)
        known, self._backends[address] = self._backends.get(address), backend
        if known is None or (type(known), _state(known)) == (type(backend), _state(backend)):
            return
        # Close the previous backend's indexes, so that the next search uses the new backend.
        with self._choosing:
            self._close_server()
        self.local_index.close_when_built()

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
        """Scrub after an erasure, update the vector index, and optimize indexes that have grown."""
        self.scrub()
        with self.database.read() as sql:
            stored, added = settings.load(sql), settings.counter(sql, WHOLE_STORE, "added")
            compacted = settings.counter(sql, WHOLE_STORE, "compacted")
        if added > 1.1 * compacted + _FEW_FACTS and not self.is_read_only:
            self._compact_keywords()
        self.index(stored).tidy(cancel)
        self._trim_changes(self.index(stored))

    def _trim_changes(self, index: LocalIndex | ServerIndex) -> None:
        with self.database.read() as sql:
            oldest, kept_from = changes.oldest(sql), changes.newest(sql) - CHANGES_KEPT
        if isinstance(index, ServerIndex):
            kept_from = min(kept_from, index.oldest_needed())
        if kept_from - oldest > CHANGES_KEPT // 10 and not self.is_read_only:
            with self.database.write(WHOLE_STORE) as sql:
                changes.drop_before(sql, kept_from)

    def scrub(self) -> bool:
        """Remove the traces of erased text from the files, and say whether none are left.

        A failure is logged and not raised: the erasure stands, and this is tried again later.
        """
        if (erasures := self.unscrubbed_erasures()) is None:
            return True
        try:
            self._compact_keywords()
            self.database.scrub()
            self.index(self.settings()).catch_up()
            self.local_index.delete_idle()
            with self.database.write(WHOLE_STORE) as sql:
                done = settings.counter(sql, WHOLE_STORE, "scrubbed")
                settings.set_counter(sql, WHOLE_STORE, "scrubbed", max(erasures, done))
            return not self.local_index.holds_erased()
        except StoreError as error:
            _log.warning("%s %s", UNSCRUBBED, error)
            return False

    def unscrubbed_erasures(self) -> int | None:
        """The store's erasure count, or `None` if the files were scrubbed after the last one."""
        with self.database.read() as sql:
            erasures = settings.counter(sql, WHOLE_STORE, "erasures")
            return erasures if erasures > settings.counter(sql, WHOLE_STORE, "scrubbed") else None

    def _compact_keywords(self) -> None:
        with self.database.write(WHOLE_STORE) as sql:
            sql.compact_keywords()
            added = settings.counter(sql, WHOLE_STORE, "added")
            settings.set_counter(sql, WHOLE_STORE, "compacted", added)

    def close(self) -> None:
        self._resources.close()

    def _close_server(self) -> None:
        if self._server:
            self._server.close()
            self._server = None


def _state(backend: Backend) -> object:
    return getattr(backend, "__dict__", backend)


def _open_records(location: str, read_only: bool, resources: ExitStack) -> tuple[Path, Database]:
    """The folder for local derived files, such as the vector index, and the opened database."""
    if not is_postgres(location):
        sqlite.require_version()
    if location == IN_MEMORY or read_only:
        folder = Path(resources.enter_context(_scratch_folder()))
        if not read_only:
            return folder, Sqlite(None, folder)
        # Searching writes an index and an old format needs migrating, so work on a temporary copy.
        sqlite.copy_read_only(Path(location, RECORDS_FILE), folder / RECORDS_FILE)
        Slot.prepare(folder / "index")
        return folder, Sqlite(folder / RECORDS_FILE, folder)
    if is_postgres(location):
        import platformdirs

        with needs_extra("postgres", "A PostgreSQL store"):
            from semmem.store.db.postgres import Postgres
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


@contextmanager
def _scratch_folder() -> Iterator[str]:
    """Not `TemporaryDirectory`, which a forked child would delete as it exits."""
    folder = tempfile.mkdtemp(prefix="semmem-")
    try:
        yield folder
    finally:
        shutil.rmtree(folder)
