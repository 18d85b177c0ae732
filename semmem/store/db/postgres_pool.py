"""A bounded pool of PostgreSQL connections that reports the cause of a connection failure."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import psycopg
from psycopg.types.numeric import IntLoader
from psycopg_pool import ConnectionPool, PoolTimeout

Connection = psycopg.Connection[Any]

_WAIT_SECONDS = 120
_POLL_SECONDS = 0.5
_IDLE_SECONDS = 60


class Pool:
    """At most `size` connections. They are made on demand, and closed when long idle."""

    def __init__(self, url: str, size: int) -> None:
        # psycopg_pool connects on its own thread, and would only log why that failed.
        failures: list[psycopg.Error] = []

        class Reporting(Connection):
            @classmethod
            def connect(cls, _: str = "", **options: Any) -> Self:  # type: ignore[override]
                try:
                    # No prepared statements: they are session state, and a plan made for one list
                    # of ids can be very slow for another.
                    made = super().connect(
                        url, autocommit=True, prepare_threshold=None, client_encoding="utf8"
                    )
                except psycopg.Error as error:
                    failures[:] = [error]
                    # The pool logs this, and the driver's own message can repeat the password.
                    raise psycopg.OperationalError("connection failed") from None
                made.adapters.register_loader("numeric", IntLoader)  # what SUM of integers gives
                return made

        self._failures = failures
        self._lent: set[Connection] = set()
        self._pool = ConnectionPool(
            connection_class=Reporting,
            min_size=0,
            max_size=size,
            max_idle=_IDLE_SECONDS,
            reconnect_timeout=0,  # no backoff: the next request tries to connect again
            num_workers=1,
            open=True,
        )

    @contextmanager
    def begun(self, begin: str) -> Iterator[Connection]:
        """Lend a connection after running the SQL in `begin`. Uncommitted work is rolled back."""
        # A server restart breaks idle connections, so skip broken ones and try the next.
        for tries_left in range(self._pool.max_size, -1, -1):
            with self._borrowed() as connection:
                try:
                    connection.execute(begin)
                except psycopg.OperationalError:
                    if connection.broken and tries_left:
                        continue
                    raise
                yield connection
                return

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def _borrowed(self) -> Iterator[Connection]:
        connection = self._take()
        self._lent.add(connection)
        try:
            yield connection
        finally:
            try:
                connection.rollback()
            except psycopg.OperationalError:
                connection.close()  # the server has ended the transaction itself
            finally:
                self._lent.discard(connection)
                self._pool.putconn(connection)

    def _take(self) -> Any:
        started = time.monotonic()
        earlier = self._failures[:]
        while True:
            try:
                return self._pool.getconn(_POLL_SECONDS)
            except PoolTimeout:
                # At the server's connection limit, wait if a borrowed connection will be returned.
                if self._failures != earlier and not self._lent:
                    raise self._failures[-1] from None
                if time.monotonic() - started > _WAIT_SECONDS:
                    raise PoolTimeout(f"no connection came free in {_WAIT_SECONDS} s") from None
