"""A thread-safe pool of SQLite connections, all of which are closed before a fork.

A child inherits SQLite's record of its parent's locks, but not the locks themselves. It could
then write to a WAL file that the parent, seeing no other user, deletes on closing.
"""

from __future__ import annotations

import os
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from semmem.errors import StoreError

_FORK_WAIT_SECONDS = 5

_file_pools: weakref.WeakSet[Pool] = weakref.WeakSet()
_registering = threading.Lock()
# The files that were inside a transaction when this process was forked.
_unsafe_files: set[Path | None] = set()


class Pool:
    """An unbounded pool, with one connection for each concurrent transaction."""

    def __init__(self, path: Path | None, connect: Callable[[], sqlite3.Connection]) -> None:
        if path in _unsafe_files:
            raise StoreError(
                f"This process was forked during a transaction on {path}, so its writes could be "
                "lost; fork while the store is idle, or use the 'spawn' start method."
            )
        self.path = path
        self._connect = connect
        self._idle: list[sqlite3.Connection] = []
        self.lent = 0
        self._is_closed = self._is_forking = False
        self._state = threading.Condition()
        if path:
            with _registering:
                _file_pools.add(self)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection. What it has not committed is rolled back."""
        with self._state:
            self._state.wait_for(lambda: not self._is_forking)
            if self._is_closed:
                raise StoreError("The store is closed; open a new AgentMemory.")
            connection = self._idle.pop() if self._idle else self._connect()
            self.lent += 1
        try:
            yield connection
        finally:
            try:
                connection.rollback()
            finally:
                self._take_back(connection)

    def close(self) -> None:
        with self._state:
            self._is_closed = True
            self._close_idle()

    def _take_back(self, connection: sqlite3.Connection) -> None:
        with self._state:
            self._idle.append(connection)
            self.lent -= 1
            if self._is_closed:
                self._close_idle()
            self._state.notify_all()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def before_fork(self) -> None:
        self._state.acquire()
        self._is_forking = True
        self._state.wait_for(lambda: not self.lent, _FORK_WAIT_SECONDS)
        self._close_idle()
        _forking.append(self)

    def after_fork_in_parent(self) -> None:
        self._is_forking = False
        self._state.notify_all()
        self._state.release()


_forking: list[Pool] = []


def _before_fork() -> None:
    _registering.acquire()
    for pool in [*_file_pools]:
        pool.before_fork()


def _after_fork_in_parent() -> None:
    while _forking:
        _forking.pop().after_fork_in_parent()
    _registering.release()


def _after_fork_in_child() -> None:
    _unsafe_files.update(pool.path for pool in _forking if pool.lent)
    _forking.clear()
    _file_pools.clear()
    _registering.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
