"""Which facts are open and which are closed, by their occurrences. Nothing here writes."""

from collections.abc import Collection, Iterable

from semmem.store.db.protocol import Sql
from semmem.store.ids import POSITION_BITS
from semmem.store.occurrence import Occurrence
from semmem.store.tables import packs
from semmem.store.tables.occurrences import fields, select

# A query can use a partial index only if it repeats that index's condition, as these two do.
_OPEN_AND_MARKED = "namespace = ? AND kind != 'fact' AND valid_to IS NULL"
CLOSING_LATER = "namespace = ? AND valid_to > closed_at AND valid_to > ?"
HOLDS = "(o.valid_to IS NULL OR (o.valid_to > o.closed_at AND o.valid_to > ?))"


def open_facts(sql: Sql, facts: Iterable[int]) -> set[int]:
    stated, wanted = packs.stating("o.id", "{fact} IN [?] AND o.valid_to IS NULL"), [*facts]
    return set(sql.column(f"SELECT DISTINCT fact FROM ({stated}) AS s", wanted, wanted))


def count_facts(sql: Sql, namespace: int, now: int) -> tuple[int, int]:
    """How many facts are open, and how many are closed."""
    ((total, still_open),) = sql.all(
        f"""SELECT COUNT(DISTINCT fact), COUNT(DISTINCT CASE WHEN {HOLDS} THEN fact END)
        FROM ({packs.stating("o.valid_to, o.closed_at", "o.namespace = ?")}) AS o""",
        *(now, namespace, namespace),
    )
    return still_open, total - still_open


def validity_by_source(
    sql: Sql, facts: Collection[int], now: int
) -> list[tuple[int, str, int | None, bool]]:
    """Rows of (fact, source name, end of validity in that source, whether it has ended)."""
    return sql.all(
        f"""SELECT o.fact, s.name, CASE WHEN COUNT(*) = COUNT(o.valid_to) THEN MAX(o.valid_to) END,
            COUNT(*) = COUNT(CASE WHEN o.valid_to <= ? OR o.valid_to <= o.closed_at THEN 1 END)
        FROM ({packs.stating("o.id, o.valid_to, o.closed_at", "{fact} IN [?]")}) AS o
        JOIN captures c ON c.id = o.id >> {POSITION_BITS} JOIN sources s ON s.id = c.source
        GROUP BY o.fact, s.name ORDER BY MIN(o.id)""",
        *(now, [*facts], [*facts]),
    )


def open_in_order_of_time(sql: Sql, facts: Collection[int]) -> list[tuple[int, int]]:
    """The fact and the id of each open statement of these sentences, the oldest first."""
    return sql.all(
        f"""SELECT o.fact, o.id FROM occurrences o JOIN captures c ON c.id = o.id >> {POSITION_BITS}
        WHERE o.fact IN [?] AND o.valid_to IS NULL
        ORDER BY COALESCE(o.said_at, c.date, c.valid_from), o.id""",
        [*facts],
    )


def sample_of_open(sql: Sql, namespace: int, size: int) -> list[int]:
    """One occurrence each of `size` open facts. Fact ids are hashes, so their order is random."""
    stated = packs.stating("o.id", "o.namespace = ? AND o.valid_to IS NULL")
    statement = f"SELECT fact, MAX(id) FROM ({stated}) AS s GROUP BY fact ORDER BY fact LIMIT ?"
    holders: dict[int, int] = dict(sql.all(statement, namespace, namespace, size))
    last = {fact: id_ for id_, fact in fields(sql, ["fact"], "id IN [?]", [*holders.values()])}
    return [last[fact] for fact in holders]


def open_events(sql: Sql, namespace: int) -> list[Occurrence]:
    return select(sql, f"{_OPEN_AND_MARKED} AND kind = 'event'", namespace)


def open_rules_and_values(sql: Sql, namespace: int, limit: int) -> list[Occurrence]:
    """The most important rules and preferences, and then the most important notes with a key."""
    best = "ORDER BY importance DESC, id DESC LIMIT ?"
    keyed = "namespace = ? AND key IS NOT NULL AND valid_to IS NULL"
    conditions = (f"{_OPEN_AND_MARKED} AND kind != 'event'", keyed)
    return [row for each in conditions for row in select(sql, f"{each} {best}", namespace, limit)]


def last_said(sql: Sql, namespace: int, limit: int) -> list[Occurrence]:
    """The latest open sentences of persons' messages."""
    condition = """namespace = ? AND said_at IS NOT NULL AND valid_to IS NULL AND type = 'prose'
        AND COALESCE(role, 'user') = 'user' ORDER BY said_at DESC LIMIT ?"""
    return select(sql, condition, namespace, limit)


def with_key_since(sql: Sql, namespace: int, key: str, time: int) -> list[Occurrence]:
    """Those that had not ended by `time`."""
    keyed = "namespace = ? AND key = ? AND valid_to"
    ending = select(sql, f"{keyed} > ?", namespace, key, time)
    return [*ending, *select(sql, f"{keyed} IS NULL", namespace, key)]


def closing_later(sql: Sql, namespace: int, now: int) -> list[Occurrence]:
    """The occurrences that a version dated after `now` will close."""
    return select(sql, CLOSING_LATER, namespace, now)


def any_closing_later(sql: Sql, namespace: int, now: int) -> bool:
    return bool(sql.one(f"SELECT 1 FROM occurrences WHERE {CLOSING_LATER} LIMIT 1", namespace, now))
