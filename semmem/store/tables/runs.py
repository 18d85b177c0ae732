"""Saved research runs. A run that was stopped carries on from its saved state."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from semmem.store.db.protocol import Sql
from semmem.store.tables import links
from semmem.store.tables.settings import add_to_counter


class SavedRun(NamedTuple):
    number: int
    ended_at: int | None
    state: Any


def resume_or_start(sql: Sql, namespace: int, key: int, now: int) -> tuple[int, Any]:
    """The number of the run, and its state if it has one."""
    row = sql.one(
        "SELECT number, state FROM runs WHERE namespace = ? AND digest = ? AND ended_at IS NULL",
        namespace,
        key,
    )
    if row:
        return row[0], json.loads(row[1])
    number = add_to_counter(sql, namespace, "runs")
    fields = {"number": number, "digest": key, "started_at": now, "state": "null"}
    sql.insert("runs", namespace=namespace, **fields)
    return number, None


def save(sql: Sql, namespace: int, number: int, state: object, ended_at: int | None = None) -> None:
    """Save a run's state. For a finished run, `state` is its report."""
    sql.run(
        "UPDATE runs SET state = ?, ended_at = ? WHERE namespace = ? AND number = ?",
        json.dumps(state, ensure_ascii=False),
        ended_at,
        namespace,
        number,
    )


def reports(sql: Sql, namespace: int, start: int, limit: int) -> list[tuple[int, dict[str, Any]]]:
    """(end time, report) of each finished run, from run number `start` downwards."""
    rows = sql.all(
        """SELECT ended_at, state FROM runs WHERE namespace = ? AND number <= ?
        AND ended_at IS NOT NULL ORDER BY number DESC LIMIT ?""",
        *(namespace, start, limit),
    )
    return [(ended_at, json.loads(state)) for ended_at, state in rows]


def exists(sql: Sql, namespace: int, number: int) -> bool:
    return bool(sql.one("SELECT 1 FROM runs WHERE namespace = ? AND number = ?", namespace, number))


def link(
    sql: Sql, namespace: int, number: int, ids: Iterable[int], step: int | None = None
) -> None:
    """Record that a run was shown these occurrences, or that its `step` read their source."""
    if exists(sql, namespace, number):
        links.add(sql, namespace, "run" if step is None else "step", number, ids, step or 0)


def of_namespace(sql: Sql, namespace: int) -> list[SavedRun]:
    statement = "SELECT number, ended_at, state FROM runs WHERE namespace = ? ORDER BY 1"
    rows = sql.all(statement, namespace)
    return [SavedRun(row[0], row[1], json.loads(row[2])) for row in rows]


def remove(sql: Sql, namespace: int, numbers: list[int]) -> None:
    sql.run("DELETE FROM runs WHERE namespace = ? AND number IN [?]", namespace, numbers)
    links.remove(sql, namespace, "run", numbers)
    links.remove(sql, namespace, "step", numbers)
