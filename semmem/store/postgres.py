"""PostgreSQL as the record store, with a GIN index for keywords."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

import numpy as np
import psycopg
from psycopg.types.numeric import IntLoader

from semmem.errors import ConfigurationError, StoreError
from semmem.store.database import Ids, Pool, Row, Sql
from semmem.store.ids import fingerprint
from semmem.store.location import public_name
from semmem.store.schema import RECORD_TABLES

Connection = psycopg.Connection[Any]


class PostgresSql(Sql):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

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
        self.run("ANALYZE keywords, occurrences, captures, vectors")  # autovacuum does the rest

    def postings(self, tokens: list[str], first: int, last: int, limit: int) -> list[Ids]:
        # "+ 0" keeps the planner on the GIN index, and off a walk down the primary key.
        found = self.column(
            """SELECT ARRAY(
                SELECT id FROM keywords WHERE tokens @> ARRAY[token] AND id + 0 BETWEEN ? AND ?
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
        self._name = public_name(url)
        password = address.partition("://")[2].rpartition("@")[0].partition(":")[2]
        pieces = [
            password,
            unquote(password),
            *re.split("[@/:]", password),
            options.get("password"),
        ]
        self._secrets = sorted(filter(None, pieces), key=len, reverse=True)
        self._pool = Pool(self._connect)

    def prepare(self) -> None:
        with self.write() as sql:
            if sql.value("SELECT to_regnamespace(?)", self._schema) is None:
                sql.run(f'CREATE SCHEMA "{self._schema}"')

    @contextmanager
    def read(self) -> Iterator[Sql]:
        with self._begun("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as connection:
            yield PostgresSql(connection)

    @contextmanager
    def write(self) -> Iterator[Sql]:
        # Sequences commit out of order, and a reader of the change log would then skip one.
        # Writers take turns instead. They hold the turn for milliseconds, and never for a model.
        turn = f"SELECT pg_advisory_xact_lock({fingerprint(self._schema)})"
        with self._begun(f"BEGIN ISOLATION LEVEL READ COMMITTED; {turn}") as connection:
            yield PostgresSql(connection)
            connection.commit()

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        function = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
        with self._begun("BEGIN") as connection:
            got = PostgresSql(connection).value(
                f"SELECT {function}(?)", fingerprint(self._schema, name)
            )
            yield got is not False

    def scrub(self) -> None:
        """Frees the rows. The server's log and its backups are beyond reach."""
        with self._begun("SELECT 1") as connection:
            connection.execute(f"VACUUM {', '.join(RECORD_TABLES)}, keywords")

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def _begun(self, begin: str) -> Iterator[Connection]:
        try:
            connection = self._begin(begin)
            try:
                yield connection
            finally:
                if not connection.closed:
                    self._roll_back(connection)
        except psycopg.Error as error:
            reason = " ".join(str(error).split()).partition(" DETAIL:")[0]
            for secret in self._secrets:
                reason = reason.replace(secret, "***")
            # Not chained, since the driver repeats a URL that it cannot parse.
            raise StoreError(f"Cannot use {self._name}: {reason}") from None

    def _begin(self, begin: str) -> Connection:
        """Idle connections die with a server that restarts, so those are passed over."""
        while True:
            was_idle = self._pool.has_idle()
            connection = self._pool.take()
            try:
                connection.execute(begin)
            except BaseException as error:
                connection.close()
                if not (was_idle and isinstance(error, psycopg.OperationalError)):
                    raise
            else:
                return connection

    def _roll_back(self, connection: Connection) -> None:
        try:
            connection.rollback()
        except psycopg.OperationalError:
            connection.close()  # the server has ended the transaction itself
        else:
            self._pool.give_back(connection)

    def _connect(self) -> Connection:
        # Never prepared: a plan made for one list of ids can be very wrong for another.
        connection = psycopg.connect(
            self._url, autocommit=True, prepare_threshold=None, client_encoding="utf8"
        )
        connection.adapters.register_loader("numeric", IntLoader)  # the type of SUM over integers
        connection.execute(f'SET search_path = "{self._schema}"; SET jit = off')
        return connection


@lru_cache(maxsize=500)
def _translate(statement: str) -> str:
    return statement.replace("IN [?]", "= ANY(?)").replace("?", "%s")
