"""A vector index on a server, shared by all processes. One at a time applies the change log."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TypeVar

from semmem.errors import StoreError
from semmem.records import Progress
from semmem.store.db.protocol import Database, Sql
from semmem.store.ids import fingerprint
from semmem.store.index.replay import replay
from semmem.store.tables import changes, settings
from semmem.store.tables.settings import WHOLE_STORE, Settings
from semmem_backends import Backend, IndexFailedError, VectorIndex
from semmem_backends.protocol import Vectors

_log = logging.getLogger("semmem")
_T = TypeVar("_T")
_CONNECT_SECONDS = 20
_UNAVAILABLE = (
    "The vector index at %s is unavailable, so search uses keywords alone until it is back; "
    "nothing is lost. %s"
)


class ServerIndex:
    """While the server is down, searches use keywords only and changes wait in the change log."""

    def __init__(self, database: Database, backend: Backend, stored: Settings) -> None:
        self.settings = stored
        self._database = database
        self._backend = backend
        self._place = f"semmem_{stored.generation}"
        self._cursor = f"index:{stored.generation}"
        self._index: VectorIndex | None = None
        self._lock = threading.Lock()
        self._retry_at: float | None = None

    def search(
        self, vector: Vectors, k: int, partitions: Sequence[str], groups: Sequence[int] | None
    ) -> list[int] | None:
        """The nearest ids, or `None` while the server is unavailable."""
        found = self._use(lambda index: index.search(vector, k, partitions, groups))
        return None if found is None else [id_ for id_, _ in found]

    def catch_up(self) -> None:
        self._use(lambda index: None, insist=True)

    def oldest_needed(self) -> int:
        """The first entry of the change log that it has not applied."""
        with self._database.read() as sql:
            return self._seq(sql)

    def tidy(self, cancel: threading.Event) -> None:
        self.catch_up()

    def count(self) -> int:
        return self._or_fail(lambda: self._current().count()) if self.settings.dimensions else 0

    def rebuild(self, switch: Callable[[], None], progress: Progress | None = None) -> None:
        """Fill the collection of these settings, and only then call `switch`."""
        try:
            if self.settings.dimensions:
                self._or_fail(lambda: self._current(progress))
            switch()
        except BaseException:
            self.drop()
            raise

    def drop(self) -> None:
        self.close()
        try:
            self._backend.drop(self._place)
        except IndexFailedError as error:
            _log.warning("The collection %s is no longer used; delete it: %s", self._place, error)

    def close(self) -> None:
        index, self._index = self._index, None
        if index:
            index.close()

    def _use(self, action: Callable[[VectorIndex], _T], *, insist: bool = False) -> _T | None:
        started = time.monotonic()
        if not self.settings.dimensions or (not insist and started < (self._retry_at or 0)):
            return None
        for _ in range(1 if self._index is None else 2):  # an open connection may merely be stale
            try:
                result = action(self._current())
            except IndexFailedError as error:
                self.close()
                failure = error
            else:
                self._retry_at = None
                return result
        if self._retry_at is None:
            _log.warning(_UNAVAILABLE, self._backend.name, failure)
        # Back off for three times as long as the failed attempt took.
        self._retry_at = time.monotonic() + 3 * (time.monotonic() - started)
        return None

    def _or_fail(self, action: Callable[[], _T]) -> _T:
        try:
            return action()
        except IndexFailedError as error:
            self.close()
            raise StoreError(
                f"The vector index at {self._backend.name} cannot be used: {error}"
            ) from error

    def _current(self, progress: Progress | None = None) -> VectorIndex:
        index = self._index
        with self._database.read() as sql:
            if index and self._seq(sql) == changes.newest(sql):
                return index
        with self._lock, self._database.lock(self._cursor):
            with self._database.read() as sql:
                expected = settings.counter(sql, WHOLE_STORE, "vectors")
            is_new = self._index is None
            index = self._index = self._index or self._connect()
            self._catch_up(index, progress)
            if is_new and index.count() < expected:
                _log.warning(
                    "Refilling the vector index at %s, which has lost points.", self._backend.name
                )
                self._move_cursor(0)
                self._catch_up(index, progress)
            return index

    def _connect(self) -> VectorIndex:
        """Connect on a daemon thread, since a client can hang and cannot be interrupted."""
        stored, opening = self.settings, Future[VectorIndex]()

        def connect() -> None:
            try:
                opening.set_result(
                    self._backend.open(self._place, stored.dimensions, stored.quantization)
                )
            except Exception as error:  # noqa: BLE001 - `result` raises it again
                opening.set_exception(error)

        threading.Thread(target=connect, name="semmem-connect", daemon=True).start()
        try:
            return opening.result(_CONNECT_SECONDS)
        except TimeoutError:
            raise IndexFailedError(f"it did not answer within {_CONNECT_SECONDS} seconds") from None

    def _catch_up(self, index: VectorIndex, progress: Progress | None) -> None:
        with self._database.read() as sql:
            seq = self._seq(sql)
        for reached in replay(self._database, index, seq, progress):
            self._move_cursor(reached)

    def _seq(self, sql: Sql) -> int:
        return settings.counter(sql, WHOLE_STORE, self._cursor)

    def _move_cursor(self, seq: int) -> None:
        with self._database.write(fingerprint(self._cursor)) as sql:
            settings.set_counter(sql, WHOLE_STORE, self._cursor, seq)
