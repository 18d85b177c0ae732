"""The ledger of paid calls, and the cache of model replies."""

from collections.abc import Iterable

from semmem.records import Bill, BillLine
from semmem.store.db.protocol import Row, Sql
from semmem.store.tables import links
from semmem.store.tables.settings import next_id


def open_entry(
    sql: Sql, namespace: int, run: int, now: int, purpose: str, model: str, worst: float | None
) -> int:
    """Record a call at its worst-case cost before sending it, so that a crash hides no cost."""
    entry = next_id(sql, "spend")
    sql.insert(
        "spend",
        id=entry,
        namespace=namespace,
        run=run,
        time=now,
        purpose=purpose,
        model=model,
        cost=worst,
    )
    return entry


def settle(sql: Sql, entry: int, tokens: tuple[int, ...], cost: float | None) -> None:
    sql.run(
        """UPDATE spend SET input_tokens = ?, output_tokens = ?, cache_read_tokens = ?,
        cache_write_tokens = ?, cost = ?, confirmed = 1 WHERE id = ?""",
        *tokens,
        cost,
        entry,
    )


def cancel(sql: Sql, entry: int) -> None:
    sql.run("DELETE FROM spend WHERE id = ?", entry)


def bill(sql: Sql, namespace: int, run: int | None = None) -> Bill:
    among, values = ("", []) if run is None else ("AND run = ?", [run])
    rows = sql.all(
        f"""SELECT purpose, model, SUM(cost), COUNT(*), SUM(input_tokens), SUM(output_tokens),
        SUM(cache_read_tokens), SUM(cache_write_tokens), COUNT(*) - SUM(confirmed),
        COUNT(*) - COUNT(cost), SUM(CASE WHEN confirmed = 0 THEN cost END)
        FROM spend WHERE namespace = ? {among} GROUP BY purpose, model ORDER BY MIN(id)""",
        namespace,
        *values,
    )
    lines: list[Row] = [(*row[:3], *map(int, row[3:-1]), row[-1] or 0.0) for row in rows]
    return Bill(tuple(BillLine(*line) for line in lines))


def cached_reply(sql: Sql, key: int) -> tuple[str, bool] | None:
    """The text, and whether it was cut short."""
    row = sql.one("SELECT text, truncated FROM replies WHERE id = ?", key)
    return (row[0], bool(row[1])) if row else None


def cache_reply(
    sql: Sql, key: int, namespace: int, text: str, truncated: bool, shown: Iterable[int]
) -> None:
    """`shown` are the occurrences that the prompt held."""
    sql.run(
        """INSERT INTO replies (id, namespace, text, truncated) VALUES (?, ?, ?, ?)
        ON CONFLICT DO NOTHING""",
        *(key, namespace, text, int(truncated)),
    )
    links.add(sql, namespace, "reply", key, shown)


def cached_replies(sql: Sql, namespace: int) -> list[int]:
    return sql.column("SELECT id FROM replies WHERE namespace = ?", namespace)


def replies_without_links(sql: Sql, namespace: int) -> list[int]:
    return sql.column(
        """SELECT id FROM replies WHERE namespace = ? AND NOT EXISTS (SELECT 1 FROM links l
        WHERE l.namespace = replies.namespace AND l.kind = 'reply' AND l.owner = replies.id)""",
        namespace,
    )


def remove_replies(sql: Sql, namespace: int, keys: list[int]) -> None:
    sql.run("DELETE FROM replies WHERE id IN [?]", keys)
    links.remove(sql, namespace, "reply", keys)
