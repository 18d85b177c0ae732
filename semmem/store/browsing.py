"""Listings of what is stored. The web page's use keyset pagination, so late pages stay quick."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from semmem.store.db.protocol import Sql
from semmem.store.ids import POSITION_BITS, capture_of, id_range
from semmem.store.tables import occurrences, packs, validity
from semmem.store.tables.occurrences import Occurrence
from semmem.store.tables.repeats import Run
from semmem.text.terms import fold

END = 2**62
_IN_CAPTURE = f"o.id BETWEEN c.id << {POSITION_BITS} AND ((c.id + 1) << {POSITION_BITS}) - 1"
_GROWTH_STEPS = 120


class SourceRow(NamedTuple):
    label: int
    name: str
    title: str | None
    recorded_at: int
    facts: int
    open_facts: int


def sources(
    sql: Sql, namespace: int, text: str, labels: Collection[int], now: int, start: int, limit: int
) -> list[SourceRow]:
    """Sources with one of `labels`, or `text` in their name or a title, from `start` down."""
    return _described(sql, [*islice(_matching(sql, namespace, text, labels, start), limit)], now)


def _matching(
    sql: Sql, namespace: int, text: str, labels: Collection[int], start: int
) -> Iterator[int]:
    """In Python, since SQL's `lower` knows only ASCII in SQLite and in some PostgreSQL locales."""
    wanted = " ".join(fold(text).casefold().split())
    while rows := sql.all(
        """SELECT DISTINCT label, s.id, name, title FROM (SELECT id, label, name FROM sources
            WHERE namespace = ? AND label <= ? ORDER BY label DESC LIMIT 500) AS s
        JOIN captures c ON c.source = s.id ORDER BY label DESC""",
        *(namespace, start),
    ):
        yield from dict.fromkeys(
            id_
            for label, id_, name, title in rows
            if label in labels or wanted in fold(f"{name}\n{title or ''}").casefold()
        )
        start = rows[-1][0] - 1


def sources_starting(
    sql: Sql, namespace: int, prefix: str, now: int, limit: int, offset: int
) -> list[SourceRow]:
    """The newest source first."""
    page = sql.column(
        """SELECT id FROM sources WHERE namespace = ? AND substr(name, 1, CAST(? AS INTEGER)) = ?
        ORDER BY label DESC LIMIT ? OFFSET ?""",
        *(namespace, len(prefix), prefix, limit, offset),
    )
    return _described(sql, page, now)


def _described(sql: Sql, ids: list[int], now: int) -> list[SourceRow]:
    rows = sql.all(
        """SELECT s.id, label, name, newest.title, newest.recorded_at
        FROM sources s JOIN captures newest
        ON newest.id = (SELECT MAX(id + 0) FROM captures WHERE source = s.id)
        WHERE s.id IN [?] ORDER BY label DESC""",
        ids,
    )
    return [SourceRow._make((*row, *_count_facts(sql, id_, now))) for id_, *row in rows]


def _count_facts(sql: Sql, source: int, now: int) -> tuple[int, int]:
    def count(condition: str, *values: int) -> int:
        among = f"id IN (SELECT o.id FROM captures c JOIN occurrences o ON {_IN_CAPTURE}"
        found = occurrences.fields(sql, ["fact"], f"{among} WHERE {condition})", *values)
        return len({fact for _, fact in found})

    return count("c.source = ?", source), count(f"c.source = ? AND {validity.HOLDS}", source, now)


def runs_of(sql: Sql, source: int) -> list[tuple[int, Run]]:
    """The results that hold a capture of this source, each with that capture, the newest first."""
    rows = sql.all(
        f"""SELECT c.id, {", ".join(f"r.{name}" for name in Run._fields)} FROM captures c
        JOIN result_captures h ON h.capture = c.id
        JOIN results r ON r.namespace = h.namespace AND r.number = h.number
        WHERE c.source = ? ORDER BY r.number DESC, h.position""",
        source,
    )
    return [(row[0], Run._make(row[1:])) for row in rows]


def projects(sql: Sql, namespace: int) -> list[str]:
    statement = "SELECT DISTINCT project FROM results WHERE namespace = ? AND project IS NOT NULL"
    return sorted(sql.column(statement, namespace))


def labels_in_projects(sql: Sql, namespace: int, folders: list[str]) -> list[int]:
    return sql.column(
        """SELECT DISTINCT s.label FROM results r
        JOIN result_captures h ON h.namespace = r.namespace AND h.number = r.number
        JOIN captures c ON c.id = h.capture JOIN sources s ON s.id = c.source
        WHERE r.namespace = ? AND r.project IN [?]""",
        *(namespace, folders),
    )


def facts_of(
    sql: Sql, source: int, start: int, limit: int, without: Collection[int] = ()
) -> list[Occurrence]:
    """A page of a source's facts from id `start`: newest capture first, then in text order."""
    rows: list[Occurrence] = []
    newest = capture_of(start)
    listing = (
        "SELECT id FROM captures WHERE source = ? AND id + 0 <= ? ORDER BY id + 0 DESC LIMIT ?"
    )
    while found := sql.column(listing, source, newest, limit):
        for capture in (each for each in found if each not in without):
            first, last = id_range(capture)
            first = start if capture == capture_of(start) else first
            rows += occurrences.between(sql, first, last, limit - len(rows))
            if len(rows) == limit:
                return rows
        newest = found[-1] - 1
    return rows


def in_text_order(sql: Sql, capture: int, offset: int, limit: int) -> list[Occurrence]:
    """A capture's own words, from the fact that ends after `offset`."""
    condition = "id BETWEEN ? AND ? AND origin != 'model' AND span_end > ? ORDER BY id LIMIT ?"
    rows = occurrences.select(sql, condition, *id_range(capture), offset, limit)
    return [row for row in rows if row.span_end > offset][:limit]


def growth(sql: Sql, namespace: int, now: int) -> list[tuple[int, int, int]]:
    """Points of (time, facts stored by then, how many of those were open)."""
    start = sql.value("SELECT MIN(recorded_at) FROM captures WHERE namespace = ?", namespace)
    if start is None:
        return []
    step = max((now - start) // _GROWTH_STEPS, 1_000)
    stated = packs.stating("o.id, o.valid_to, o.closed_at", "o.namespace = ?")
    rows = sql.all(
        f"""SELECT added, closed, COUNT(*) FROM (
            SELECT (c.recorded_at - ?) / ? AS added, (f.closed_at - ?) / ? AS closed
            FROM (SELECT MIN(id) AS earliest,
                CASE WHEN COUNT(valid_to) = COUNT(*) THEN MAX(closed_at) END AS closed_at
                FROM ({stated}) AS stated GROUP BY fact) AS f
            JOIN captures c ON c.id = f.earliest >> {POSITION_BITS}) AS steps
        GROUP BY added, closed""",
        *(start, step, start, step, namespace, namespace),
    )
    points = [(start, 0, 0)]
    for at in sorted({at for row in rows for at in row[:2] if at is not None}):
        on_record = sum(count for added, _, count in rows if added <= at)
        ended = sum(count for _, closed, count in rows if closed is not None and closed <= at)
        points.append((start + at * step, on_record, on_record - ended))
    return [*points, (max(now, points[-1][0]), *points[-1][1:])]
