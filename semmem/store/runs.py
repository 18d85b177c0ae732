"""Saved research runs. A run that was stopped carries on from its saved state."""

from __future__ import annotations

import json
from typing import Any

from semmem.store.database import Sql
from semmem.store.settings import add_to_counter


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
    sql.insert("runs", namespace=namespace, number=number, digest=key, started_at=now, state="null")
    return number, None


def save(sql: Sql, namespace: int, number: int, state: object, ended_at: int | None = None) -> None:
    """An ended run's state is its report."""
    sql.run(
        "UPDATE runs SET state = ?, ended_at = ? WHERE namespace = ? AND number = ?",
        json.dumps(state, ensure_ascii=False),
        ended_at,
        namespace,
        number,
    )


def reports(sql: Sql, namespace: int, start: int, limit: int) -> list[tuple[int, dict[str, Any]]]:
    """Ended runs from the number `start` down, each with the time that it ended."""
    rows = sql.all(
        """SELECT ended_at, state FROM runs WHERE namespace = ? AND number <= ?
        AND ended_at IS NOT NULL ORDER BY number DESC LIMIT ?""",
        *(namespace, start, limit),
    )
    return [(ended_at, json.loads(state)) for ended_at, state in rows]
