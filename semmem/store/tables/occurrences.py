"""The `occurrences` table: one row for each place where a fact is stated, and its keywords."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from semmem.records import FactType, Kind, Origin
from semmem.store.db.protocol import Sql
from semmem.store.ids import POSITION_BITS, id_range, occurrence_id, partition
from semmem.store.tables import changes, vectors
from semmem.store.tables.settings import add_to_counter, add_to_total
from semmem.text.cells import Cell, cells_in
from semmem.text.kinds import Role, role_of

_LONGEST_REMARK = 8
_REREAD = "reread"
# A query can use a partial index only if it repeats that index's condition, as these two do.
_OPEN_AND_MARKED = "namespace = ? AND kind != 'fact' AND valid_to IS NULL"
CLOSING_LATER = "namespace = ? AND valid_to > closed_at AND valid_to > ?"


class Occurrence(NamedTuple):
    id: int
    namespace: int
    fact: int
    origin: Origin
    text: str
    # The source's words, when they are not `text` itself.
    quote: str | None
    span_start: int
    span_end: int
    # Position of the first fact in this paragraph, row or message, and its number of facts.
    block: int
    block_size: int
    # How many sentences earlier this one's subject is named; 0 if it is self-contained.
    antecedent: int
    heading: str | None
    page: int | None
    speaker: str | None
    kind: Kind
    importance: float
    key: str | None
    # The names mentioned, separated by newlines.
    names: str | None
    terms: str
    claim: int | None
    valid_to: int | None = None
    closed_at: int | None = None
    closed_because: str | None = None
    replaced_by: int | None = None
    role: Role | None = None
    type: FactType = "prose"
    line: int | None = None
    # For a row or record, the `layout_of` its cells. For code or a line, a `LineLayout`.
    layout: str | None = None
    # A line that shares another's vector uses that of id - twin. 0 if it has its own vector.
    twin: int = 0
    # When it was appended to its capture, unless it was there from the start.
    appended_at: int | None = None

    @property
    def is_verbatim(self) -> bool:
        return self.type in ("code", "line")

    @property
    def was_reread(self) -> bool:
        """Whether its source's text has since been read again, and cut into other facts."""
        return self.closed_because == _REREAD

    @property
    def reading(self) -> tuple[str, str | None, str]:
        """What a reader made of its words."""
        return self.type, self.heading, self.text

    def cells(self) -> list[Cell]:
        return cells_in(self.text, self.layout) if self.layout and not self.is_verbatim else []

    @property
    def is_a_persons(self) -> bool:
        """Whether a person said it, and not a model, a tool or a document."""
        return self.speaker is not None and (self.role or role_of(self.speaker)) == "user"

    def holds_at(self, now: int) -> bool:
        """Whether it is valid at `now`: open, or closed with effect from a future date."""
        return self.valid_to is None or self.valid_to > max(now, self.closed_at or now)

    @property
    def capture(self) -> int:
        return self.id >> POSITION_BITS

    def overlaps(self, other: Occurrence) -> bool:
        in_turn = self.span_end <= other.span_start or other.span_end <= self.span_start
        return self.capture == other.capture and not in_turn

    def message(self) -> range | None:
        """The ids of all sentences in its chat message, if that is short enough to show whole."""
        if (
            not self.speaker
            or self.origin == "model"
            or self.is_verbatim
            or self.block_size > _LONGEST_REMARK
        ):
            return None
        first = occurrence_id(self.capture, self.block)
        return range(first, first + self.block_size)

    def companions(self) -> Sequence[int]:
        """Its own id, and those needed to understand it: its message, or a pronoun's referent."""
        if self.type == "line":  # a stack trace or a hunk is shown a few lines at a time
            first = occurrence_id(self.capture, self.block)
            start = self.id - (self.id - first) % _LONGEST_REMARK
            return range(start, min(start + _LONGEST_REMARK, first + self.block_size))
        return self.message() or sorted({self.id - self.antecedent, self.id})


_COLUMNS = ", ".join(f"o.{name}" for name in Occurrence._fields)
_INSERT = "INSERT INTO occurrences ({}) VALUES ({})".format(
    ", ".join(Occurrence._fields), ", ".join("?" * len(Occurrence._fields))
)


def add(sql: Sql, rows: Sequence[Occurrence]) -> None:
    """Add occurrences of one namespace."""
    if rows:
        sql.many(_INSERT, rows)
        sql.add_keywords(map(keyword_entry, rows))
        add_to_counter(sql, rows[0].namespace, "occurrences", len(rows))
        add_to_total(sql, "added", len(rows))


def reindex_keywords(sql: Sql) -> None:
    sql.clear_keywords()
    for rows in in_batches(sql):
        sql.add_keywords(map(keyword_entry, rows))


def in_batches(sql: Sql) -> Iterator[list[Occurrence]]:
    """Every occurrence in the store, in order of id."""
    last = -1
    while rows := select(sql, "id > ? ORDER BY id LIMIT 2000", last):
        yield rows
        last = rows[-1].id


def select(sql: Sql, condition: str, *values: object) -> list[Occurrence]:
    rows = sql.all(f"SELECT {_COLUMNS} FROM occurrences o WHERE {condition}", *values)
    return sorted(map(Occurrence._make, rows))


def ids_where(sql: Sql, condition: str, *values: object) -> list[int]:
    return sorted(sql.column(f"SELECT id FROM occurrences WHERE {condition}", *values))


def between(sql: Sql, first: int, last: int) -> list[Occurrence]:
    return select(sql, "id BETWEEN ? AND ?", first, last)


def of_capture(sql: Sql, capture: int) -> list[Occurrence]:
    return between(sql, *id_range(capture))


def last_up_to_line(sql: Sql, capture: int, line: int) -> Occurrence | None:
    order = "ORDER BY line DESC, id LIMIT 1"
    rows = select(sql, f"id BETWEEN ? AND ? AND line <= ? {order}", *id_range(capture), line)
    return rows[0] if rows else None


def first_from_page(sql: Sql, capture: int, page: int) -> Occurrence | None:
    order = "ORDER BY id LIMIT 1"
    rows = select(sql, f"id BETWEEN ? AND ? AND page >= ? {order}", *id_range(capture), page)
    return rows[0] if rows else None


def first_verbatim_after(sql: Sql, capture: int, offset: int) -> int | None:
    """Start offset of the first "code" or "line" fact that ends after `offset`."""
    start: int | None = sql.value(
        """SELECT span_start FROM occurrences WHERE id BETWEEN ? AND ?
        AND type IN ('code', 'line') AND span_end > ? ORDER BY id LIMIT 1""",
        *(*id_range(capture), offset),
    )
    return start


def spans(sql: Sql, capture: int) -> list[tuple[int, int, int]]:
    """The start, end and id of each fact that quotes the capture word for word, in order."""
    return sql.all(
        """SELECT span_start, span_end, id FROM occurrences
        WHERE id BETWEEN ? AND ? AND origin != 'model' ORDER BY id""",
        *id_range(capture),
    )


def types_in(sql: Sql, capture: int) -> set[str]:
    statement = "SELECT DISTINCT type FROM occurrences WHERE id BETWEEN ? AND ?"
    return set(sql.column(statement, *id_range(capture)))


def headings(sql: Sql, captures: Iterable[int]) -> list[str]:
    statement = "SELECT DISTINCT heading FROM occurrences WHERE id BETWEEN ? AND ?"
    return [each for id_ in captures for each in sql.column(statement, *id_range(id_)) if each]


def of_fact(sql: Sql, namespace: int, fact: int) -> list[Occurrence]:
    return [row for row in select(sql, "fact = ?", fact) if row.namespace == namespace]


def by_id(sql: Sql, ids: Iterable[int]) -> list[Occurrence]:
    return select(sql, "id IN [?]", [*ids])


def ids_in(sql: Sql, namespace: int) -> list[int]:
    return sql.column(
        f"""SELECT o.id FROM captures c JOIN occurrences o ON o.id >= c.id << {POSITION_BITS}
        AND o.id < (c.id + 1) << {POSITION_BITS} WHERE c.namespace = ?""",
        namespace,
    )


def facts_of(sql: Sql, ids: list[int]) -> dict[int, int]:
    return dict(sql.all("SELECT id, fact FROM occurrences WHERE id IN [?]", ids))


def of_facts(sql: Sql, facts: Iterable[int]) -> list[Occurrence]:
    return select(sql, "fact IN [?]", [*facts])


def with_vectors(sql: Sql, namespace: int, ids: list[int]) -> list[tuple[Occurrence, bytes | None]]:
    # "+ 0" keeps the planner on the primary key.
    rows = sql.all(
        f"""SELECT {_COLUMNS}, v.vector FROM occurrences o
        LEFT JOIN vectors v ON v.id = o.id - o.twin WHERE o.id IN [?] AND o.namespace + 0 = ?""",
        *(ids, namespace),
    )
    return [(Occurrence._make(row[:-1]), row[-1]) for row in rows]


def with_key(sql: Sql, namespace: int, key: str) -> list[Occurrence]:
    return select(sql, "namespace = ? AND key = ?", namespace, key)


def with_key_since(sql: Sql, namespace: int, key: str, time: int) -> list[Occurrence]:
    """Those that had not ended by `time`."""
    keyed = "namespace = ? AND key = ? AND valid_to"
    ending = select(sql, f"{keyed} > ?", namespace, key, time)
    return [*ending, *select(sql, f"{keyed} IS NULL", namespace, key)]


def replaced_by(sql: Sql, facts: Iterable[int]) -> list[Occurrence]:
    return select(sql, "replaced_by IN [?] AND replaced_by IS NOT NULL", [*facts])


def open_events(sql: Sql, namespace: int) -> list[Occurrence]:
    return select(sql, f"{_OPEN_AND_MARKED} AND kind = 'event'", namespace)


def open_rules_and_values(sql: Sql, namespace: int, limit: int) -> list[Occurrence]:
    """The most important rules and preferences, and then the most important notes with a key."""
    best = "ORDER BY importance DESC, id DESC LIMIT ?"
    keyed = "namespace = ? AND key IS NOT NULL AND valid_to IS NULL"
    conditions = (f"{_OPEN_AND_MARKED} AND kind != 'event'", keyed)
    return [row for each in conditions for row in select(sql, f"{each} {best}", namespace, limit)]


def sample_of_open(sql: Sql, namespace: int, size: int) -> list[int]:
    """One occurrence each of `size` open facts. Fact ids are hashes, so their order is random."""
    return sql.column(
        """SELECT MAX(id) FROM occurrences WHERE namespace = ? AND valid_to IS NULL
        GROUP BY fact ORDER BY fact LIMIT ?""",
        *(namespace, size),
    )


def neither_embedded_nor_queued(sql: Sql) -> list[Occurrence]:
    return select(
        sql,
        """twin = 0 AND NOT EXISTS (SELECT 1 FROM vectors v WHERE v.id = o.id) AND NOT EXISTS (
        SELECT 1 FROM jobs j WHERE task = 'embed' AND first_id BETWEEN o.id - 1000 AND o.id
        AND last_id >= o.id)""",
    )


def count_facts(sql: Sql, namespace: int, now: int) -> tuple[int, int]:
    """How many facts are open, and how many are closed."""
    ((total, still_open),) = sql.all(
        """SELECT COUNT(DISTINCT fact), COUNT(DISTINCT CASE
            WHEN valid_to IS NULL OR (valid_to > closed_at AND valid_to > ?) THEN fact END)
        FROM occurrences WHERE namespace = ?""",
        *(now, namespace),
    )
    return still_open, total - still_open


def validity_by_source(
    sql: Sql, facts: Collection[int], now: int
) -> list[tuple[int, str, int | None, bool]]:
    """Rows of (fact, source name, end of validity in that source, whether it has ended)."""
    return sql.all(
        f"""SELECT o.fact, s.name, CASE WHEN COUNT(*) = COUNT(o.valid_to) THEN MAX(o.valid_to) END,
            COUNT(*) = COUNT(CASE WHEN o.valid_to <= ? OR o.valid_to <= o.closed_at THEN 1 END)
        FROM occurrences o JOIN captures c ON c.id = o.id >> {POSITION_BITS}
        JOIN sources s ON s.id = c.source
        WHERE o.fact IN [?] GROUP BY o.fact, s.name ORDER BY MIN(o.id)""",
        *(now, [*facts]),
    )


def mark_reread(sql: Sql, ids: list[int]) -> None:
    sql.run("UPDATE occurrences SET closed_because = ? WHERE id IN [?]", _REREAD, ids)


def to_embed(sql: Sql, first: int, last: int) -> list[Occurrence]:
    return select(sql, "id BETWEEN ? AND ? AND twin = 0", first, last)


def link_successors(sql: Sql, successors: Mapping[int, int]) -> None:
    """`successors` maps an occurrence's id to the fact that replaced it."""
    pairs = [(fact, id_) for id_, fact in successors.items()]
    sql.many("UPDATE occurrences SET replaced_by = ? WHERE id = ?", pairs)


def all_exist(sql: Sql, ids: Collection[int]) -> bool:
    """Whether all of these ids still exist, which an erasure may have changed."""
    return bool(sql.value("SELECT COUNT(*) FROM occurrences WHERE id IN [?]", [*ids]) == len(ids))


def closing_later(sql: Sql, namespace: int, now: int) -> list[Occurrence]:
    """The occurrences that a version dated after `now` will close."""
    return select(sql, CLOSING_LATER, namespace, now)


def any_closing_later(sql: Sql, namespace: int, now: int) -> bool:
    return bool(sql.one(f"SELECT 1 FROM occurrences WHERE {CLOSING_LATER} LIMIT 1", namespace, now))


def unlink_successors(sql: Sql, facts: list[int]) -> None:
    sql.run(
        """UPDATE occurrences SET replaced_by = NULL
        WHERE replaced_by IN [?] AND replaced_by IS NOT NULL""",
        facts,
    )


def overlapping(sql: Sql, rows: Sequence[Occurrence]) -> list[Occurrence]:
    """For a model's fact, the sentences that it quotes; for a sentence, the facts that quote it."""
    by_capture: dict[int, list[Occurrence]] = {}
    for row in rows:
        by_capture.setdefault(row.capture, []).append(row)
    distilled = sql.column(
        "SELECT id FROM captures WHERE id IN [?] AND distilled_ids > 0", [*by_capture]
    )
    return [
        other
        for capture in distilled
        for other in of_capture(sql, capture)
        if any(row.origin != other.origin and row.overlaps(other) for row in by_capture[capture])
    ]


def remove(sql: Sql, rows: Sequence[Occurrence]) -> None:
    """Remove occurrences of one namespace, with their keywords and vectors."""
    if rows:
        ids = [row.id for row in rows]
        sql.remove_keywords(map(keyword_entry, rows))
        sql.run("DELETE FROM occurrences WHERE id IN [?]", ids)
        vectors.remove(sql, ids)
        changes.log(sql, "erase", ids)
        add_to_counter(sql, rows[0].namespace, "occurrences", -len(rows))


def reword(sql: Sql, rows: Sequence[Occurrence]) -> None:
    """Save the new headings and terms of `rows`, and drop their vectors, which held the old."""
    ids = [row.id for row in rows]
    sql.remove_keywords(map(keyword_entry, by_id(sql, ids)))
    values = [(row.heading, row.terms, row.id) for row in rows]
    sql.many("UPDATE occurrences SET heading = ?, terms = ? WHERE id = ?", values)
    sql.add_keywords(map(keyword_entry, rows))
    vectors.remove(sql, ids)


def replace_twins(sql: Sql, removed: Sequence[Occurrence]) -> list[Occurrence]:
    """Regroup lines that shared a removed line's vector. Returns those that need embedding."""
    gone = {row.id for row in removed if row.type == "line" and not row.twin}
    left = (row for id_ in {id_ >> POSITION_BITS for id_ in gone} for row in of_capture(sql, id_))
    moved = regrouped(left, gone)
    sql.many("UPDATE occurrences SET twin = ? WHERE id = ?", [(row.twin, row.id) for row in moved])
    return sorted(row for row in moved if not row.twin)


def regrouped(rows: Iterable[Occurrence], gone: Collection[int]) -> list[Occurrence]:
    """Those of `rows` that shared the vector of a line that is gone, now sharing their first's."""
    firsts: dict[int, int] = {}
    orphans = (row for row in rows if row.id - row.twin in gone)
    return [
        row._replace(twin=row.id - firsts.setdefault(row.id - row.twin, row.id)) for row in orphans
    ]


def open_facts(sql: Sql, facts: Iterable[int]) -> set[int]:
    statement = "SELECT DISTINCT fact FROM occurrences WHERE fact IN [?] AND valid_to IS NULL"
    return set(sql.column(statement, [*facts]))


def close(
    sql: Sql,
    rows: Iterable[Occurrence],
    *,
    at: int,
    now: int,
    because: str,
    replaced_by: int | None = None,
) -> None:
    """End the validity of occurrences at `at`, unless it already ends sooner."""
    ending = sorted(row for row in rows if row.valid_to is None or row.valid_to > at)
    sql.many(
        """UPDATE occurrences SET valid_to = ?, closed_at = ?, closed_because = ?, replaced_by = ?
        WHERE id = ?""",
        [(at, now, because, replaced_by, row.id) for row in ending],
    )
    moving = [row for row in ending if row.valid_to is None]
    sql.remove_keywords(map(keyword_entry, moving))
    sql.add_keywords(keyword_entry(row._replace(valid_to=at)) for row in moving)
    changes.log(sql, "put", [row.id for row in moving])


def keyword_entry(row: Occurrence) -> tuple[int, str]:
    prefix = partition(row.namespace, closed=row.valid_to is not None)
    return row.id, row.terms and prefix + row.terms.replace(" ", f" {prefix}")
