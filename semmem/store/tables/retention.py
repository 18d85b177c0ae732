"""What `prune` goes by: when each result was given, and which captures are more than a result."""

from collections.abc import Iterable
from typing import NamedTuple

from semmem.store.db.protocol import Sql

# Of a capture `c`. One that was given as its source's whole text is a document, whoever gave it.
_TOOL_OUTPUT = "(c.ingested = 0 AND c.whole = 0 AND c.origin = 'source')"
ONLY_A_RESULT = f"{_TOOL_OUTPUT} AND EXISTS (SELECT 1 FROM result_captures WHERE capture = c.id)"


class Age(NamedTuple):
    number: int
    # The same for all the runs of one call.
    series: int
    is_latest: bool
    # When the last of its captures was stored, and when the result was last given.
    stored_at: int
    seen_at: int
    has_tool_output: bool


def ages(sql: Sql, namespace: int) -> list[Age]:
    """Every result, by number."""
    rows = sql.all(
        f"""SELECT r.number, r.series, r.repeated_at IS NULL, MAX(c.recorded_at), r.seen_at,
            COUNT(CASE WHEN {_TOOL_OUTPUT} THEN 1 END) > 0
        FROM results r JOIN result_captures p ON p.namespace = r.namespace AND p.number = r.number
        JOIN captures c ON c.id = p.capture WHERE r.namespace = ?
        GROUP BY r.namespace, r.number ORDER BY r.number""",
        namespace,
    )
    return [*map(Age._make, rows)]


def only_in(sql: Sql, namespace: int, numbers: Iterable[int]) -> list[int]:
    """The captures that are tool output, and part of no result but these."""
    listed = [*numbers]
    return sql.column(
        f"""SELECT c.id FROM captures c WHERE {_TOOL_OUTPUT} AND c.id IN (
            SELECT capture FROM result_captures WHERE namespace = ? AND number IN [?])
        AND NOT EXISTS (
            SELECT 1 FROM result_captures WHERE capture = c.id AND NOT (number IN [?]))""",
        *(namespace, listed, listed),
    )


def run_starts(sql: Sql, namespace: int) -> dict[int, int]:
    """When each research run began, by its number."""
    return dict(sql.all("SELECT number, started_at FROM runs WHERE namespace = ?", namespace))
