"""The numbered change log that vector indexes catch up from."""

import os
from collections.abc import Iterable
from typing import Literal, NamedTuple

from semmem.store.db.protocol import Sql
from semmem.store.ids import id_ranges

# "reset" means that the store's settings changed, so the index must be rebuilt.
Action = Literal["put", "erase", "reset"]


class Change(NamedTuple):
    seq: int
    stamp: int
    action: Action
    first_id: int
    last_id: int


def log(sql: Sql, action: Action, ids: Iterable[int]) -> None:
    start = newest(sql) + 1
    stamp = int.from_bytes(os.urandom(7))
    sql.many(
        "INSERT INTO changes (seq, stamp, action, first_id, last_id) VALUES (?, ?, ?, ?, ?)",
        [(seq, stamp, action, *run) for seq, run in enumerate(id_ranges(ids), start)],
    )


def restart(sql: Sql) -> None:
    """Replace the log with a put of each stored vector. The index needs a new generation too."""
    last = newest(sql)
    log(sql, "reset", [0])
    sql.run("DELETE FROM changes WHERE seq <= ?", last)
    after_id = -1
    while ids := sql.column("SELECT id FROM vectors WHERE id > ? ORDER BY id LIMIT 1000", after_id):
        log(sql, "put", ids)
        after_id = ids[-1]


def newest(sql: Sql) -> int:
    return sql.value("SELECT MAX(seq) FROM changes") or 0


def after(sql: Sql, seq: int, limit: int) -> list[Change]:
    statement = (
        f"SELECT {', '.join(Change._fields)} FROM changes WHERE seq > ? ORDER BY seq LIMIT ?"
    )
    return [Change._make(row) for row in sql.all(statement, seq, limit)]


def erased_after(sql: Sql, seq: int) -> bool:
    return bool(sql.one("SELECT 1 FROM changes WHERE seq > ? AND action = 'erase' LIMIT 1", seq))


def stamp_of(sql: Sql, seq: int) -> int:
    return sql.value("SELECT stamp FROM changes WHERE seq = ?", seq) or 0
