"""SQLite as the record store, with FTS5 as the keyword index."""

import json
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np

from semmem.errors import StoreError
from semmem.store.db.protocol import Ids, Row, Sql
from semmem.store.db.sqlite_pool import Pool
from semmem.store.index.slots import file_lock

_WAIT_SECONDS = 120
# The first version with RETURNING.
_OLDEST_VERSION = (3, 35)
_ADVICE = {
    "SQLITE_FULL": "free some disk space and try again",
    "SQLITE_IOERR": "check that the disk has space and try again",
    "SQLITE_READONLY": "make the folder writable, or copy it somewhere that is",
    "SQLITE_CANTOPEN": "make the folder writable, or copy it somewhere that is",
    "SQLITE_BUSY": "another process has held it for too long; try again",
    "SQLITE_NOTADB": "restore it from a backup",
    "SQLITE_CORRUPT": "restore it from a backup",
}


class SqliteSql(Sql):
    clustered = "WITHOUT ROWID"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def all(self, statement: str, *values: object) -> list[Row]:
        return self._execute(statement, values).fetchall()

    def run(self, statement: str, *values: object) -> int:
        return self._execute(statement, values).rowcount

    def many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(statement, rows)

    def stream(self, statement: str) -> Iterator[Row]:
        return self._connection.execute(statement)

    def columns(self, table: str) -> list[str]:
        return self.column("SELECT name FROM pragma_table_info(?)", table)

    def damage(self) -> str | None:
        verdict = self.value("PRAGMA integrity_check(1)")
        return None if verdict == "ok" else " ".join(verdict.split())

    def clear_keywords(self) -> None:
        self.run("INSERT INTO keywords (keywords) VALUES ('delete-all')")

    def add_keywords(self, rows: Iterable[tuple[int, str]]) -> None:
        self.many("INSERT INTO keywords (rowid, tokens) VALUES (?, ?)", rows)

    def remove_keywords(self, rows: Iterable[tuple[int, str]]) -> None:
        self.many("INSERT INTO keywords (keywords, rowid, tokens) VALUES ('delete', ?, ?)", rows)

    def compact_keywords(self) -> None:
        self.run("INSERT INTO keywords (keywords) VALUES ('optimize')")

    def postings(self, tokens: list[str], first: int, last: int, limit: int) -> list[Ids]:
        quoted = [" ".join(f'"{each}"' for each in token.split(" ")) for token in tokens]
        # Fetching one joined string for each token is far faster than fetching thousands of rows.
        found = self.column(
            """SELECT (SELECT group_concat(rowid) FROM (
                SELECT rowid FROM keywords WHERE keywords MATCH asked.value
                AND rowid BETWEEN ? AND ? ORDER BY rowid DESC LIMIT ?))
            FROM json_each(?) AS asked""",
            *(first, last, limit, json.dumps(quoted)),
        )
        return [np.fromstring(joined or "", np.int64, sep=",") for joined in found]

    def _execute(self, statement: str, values: Sequence[object]) -> sqlite3.Cursor:
        if "[?]" in statement:
            statement = statement.replace("[?]", "(SELECT value FROM json_each(?))")
            values = [json.dumps(value) if isinstance(value, list) else value for value in values]
        return self._connection.execute(statement, values)


def require_version() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_VERSION:
        found = ".".join(map(str, sqlite3.sqlite_version_info))
        raise StoreError(
            f"This Python has SQLite {found}, and semmem needs 3.35 or later; "
            "use a newer Python, or keep the store in PostgreSQL."
        )


def copy_read_only(records: Path, copy: Path) -> None:
    """Copy a database whose folder cannot be written."""
    # Reading needs a -shm file in the folder, unless there is no WAL to read.
    has_log = records.with_name(f"{records.name}-wal").exists()
    address = f"{records.as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
    with (
        _sqlite_errors(records),
        closing(sqlite3.connect(address, _WAIT_SECONDS, uri=True)) as original,
        closing(sqlite3.connect(copy)) as duplicate,
    ):
        original.backup(duplicate)


@contextmanager
def _sqlite_errors(path: Path | None) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        kind = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        advice = _ADVICE.get(kind, "nothing was changed")
        raise StoreError(f"Cannot use {path or 'the store'}: {error}; {advice}.") from error


class Sqlite:
    """A file shared by threads and processes, or with `path=None` a database in memory."""

    def __init__(self, path: Path | None, locks: Path) -> None:
        self.schema_words = {
            "id": "INTEGER PRIMARY KEY",
            "blob": "BLOB",
            "bytewise": "",
            "clustered": SqliteSql.clustered,
            "keywords": """CREATE VIRTUAL TABLE keywords USING fts5(
                tokens, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '_'")""",
        }
        self._path = path
        self._locks = locks
        self._pool = Pool(path, self._connect)
        # Set for a copy of a read-only store, to the folder of the original.
        self.read_only_at: Path | None = None
        self._writing = threading.Lock()
        # A database in memory has just one connection, so its readers take turns as well.
        self._reading: AbstractContextManager[object] = nullcontext() if path else self._writing

    def prepare(self) -> None:
        """Enable WAL. The caller must hold a lock: SQLite does not wait for a concurrent switch."""
        with self._connection() as connection:
            connection.execute("PRAGMA page_size = 8192")
            connection.execute("PRAGMA journal_mode = WAL")

    @contextmanager
    def read(self) -> Iterator[Sql]:
        with self._reading, self._connection() as connection:
            connection.execute("BEGIN")
            yield SqliteSql(connection)

    @contextmanager
    def write(self, part: int | None = None, *, redoable: bool = False) -> Iterator[Sql]:
        if self.read_only_at:
            raise StoreError(f"{self.read_only_at} is read-only; {_ADVICE['SQLITE_READONLY']}.")
        with self._writing, self._connection() as connection:
            connection.execute(f"PRAGMA synchronous = {'NORMAL' if redoable else 'FULL'}")
            connection.execute("BEGIN IMMEDIATE")
            yield SqliteSql(connection)
            connection.commit()

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        lock = file_lock(self._locks / f"{name.partition(':')[0]}.lock")
        try:
            lock.acquire(blocking=wait)
        except TimeoutError:
            yield False
            return
        except OSError as error:
            raise StoreError(f"Cannot write in {self._locks}: {error.strerror}.") from error
        try:
            yield True
        finally:
            lock.release()

    def scrub(self) -> None:
        with self._writing, self._connection() as connection:
            self._empty_log(connection)
            # secure_delete zeroes deleted rows, but only VACUUM removes stale copies of moved ones.
            if self._path:
                needed = self._path.stat().st_size
                if shutil.disk_usage(self._path.parent).free < needed:
                    raise StoreError(
                        f"Rewriting {self._path} needs {needed:,} bytes of free space."
                    )
            try:
                connection.execute("VACUUM")
            finally:
                self._empty_log(connection)

    def _empty_log(self, connection: sqlite3.Connection) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] > 0:
            if time.monotonic() > deadline:
                raise StoreError(f"A long reader keeps the log of {self._path} in use.")
            time.sleep(0.02)

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with _sqlite_errors(self._path), self._pool.connection() as connection:
            yield connection

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._path or ":memory:", _WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            connection.executescript(
                """PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
                PRAGMA cache_size = -32000; PRAGMA journal_size_limit = 64000000"""
            )
        except sqlite3.Error:
            connection.close()
            raise
        return connection
