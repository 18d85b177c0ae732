"""What `sync` last saw of each file. Folders and files are known by hashes of their paths."""

from collections.abc import Collection
from typing import NamedTuple

from semmem.store.db.protocol import Sql

# Stands in for the capture of a file that gave none.
_NO_CAPTURE = 0


class Seen(NamedTuple):
    """Hashes of a file's size and times, and of its text."""

    stamp: int
    digest: int


def last_seen(sql: Sql, folder: int) -> dict[int, Seen | None]:
    """How each file was, or `None` if what was read from it has been closed since."""
    rows = sql.all(
        """SELECT f.file, MAX(f.stamp), MAX(f.digest), COUNT(c.valid_to) FROM synced_files f
        LEFT JOIN captures c ON c.id = f.capture WHERE f.folder = ? GROUP BY f.file""",
        folder,
    )
    return {file: None if closed else Seen(*seen) for file, *seen, closed in rows}


def restamp(sql: Sql, folder: int, file: int, stamp: int) -> None:
    sql.run("UPDATE synced_files SET stamp = ? WHERE folder = ? AND file = ?", stamp, folder, file)


def add(
    sql: Sql, namespace: int, folder: int, file: int, seen: Seen, captures: Collection[int]
) -> None:
    sql.many(
        """INSERT INTO synced_files (folder, file, capture, namespace, stamp, digest)
        VALUES (?, ?, ?, ?, ?, ?)""",
        [(folder, file, capture, namespace, *seen) for capture in {*captures} or [_NO_CAPTURE]],
    )


def remove(sql: Sql, folder: int, file: int) -> set[int]:
    """Forget a file, and return the captures that were read from it."""
    statement = "DELETE FROM synced_files WHERE folder = ? AND file = ? RETURNING capture"
    return set(sql.column(statement, folder, file)) - {_NO_CAPTURE}


def still_held(sql: Sql, folder: int, captures: Collection[int]) -> set[int]:
    """Those of `captures` that some file of the folder gives."""
    statement = "SELECT capture FROM synced_files WHERE capture IN [?] AND folder + 0 = ?"
    return set(sql.column(statement, [*captures], folder))


def clear(sql: Sql, namespace: int) -> None:
    sql.run("DELETE FROM synced_files WHERE namespace = ?", namespace)
