"""Builds the public `Fact` records from the store's rows."""

import json
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from semmem.errors import NotFoundError
from semmem.present import note_number
from semmem.records import Fact, Quote
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace, fact_name, fact_number
from semmem.store.tables import captures, notes, occurrences, validity
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.times import to_datetime


class Standing(NamedTuple):
    """A fact's status over all its occurrences: its sources, and when the last one ended."""

    sources: tuple[str, ...]
    valid_to: int | None
    is_closed: bool


def standings(sql: Sql, facts: Collection[int], now: int) -> dict[int, Standing]:
    if not facts:
        return {}
    by_fact: dict[int, list[Standing]] = {}
    for fact, source, valid_to, is_closed in validity.validity_by_source(sql, facts, now):
        by_fact.setdefault(fact, []).append(Standing((source,), valid_to, bool(is_closed)))
    return {fact: _combined(by_source) for fact, by_source in by_fact.items()}


def ended(sql: Sql, rows: Sequence[Occurrence], now: int) -> dict[int, int | None]:
    """When each of these facts stopped being true, if it has."""
    found = standings(sql, {row.fact for row in rows if row.valid_to is not None}, now)
    return {fact: standing.valid_to for fact, standing in found.items() if standing.is_closed}


def find_fact(sql: Sql, namespace: Namespace, fact: object) -> list[Occurrence]:
    """Every statement of a fact, which is given as itself, its id, or a note's name."""
    name = fact.id if isinstance(fact, Fact) else fact
    number = fact_number(name)
    if isinstance(name, str) and (note := note_number(name)) is not None:
        number = find_note(sql, namespace, note)[0].fact
    if number is not None and (rows := occurrences.of_fact(sql, namespace.id, number)):
        return rows
    raise NotFoundError(f"There is no fact {str(name)[:40]!r} here; take its id from a search.")


def find_note(sql: Sql, namespace: Namespace, number: int) -> list[Occurrence]:
    if rows := notes.numbered(sql, namespace.id, number):
        return rows
    raise NotFoundError(
        f"There is no note N{number} here, so nothing was changed; take its name from a search."
    )


def facts_at(sql: Sql, rows: list[Occurrence], now: int) -> list[Fact]:
    found = captures.by_id(sql, {row.capture for row in rows})
    standing = standings(sql, {row.fact for row in rows}, now)
    # A row that was read in an earlier transaction may have been erased since.
    held = (row for row in rows if row.capture in found and row.fact in standing)
    return [Fact(**fact_fields(row, found[row.capture], standing[row.fact])) for row in held]


def fact_fields(row: Occurrence, capture: Capture, standing: Standing) -> dict[str, Any]:
    quote = row.text if row.quote is None else row.quote
    date = capture.date if row.said_at is None else row.said_at
    closing = row if standing.is_closed and row.closed_at is not None else None
    return {
        "id": fact_name(row.fact),
        "text": row.text,
        "source": capture.source,
        "sources": tuple(dict.fromkeys((capture.source, *standing.sources))),
        "label": capture.label,
        "note": capture.note,
        "quote": Quote(
            quote, capture.source, capture.handle, row.span_start, row.span_end, row.page, row.line
        ),
        "origin": row.origin,
        "kind": row.kind,
        "type": row.type,
        "importance": row.importance,
        "title": capture.title,
        "heading": row.heading,
        "speaker": row.speaker,
        "key": row.key,
        "names": tuple(row.names.split("\n")) if row.names else (),
        "metadata": {} if capture.metadata == "{}" else json.loads(capture.metadata),
        "date": None if date is None else to_datetime(date),
        "recorded_at": to_datetime(row.appended_at or capture.recorded_at),
        "valid_from": to_datetime(row.said_at or row.appended_at or capture.valid_from),
        "valid_to": None if standing.valid_to is None else to_datetime(standing.valid_to),
        "closed_at": closing and to_datetime(closing.closed_at or 0),
        "closed_because": closing and closing.closed_because,
        "replaced_by": closing and closing.replaced_by and fact_name(closing.replaced_by),
    }


def _combined(by_source: list[Standing]) -> Standing:
    current = [each for each in by_source if not each.is_closed]
    ends = [each.valid_to for each in by_source if each.valid_to is not None]
    return Standing(
        tuple(each.sources[0] for each in current or by_source),
        max(ends) if len(ends) == len(by_source) else None,
        is_closed=not current,
    )
