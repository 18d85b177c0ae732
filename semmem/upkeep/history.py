"""`history`: what a fact replaced, and what replaced it."""

from dataclasses import replace

from semmem import checks
from semmem.records import Fact
from semmem.retrieve.facts import Standing, fact_fields, find_fact
from semmem.retrieve.passages import Passage, in_order
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.tables import captures, occurrences
from semmem.store.tables.occurrences import Occurrence


def history(scope: Scope, fact: str | Fact) -> list[Fact]:
    """The fact's predecessors and successors, oldest first, with one entry per valid period."""
    with scope.read() as sql:
        keyed = []
        if not isinstance(fact, Fact):
            key = checks.text(fact, "fact")
            keyed = occurrences.with_key(sql, scope.namespace.id, key)
        rows = _linked(sql, keyed or find_fact(sql, scope.namespace, fact))
        found = captures.by_id(sql, {row.capture for row in rows})
    periods: list[Fact] = []
    latest: dict[str, int] = {}
    for row, capture, *_ in in_order([Passage(row, found[row.capture]) for row in rows]):
        standing = Standing((), row.valid_to, not row.holds_at(scope.now()))
        entry = Fact(**fact_fields(row, capture, standing))
        at = latest.get(entry.id)
        if at is not None and (joined := _joined(periods[at], entry)):
            periods[at] = joined
        else:
            latest[entry.id] = len(periods)
            periods.append(entry)
    return periods


def _linked(sql: Sql, rows: list[Occurrence]) -> list[Occurrence]:
    seen: set[int] = set()
    while new := {fact for row in rows for fact in (row.fact, row.replaced_by) if fact} - seen:
        seen |= new
        rows = [*occurrences.of_facts(sql, new), *occurrences.replaced_by(sql, new)]
    return occurrences.of_facts(sql, seen)


def _joined(earlier: Fact, later: Fact) -> Fact | None:
    """Merge two periods of the same fact, or return `None` if it was closed in between."""
    end = earlier.valid_to
    if end and (end < later.valid_from or (end == later.valid_from and earlier.replaced_by)):
        return None
    outlasts = end is not None and (later.valid_to is None or later.valid_to >= end)
    return replace(
        later if outlasts else earlier,
        valid_from=earlier.valid_from,
        recorded_at=earlier.recorded_at,
        sources=tuple(dict.fromkeys((*earlier.sources, *later.sources))),
    )
