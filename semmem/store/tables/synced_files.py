"""What `sync` last saw of each file. Folders and files are known by hashes of their paths."""

from collections.abc import Collection

from semmem.store.db.protocol import Sql

# Stands in for the capture of a file that gave none.
_NO_CAPTURE = 0


def stamps(sql: Sql, folder: int) -> dict[int, int | None]:
    """Each file's stamp, or `None` if what was read from it has been closed since."""
    rows = sql.all(
        """SELECT f.file, MAX(f.stamp), COUNT(c.valid_to) FROM synced_files f
        LEFT JOIN captures c ON c.id = f.capture WHERE f.folder = ? GROUP BY f.file""",
        folder,
    )
    return {file: None if closed else stamp for file, stamp, closed in rows}


def add(
    sql: Sql, namespace: int, folder: int, file: int, stamp: int, captures: Collection[int]
) -> None:
    sql.many(
        "INSERT INTO synced_files (folder, file, capture, namespace, stamp) VALUES (?, ?, ?, ?, ?)",
        [(folder, file, capture, namespace, stamp) for capture in {*captures} or [_NO_CAPTURE]],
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
