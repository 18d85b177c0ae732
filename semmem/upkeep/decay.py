"""`forget`: close the events that have expired."""

from semmem.records import Fact
from semmem.retrieve.adjustments import faded
from semmem.retrieve.facts import facts_at
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.tables import captures, occurrences, validity
from semmem.store.tables.occurrences import Occurrence
from semmem.upkeep import closing


def forget(scope: Scope) -> list[Fact]:
    with scope.write() as sql:
        return facts_at(sql, expire(sql, scope.namespace.id, scope.now()), scope.now())


def faded_events(sql: Sql, namespace: int, now: int) -> list[Occurrence]:
    rows = validity.open_events(sql, namespace)
    found = captures.by_id(sql, {row.capture for row in rows})
    return [row for row in rows if faded(row, found[row.capture], now) >= 1]


def expire(sql: Sql, namespace: int, now: int) -> list[Occurrence]:
    """Close expired events. Returns one occurrence of each that has no open occurrence left."""
    rows = faded_events(sql, namespace, now)
    closing.close(sql, closing.with_spoken_quotes(sql, rows), at=now, now=now, because="expired")
    still_open = validity.open_facts(sql, {row.fact for row in rows})
    ended = {row.fact: row.id for row in rows if row.fact not in still_open}
    return occurrences.by_id(sql, ended.values())
