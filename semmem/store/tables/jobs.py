"""The durable queue of deferred work."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from semmem.store.db.protocol import Sql
from semmem.store.ids import POSITION_BITS, id_range

EMBED = "embed"
EXTRACT = "extract"
NO_RUN = 0
# Length of a job's lease. Workers renew well within it, so an expired lease means a dead worker.
LEASE_SECONDS = 20


class Job(NamedTuple):
    task: str
    first_id: int
    last_id: int
    namespace: int
    # The research run whose cost cap covers this job.
    run: int = NO_RUN
    # Equal for jobs that would send a model the same prompt.
    digest: int = 0

    @property
    def size(self) -> int:
        return self.last_id - self.first_id + 1


_FIELDS = ", ".join(Job._fields)
_SELECT = f"SELECT {_FIELDS} FROM jobs"
_THIS = "task = ? AND first_id = ?"


def add(sql: Sql, jobs: Iterable[Job]) -> None:
    sql.many(f"INSERT INTO jobs ({_FIELDS}) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", jobs)


def queued(
    sql: Sql, task: str, *, namespace: int | None = None, run: int | None = None, limit: int = 2**62
) -> list[Job]:
    tests = {name: v for name, v in (("namespace", namespace), ("run", run)) if v is not None}
    among = "".join(f" AND {name} = ?" for name in tests)
    statement = f"{_SELECT} WHERE task = ?{among} ORDER BY first_id LIMIT ?"
    return [Job._make(row) for row in sql.all(statement, task, *tests.values(), limit)]


def namespaces_with(sql: Sql, task: str) -> list[int]:
    return sql.column("SELECT DISTINCT namespace FROM jobs WHERE task = ?", task)


def for_captures(sql: Sql, task: str, captures: Sequence[int]) -> list[Job]:
    statement = f"{_SELECT} WHERE task = ? AND first_id BETWEEN ? AND ? ORDER BY first_id"
    return [
        Job._make(row)
        for capture in dict.fromkeys(captures)
        for row in sql.all(statement, task, *id_range(capture))
    ]


def is_queued(sql: Sql, job: Job) -> bool:
    return sql.one(f"SELECT 1 FROM jobs WHERE {_THIS}", job.task, job.first_id) is not None


def finish(sql: Sql, job: Job) -> bool:
    """Returns whether the job was still queued."""
    return sql.run(f"DELETE FROM jobs WHERE {_THIS}", job.task, job.first_id) > 0


def pending_captures(sql: Sql, namespace: int, task: str | None = None) -> set[int]:
    """The captures that wait for `task`, or for any task."""
    statement = f"SELECT DISTINCT task, first_id >> {POSITION_BITS} FROM jobs WHERE namespace = ?"
    return {capture for queued, capture in sql.all(statement, namespace) if task in (None, queued)}


def claim(sql: Sql, namespace: int, run: int) -> Job | None:
    """Lease an extraction job, unless another process holds it or one with the same prompt."""
    now = int(time.time())
    row = sql.one(
        f"""{_SELECT} WHERE task = ? AND namespace = ? AND run = ? AND state = 'new'
        AND digest NOT IN (SELECT digest FROM jobs WHERE task = ? AND leased_until > ?)
        ORDER BY first_id LIMIT 1""",
        *(EXTRACT, namespace, run, EXTRACT, now),
    )
    if row is None:
        return None
    job = Job._make(row)
    renew(sql, [job])
    return job


def renew(sql: Sql, held: Iterable[Job]) -> None:
    until = int(time.time()) + LEASE_SECONDS
    sql.many(
        f"UPDATE jobs SET leased_until = ? WHERE {_THIS} AND state = 'new'",
        [(until, job.task, job.first_id) for job in held],
    )


def fail(sql: Sql, job: Job, error: str) -> None:
    """Mark a job as failed. One `flush` reports the failure, and the next retries the job."""
    sql.run(
        f"UPDATE jobs SET state = 'failed', error = ?, leased_until = 0 WHERE {_THIS}",
        *(error, job.task, job.first_id),
    )


def retry_reported(sql: Sql, namespace: int, run: int) -> None:
    statement = (
        "UPDATE jobs SET state = 'new' WHERE namespace = ? AND run = ? AND state = 'reported'"
    )
    sql.run(statement, namespace, run)


def report_failures(sql: Sql, namespace: int, run: int) -> list[str]:
    return sql.column(
        """UPDATE jobs SET state = 'reported'
        WHERE namespace = ? AND run = ? AND state = 'failed' RETURNING error""",
        namespace,
        run,
    )


def abandon_extractions(sql: Sql, namespace: int, run: int) -> list[int]:
    """Delete a run's unfinished extraction jobs, and return the ids of their captures."""
    return sql.column(
        f"""DELETE FROM jobs WHERE task = ? AND namespace = ? AND run = ?
        RETURNING first_id >> {POSITION_BITS}""",
        *(EXTRACT, namespace, run),
    )


def remove_for(sql: Sql, namespace: int, captures: list[int]) -> None:
    statement = f"DELETE FROM jobs WHERE namespace = ? AND first_id >> {POSITION_BITS} IN [?]"
    sql.run(statement, namespace, captures)


def untried(sql: Sql, namespace: int, run: int) -> int:
    count: int = sql.value(
        "SELECT COUNT(*) FROM jobs WHERE task = ? AND namespace = ? AND run = ? AND state = 'new'",
        *(EXTRACT, namespace, run),
    )
    return count
