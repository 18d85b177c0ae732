"""PostgreSQL as the record store, with a GIN index for keywords.

No session state is used: behind a pooler such as PgBouncer, each transaction may run on a
server connection that another store has just used.
"""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode
from weakref import WeakValueDictionary

import numpy as np
import psycopg

from semmem.errors import ConfigurationError, StoreError
from semmem.store.db.migrations import RECORD_TABLES
from semmem.store.db.postgres_pool import Connection, Pool
from semmem.store.db.protocol import Ids, Row, Sql
from semmem.store.ids import fingerprint
from semmem.store.location import public_name

_TRANSACTIONS = 10
_WRITERS = 7
_LOCKS = 4
# A lock's transaction idles while its job works. Older servers lack the second setting.
_NO_TIMEOUTS = """SELECT set_config(name, '0', true) FROM pg_settings
    WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout')"""


class PostgresSql(Sql):
    def __init__(self, connection: Connection, *, is_alone: bool = True) -> None:
        self._connection = connection
        self._is_alone = is_alone
        self.put_off: dict[Callable[[Any, list[Any]], None], list[Any]] = {}

    def at_commit(self, action: Callable[[Any, list[Any]], None], item: Any) -> None:
        if self._is_alone:
            action(self, [item])
        else:
            self.put_off.setdefault(action, []).append(item)

    def next_in_sequence(self, name: str) -> int:
        return int(self.value("SELECT nextval(?)", f"{name}_ids"))

    def restart_sequence(self, name: str, first: int) -> None:
        self.run(f"CREATE SEQUENCE IF NOT EXISTS {name}_ids")
        self.run(f"ALTER SEQUENCE {name}_ids RESTART WITH {first:d}")

    def all(self, statement: str, *values: object) -> list[Row]:
        return self._connection.execute(_translate(statement), values, binary=False).fetchall()

    def stream(self, statement: str) -> Iterator[Row]:
        with self._connection.cursor("stream") as cursor:
            yield from cursor.execute(_translate(statement))

    def run(self, statement: str, *values: object) -> int:
        return self._connection.execute(_translate(statement), values).rowcount

    def many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        if listed := [*rows]:
            self._connection.cursor().executemany(_translate(statement), listed)

    def columns(self, table: str) -> list[str]:
        return self.column(
            """SELECT attname::text FROM pg_attribute
            WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped ORDER BY attnum""",
            table,
        )

    def add_keywords(self, rows: Iterable[tuple[int, str]]) -> None:
        self.many("INSERT INTO keywords (id, tokens) VALUES (?, string_to_array(?, ' '))", rows)

    def remove_keywords(self, rows: Iterable[tuple[int, str]]) -> None:
        self.run("DELETE FROM keywords WHERE id IN [?]", [id_ for id_, _ in rows])

    def clear_keywords(self) -> None:
        self.run("DELETE FROM keywords")

    def compact_keywords(self) -> None:
        # Autovacuum does the rest.
        self.run("ANALYZE keywords, occurrences, packed_facts, captures, vectors")

    def postings(self, tokens: list[str], first: int, last: int, limit: int) -> list[Ids]:
        # "+ 0" makes the planner use the GIN index instead of scanning the primary key.
        found = self.column(
            """SELECT ARRAY(
                SELECT id FROM keywords
                WHERE tokens @> string_to_array(token, ' ') AND id + 0 BETWEEN ? AND ?
                ORDER BY id + 0 DESC LIMIT ?)
            FROM unnest(?::text[]) WITH ORDINALITY AS asked (token, place) ORDER BY place""",
            *(first, last, limit, tokens),
        )
        return [np.array(ids, np.int64) for ids in found]


class Postgres:
    """The tables are in the schema "semmem", or the one that `?schema=` in the URL names."""

    def __init__(self, url: str) -> None:
        self.schema_words = {
            "id": "BIGINT PRIMARY KEY",
            "blob": "BYTEA",
            "bytewise": 'COLLATE "C"',
            "clustered": "",
            "keywords": """CREATE TABLE keywords (id BIGINT PRIMARY KEY, tokens TEXT[] COLLATE "C");
                CREATE INDEX keywords_by_token ON keywords USING gin (tokens)
                WITH (fastupdate = off)""",
        }
        address, _, query = url.partition("?")
        options = {"connect_timeout": "10", "application_name": "semmem"} | dict(parse_qsl(query))
        self._schema = options.pop("schema", "semmem")
        if not re.fullmatch(r"[a-z_][a-z0-9_]{0,62}", self._schema):
            raise ConfigurationError("A schema's name may hold lower-case letters, digits and _.")
        self._url = f"{address}?{urlencode(options, quote_via=quote)}"
        self._settings = f'SET LOCAL search_path = "{self._schema}"; SET LOCAL jit = off'
        self._name = public_name(url)
        password = address.partition("://")[2].rpartition("@")[0].partition(":")[2]
        pieces = [
            password,
            unquote(password),
            *re.split("[@/:]", password),
            options.get("password"),
        ]
        self._secrets = sorted(filter(None, pieces), key=len, reverse=True)
        self._transactions = Pool(self._url, _TRANSACTIONS)
        # Locks have their own pool, or their holders could take every connection and deadlock.
        self._locks = Pool(self._url, _LOCKS)
        # The connections whose locks the running job holds.
        self._held: ContextVar[tuple[Connection, ...]] = ContextVar("locks", default=())
        # Writers wait here before taking a connection, which leaves the pool free for others.
        self._turns: WeakValueDictionary[int | None, threading.Semaphore] = WeakValueDictionary()
        self._making_turn = threading.Lock()
        self._writers = threading.Semaphore(_WRITERS)

    def prepare(self) -> None:
        with self.write() as sql:
            if sql.value("SELECT to_regnamespace(?)", self._schema) is None:
                sql.run(f'CREATE SCHEMA "{self._schema}"')

    @contextmanager
    def read(self) -> Iterator[Sql]:
        begin = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {self._settings}"
        with self._errors(), self._transactions.begun(begin) as connection:
            yield PostgresSql(connection)

    @contextmanager
    def write(self, part: int | None = None, *, redoable: bool = False) -> Iterator[Sql]:
        of_part = f"{self._lock_on(shared=True)}; {self._lock_on('part', part)}"
        locks = self._lock_on() if part is None else of_part
        begin = f"BEGIN ISOLATION LEVEL READ COMMITTED; {self._settings}; {locks}"
        with self._making_turn:
            turn = self._turns.setdefault(part, threading.Semaphore())
        with turn, self._writers, self._errors(), self._transactions.begun(begin) as connection:
            yield (sql := PostgresSql(connection, is_alone=part is None))
            if sql.put_off:
                # Held only from here to the commit. So the change log's numbers commit in order,
                # and its readers cannot skip an entry that commits late.
                connection.execute(self._lock_on("commit"))
                for action, items in sql.put_off.items():
                    action(sql, items)
            self._require_locks()
            connection.commit()

    def _lock_on(self, *names: object, shared: bool = False) -> str:
        key = fingerprint(self._schema, *names)
        return f"SELECT pg_advisory_xact_lock{'_shared' if shared else ''}({key})"

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        function = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
        begin = f"BEGIN ISOLATION LEVEL READ COMMITTED; {_NO_TIMEOUTS}"
        with self._errors(), self._locks.begun(begin) as connection:
            got = PostgresSql(connection).value(
                f"SELECT {function}(?)", fingerprint(self._schema, name)
            )
            before = self._held.set((*self._held.get(), connection))
            try:
                yield got is not False
            finally:
                self._held.reset(before)

    def _require_locks(self) -> None:
        """A lock ends with its connection, which a pooler or an administrator can still cut."""
        for connection in self._held.get():
            try:
                connection.execute("SELECT 1")
            except psycopg.Error:
                raise StoreError(
                    f"A job on {self._name} stopped, because the connection that held its lock "
                    "was closed; run it again."
                ) from None

    def scrub(self) -> None:
        """VACUUM the tables. The server's write-ahead log and backups cannot be scrubbed."""
        names = (*RECORD_TABLES, "keywords", "packed_facts", "staged_vectors")
        tables = ", ".join(f'"{self._schema}".{table}' for table in names)
        with self._errors(), self._transactions.begun("SELECT 1") as connection:
            connection.execute(f"VACUUM {tables}")

    def close(self) -> None:
        self._transactions.close()
        self._locks.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            reason = " ".join(str(error).split()).partition(" DETAIL:")[0]
            for secret in self._secrets:
                reason = reason.replace(secret, "***")
            # Not chained: the driver's error can quote the URL, password included.
            raise StoreError(f"Cannot use {self._name}: {reason}") from None


@lru_cache(maxsize=500)
def _translate(statement: str) -> str:
    return statement.replace("IN [?]", "= ANY(?)").replace("?", "%s")
