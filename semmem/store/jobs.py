"""The durable queue of deferred work."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from semmem.store.database import Sql
from semmem.store.ids import POSITION_BITS, id_range

EMBED = "embed"


class Job(NamedTuple):
    task: str
    first_id: int
    last_id: int
    namespace: int

    @property
    def size(self) -> int:
        return self.last_id - self.first_id + 1


_SELECT = f"SELECT {', '.join(Job._fields)} FROM jobs"


def add(sql: Sql, jobs: Iterable[Job]) -> None:
    sql.many(
        """INSERT INTO jobs (task, first_id, last_id, namespace) VALUES (?, ?, ?, ?)
        ON CONFLICT DO NOTHING""",
        jobs,
    )


def queued(sql: Sql, task: str, namespace: int | None = None, limit: int = 2**62) -> list[Job]:
    among, values = ("", []) if namespace is None else ("AND namespace = ?", [namespace])
    rows = sql.all(f"{_SELECT} WHERE task = ? {among} ORDER BY first_id LIMIT ?", task, *values, limit)
    return [Job._make(row) for row in rows]


def for_captures(sql: Sql, task: str, captures: Sequence[int]) -> list[Job]:
    statement = f"{_SELECT} WHERE task = ? AND first_id BETWEEN ? AND ? ORDER BY first_id"
    return [
        Job._make(row)
        for capture in dict.fromkeys(captures)
        for row in sql.all(statement, task, *id_range(capture))
    ]


def is_queued(sql: Sql, job: Job) -> bool:
    statement = "SELECT 1 FROM jobs WHERE task = ? AND first_id = ?"
    return sql.one(statement, job.task, job.first_id) is not None


def finish(sql: Sql, job: Job) -> None:
    sql.run("DELETE FROM jobs WHERE task = ? AND first_id = ?", job.task, job.first_id)


def pending_captures(sql: Sql, namespace: int) -> set[int]:
    statement = f"SELECT DISTINCT first_id >> {POSITION_BITS} FROM jobs WHERE namespace = ?"
    return set(sql.column(statement, namespace))
