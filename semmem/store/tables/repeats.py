"""Each result as a run: its project, its call, and its place among the runs that repeat it.

Being earlier is recorded, and not worked out, so a run stays earlier when later ones are removed.
"""

from collections.abc import Iterable
from typing import NamedTuple

from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace

# A query can use the partial index only if it repeats its condition.
_SET_APART = "(project IS NOT NULL OR repeated_at IS NOT NULL)"


class Run(NamedTuple):
    """A row of `results`, whose columns `format_3_results` describes."""

    number: int
    series: int
    project: str | None
    source: int | None
    call: int | None
    part: int
    status: int | None
    seen_at: int
    repeats: int | None
    repeated_at: int | None

    @property
    def handle(self) -> str:
        return f"R{self.number}"

    @property
    def is_earlier(self) -> bool:
        return self.repeated_at is not None


_COLUMNS = ", ".join(f"r.{name}" for name in Run._fields)
_HOLDERS = """result_captures h JOIN results r ON r.namespace = h.namespace AND r.number = h.number
    JOIN captures c ON c.id = h.capture"""


def numbered(sql: Sql, namespace: Namespace, number: int | None) -> Run | None:
    return next(iter(_select(sql, namespace, "number = ?", number)), None)


def with_same_text(sql: Sql, namespace: Namespace, number: int) -> list[Run]:
    """The results that hold just what this one does, with itself."""
    statement = "SELECT digest FROM results WHERE namespace = ? AND number = ?"
    return _by(sql, "digest = ?", sql.value(statement, namespace.id, number))


def has_run(sql: Sql, call: int) -> bool:
    return sql.one("SELECT 1 FROM results WHERE call = ? LIMIT 1", call) is not None


def last_of_call(sql: Sql, call: int) -> list[Run]:
    """The results of a call's latest run or, if that was removed, the last that is left."""
    return _by(sql, "call = ? AND repeated_at IS NULL", call) or _by(sql, "call = ?", call, most=1)


def last_of_source(sql: Sql, source: int, most: int) -> list[Run]:
    """The newest results under a source that nothing has repeated, and whose call is not known."""
    return _by(sql, "source = ? AND call IS NULL AND repeated_at IS NULL", source, most=most)


def projects_using(sql: Sql, source: int) -> list[str | None]:
    return sql.column("SELECT DISTINCT project FROM results WHERE source = ?", source)


def source_name(sql: Sql, run: Run) -> str | None:
    name: str | None = sql.value("SELECT name FROM sources WHERE id = ?", run.source)
    return name


def latest_of(sql: Sql, namespace: Namespace, series: Iterable[int]) -> list[Run]:
    return _select(sql, namespace, "series IN [?] AND repeated_at IS NULL", [*series])


def repeating(sql: Sql, namespace: Namespace, numbers: Iterable[int]) -> list[Run]:
    """The runs whose digests compare them with these."""
    return _select(sql, namespace, "repeats IN [?]", [*numbers])


def listed(sql: Sql, namespace: Namespace) -> list[Run]:
    """The latest runs, the one last given first."""
    return sorted(_select(sql, namespace, "repeated_at IS NULL"), key=lambda run: -run.seen_at)


def holding(sql: Sql, captures: Iterable[int]) -> dict[int, Run]:
    """The run that each capture is shown as part of. One that was also ingested is in none."""
    statement = f"""SELECT h.capture, {_COLUMNS} FROM {_HOLDERS}
        WHERE h.capture IN [?] AND c.ingested = 0 ORDER BY r.repeated_at IS NULL, r.number"""
    return {row[0]: Run._make(row[1:]) for row in sql.all(statement, [*captures])}


def set_apart(sql: Sql, namespace: Namespace) -> list[tuple[int, str | None, int | None]]:
    """Each capture that has a project or is only in earlier runs: that project, and since when."""
    if not sql.one(
        f"SELECT 1 FROM results WHERE namespace = ? AND {_SET_APART} LIMIT 1", namespace.id
    ):
        return []
    return sql.all(
        f"""SELECT h.capture, MAX(r.project),
            CASE WHEN COUNT(*) = COUNT(r.repeated_at) THEN MAX(r.repeated_at) END
        FROM {_HOLDERS} WHERE h.namespace = ? AND c.ingested = 0 GROUP BY h.capture""",
        namespace.id,
    )


def _select(sql: Sql, namespace: Namespace, condition: str, *values: object) -> list[Run]:
    return _by(sql, f"namespace = ? AND {condition}", namespace.id, *values)


def _by(sql: Sql, condition: str, *values: object, most: int = 2**62) -> list[Run]:
    statement = f"SELECT {_COLUMNS} FROM results r WHERE {condition} ORDER BY number DESC LIMIT ?"
    return [Run._make(row) for row in sql.all(statement, *values, most)]
