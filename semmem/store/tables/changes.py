"""The numbered change log that vector indexes catch up from."""

import os
from collections.abc import Iterable
from itertools import chain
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


_SELECT = f"SELECT {', '.join(Change._fields)} FROM changes"


def log(sql: Sql, action: Action, ids: Iterable[int]) -> None:
    if runs := id_ranges(ids):
        sql.at_commit(_append, [(action, *run) for run in runs])


def _append(sql: Sql, groups: list[list[tuple[Action, int, int]]]) -> None:
    entries = enumerate(chain(*groups), newest(sql) + 1)
    stamp = int.from_bytes(os.urandom(7))
    sql.many(
        "INSERT INTO changes (seq, stamp, action, first_id, last_id) VALUES (?, ?, ?, ?, ?)",
        [(seq, stamp, *entry) for seq, entry in entries],
    )


def drop_before(sql: Sql, seq: int) -> None:
    """An index that has not reached `seq` is then built afresh."""
    sql.run("DELETE FROM changes WHERE seq < ?", seq)


def oldest(sql: Sql) -> int:
    return sql.value("SELECT MIN(seq) FROM changes") or 0


def erasures_up_to(sql: Sql, seq: int) -> list[Change]:
    statement = f"{_SELECT} WHERE seq <= ? AND action = 'erase'"
    return [*map(Change._make, sql.all(statement, seq))]


def newest(sql: Sql) -> int:
    return sql.value("SELECT MAX(seq) FROM changes") or 0


def after(sql: Sql, seq: int, limit: int) -> list[Change]:
    statement = f"{_SELECT} WHERE seq > ? ORDER BY seq LIMIT ?"
    return [Change._make(row) for row in sql.all(statement, seq, limit)]


def erased_after(sql: Sql, seq: int) -> bool:
    return bool(sql.one("SELECT 1 FROM changes WHERE seq > ? AND action = 'erase' LIMIT 1", seq))


def stamp_of(sql: Sql, seq: int) -> int:
    return sql.value("SELECT stamp FROM changes WHERE seq = ?", seq) or 0
