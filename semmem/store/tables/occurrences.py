"""The `occurrences` table, and the keywords of its facts.

A row holds one occurrence or a pack of them (see `packs`). Callers see only occurrences.
"""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

from semmem.store.db.protocol import Row, Sql
from semmem.store.ids import POSITION_BITS, id_range, partition
from semmem.store.occurrence import REREAD
from semmem.store.occurrence import Occurrence as Occurrence
from semmem.store.tables import changes, jobs, packs, text_pieces, vectors
from semmem.store.tables.settings import add_to_counter, add_to_total

# A query can use a partial index only if it repeats that index's condition, as these two do.
_OPEN_AND_MARKED = "namespace = ? AND kind != 'fact' AND valid_to IS NULL"
CLOSING_LATER = "namespace = ? AND valid_to > closed_at AND valid_to > ?"
HOLDS = "(o.valid_to IS NULL OR (o.valid_to > o.closed_at AND o.valid_to > ?))"
_SPAN = ("span_start", "span_end")
_STORED = (*Occurrence._fields, "more", "facts", "packed")
_SELECT = f"SELECT {', '.join(_STORED)} FROM occurrences o"
_INSERT = f"INSERT INTO occurrences ({', '.join(_STORED)}) VALUES ({', '.join('?' * len(_STORED))})"


def add(sql: Sql, rows: Sequence[Occurrence]) -> None:
    """Add occurrences of one namespace. Their capture's text must be stored already."""
    if rows:
        store(sql, rows)
        sql.add_keywords(map(keyword_entry, rows))
        add_to_counter(sql, rows[0].namespace, "occurrences", len(rows))
        add_to_total(sql, "added", len(rows))


def store(
    sql: Sql, rows: Iterable[Occurrence], replacing: Sequence[Sequence[Occurrence]] = ()
) -> None:
    """Write the records alone, in place of the stored rows that hold the groups `replacing`."""
    groups = [*packs.grouped(rows)]
    if replacing:
        sql.run("DELETE FROM occurrences WHERE id IN [?]", [group[0].id for group in replacing])
    sql.many(_INSERT, map(packs.stored, groups))
    packs.index(sql, packs.entries(groups), packs.entries(replacing))


def update(sql: Sql, fields: Mapping[int, Mapping[str, Any]]) -> None:
    """Set fields of the occurrences with these ids. Keywords and vectors stay as they are."""
    groups = _holding(sql, fields)
    rows = (row._replace(**fields[row.id]) if row.id in fields else row for row in chain(*groups))
    store(sql, rows, groups)


def _groups(
    sql: Sql, condition: str, *values: object, only: Container[int] | None = None
) -> list[list[Occurrence]]:
    """The occurrences in each stored row that meets `condition`. `only` thins out the packs."""
    excerpts, groups = text_pieces.Excerpts(sql), []
    for row in sorted(sql.all(f"{_SELECT} WHERE {condition}", *values)):
        head, (more, facts, packed) = Occurrence._make(row[:-3]), row[-3:]
        if more:
            own = packs.columns(head.id, facts, packed)
            groups.append(packs.unpacked(head, own, excerpts, only))
        else:
            groups.append([head])
    return groups


def _holding(sql: Sql, ids: Collection[int], *, whole: bool = True) -> list[list[Occurrence]]:
    """The groups that hold these ids, and perhaps some beside them."""
    groups = _groups(sql, "id IN [?] AND more = 0", [*ids]) if ids else []
    if rest := set(ids).difference(group[0].id for group in groups):
        groups += _groups(sql, packs.NEAR, packs.near(rest), only=None if whole else rest)
    return groups


def reindex_keywords(sql: Sql) -> None:
    sql.clear_keywords()
    for rows in in_batches(sql):
        sql.add_keywords(map(keyword_entry, rows))


def in_batches(sql: Sql, condition: str = "1 = 1") -> Iterator[list[Occurrence]]:
    """Every occurrence in the store, in order of id."""
    last = -1
    while rows := select(sql, f"({condition}) AND id > ? ORDER BY id LIMIT 500", last):
        yield rows
        last = rows[-1].id


def select(sql: Sql, condition: str, *values: object) -> list[Occurrence]:
    """All the occurrences in the stored rows that meet `condition`, in order of id."""
    return [*chain(*_groups(sql, condition, *values))]


def fields(sql: Sql, names: Sequence[str], condition: str, *values: object) -> list[Row]:
    """As `select`, but far quicker: only each id and these fields, which cannot include `text`."""
    names, found = ("id", *names), list[Row]()
    rest = "NULL" if names == ("id", "fact") else "packed"  # those need no decompressing
    statement = f"SELECT {', '.join(names)}, facts, {rest} FROM occurrences WHERE {condition}"
    for *head, facts, packed in sorted(sql.all(statement, *values)):
        if facts is None:
            found.append(tuple(head))
            continue
        own = packs.columns(head[0], facts, packed)
        columns = [own.get(name, repeat(value)) for name, value in zip(names, head, strict=True)]
        found += zip(*columns, strict=False)
    return found


def ids_where(sql: Sql, condition: str, *values: object) -> list[int]:
    rows = sorted(sql.all(f"SELECT id, more FROM occurrences WHERE {condition}", *values))
    return [id_ for first, more in rows for id_ in range(first, first + more + 1)]


def between(sql: Sql, first: int, last: int, limit: int = 2**31) -> list[Occurrence]:
    earliest = first >> packs.BITS << packs.BITS
    condition = "id BETWEEN ? AND ? AND id + more >= ? ORDER BY id LIMIT ?"
    rows = select(sql, condition, earliest, last, first, limit)
    return [row for row in rows if first <= row.id <= last][:limit]


def of_capture(sql: Sql, capture: int) -> list[Occurrence]:
    return between(sql, *id_range(capture))


def last_up_to_line(sql: Sql, capture: int, line: int) -> Occurrence | None:
    """The first fact of the last line that starts no later than `line`."""
    nearest = sql.one(
        """SELECT id, more FROM occurrences WHERE id BETWEEN ? AND ? AND line <= ?
        ORDER BY line DESC, id LIMIT 1""",
        *(*id_range(capture), line),
    )
    if nearest is None:
        return None
    # A long line may have begun in the pack before.
    first = max(nearest[0] - (1 << packs.BITS), id_range(capture)[0])
    rows = between(sql, first, sum(nearest))
    earlier = (row for row in rows if row.line is not None and row.line <= line)
    return max(earlier, key=lambda row: row.line or 0)


def first_from_page(sql: Sql, capture: int, page: int) -> Occurrence | None:
    order = "ORDER BY id LIMIT 1"
    rows = select(sql, f"id BETWEEN ? AND ? AND page >= ? {order}", *id_range(capture), page)
    return rows[0] if rows else None


def first_verbatim_after(sql: Sql, capture: int, offset: int) -> int | None:
    """Start offset of the first "code" or "line" fact that ends after `offset`."""
    condition = "type IN ('code', 'line') AND span_end > ? ORDER BY id LIMIT 1"
    found = fields(sql, _SPAN, f"id BETWEEN ? AND ? AND {condition}", *id_range(capture), offset)
    return next((start for _, start, end in found if end > offset), None)


def spans(sql: Sql, capture: int) -> list[tuple[int, int, int]]:
    """The start, end and id of each fact that quotes the capture word for word, in order."""
    found = fields(sql, _SPAN, "id BETWEEN ? AND ? AND origin != 'model'", *id_range(capture))
    return [(start, end, id_) for id_, start, end in found]


def page_ends(sql: Sql, capture: int) -> list[tuple[int, int]]:
    """The page and the end of each fact that has a page, in order."""
    condition = "id BETWEEN ? AND ? AND origin != 'model' AND page IS NOT NULL"
    found = fields(sql, ("page", "span_end"), condition, *id_range(capture))
    return [(page, end) for _, page, end in found]


def types_in(sql: Sql, capture: int) -> set[str]:
    statement = "SELECT DISTINCT type FROM occurrences WHERE id BETWEEN ? AND ?"
    return set(sql.column(statement, *id_range(capture)))


def headings(sql: Sql, captures: Iterable[int]) -> list[str]:
    statement = "SELECT DISTINCT heading FROM occurrences WHERE id BETWEEN ? AND ?"
    return [each for id_ in captures for each in sql.column(statement, *id_range(id_)) if each]


def of_fact(sql: Sql, namespace: int, fact: int) -> list[Occurrence]:
    return [row for row in of_facts(sql, [fact]) if row.namespace == namespace]


def by_id(sql: Sql, ids: Iterable[int]) -> list[Occurrence]:
    return sorted(chain(*_holding(sql, set(ids), whole=False)))


def ids_in(sql: Sql, namespace: int) -> list[int]:
    of_its_captures = f"""id IN (SELECT o.id FROM captures c JOIN occurrences o
        ON o.id >= c.id << {POSITION_BITS} AND o.id < (c.id + 1) << {POSITION_BITS}
        WHERE c.namespace = ?)"""
    return ids_where(sql, of_its_captures, namespace)


def facts_of(sql: Sql, ids: list[int]) -> dict[int, int]:
    facts: dict[int, int] = dict(sql.all("SELECT id, fact FROM occurrences WHERE id IN [?]", ids))
    if rest := set(ids).difference(facts):
        packed = fields(sql, ["fact"], packs.NEAR, packs.near(rest))
        facts |= {id_: fact for id_, fact in packed if id_ in rest}
    return facts


def of_facts(sql: Sql, facts: Iterable[int]) -> list[Occurrence]:
    wanted = set(facts)
    holders = f"id IN (SELECT id FROM ({packs.stating('o.id', '{fact} IN [?]')}) AS stated)"
    return [row for row in select(sql, holders, [*wanted], [*wanted]) if row.fact in wanted]


def open_in_order_of_time(sql: Sql, facts: Collection[int]) -> list[tuple[int, int]]:
    """The fact and the id of each open statement of these sentences, the oldest first."""
    return sql.all(
        f"""SELECT o.fact, o.id FROM occurrences o JOIN captures c ON c.id = o.id >> {POSITION_BITS}
        WHERE o.fact IN [?] AND o.valid_to IS NULL
        ORDER BY COALESCE(o.said_at, c.date, c.valid_from), o.id""",
        [*facts],
    )


def with_vectors(sql: Sql, namespace: int, ids: list[int]) -> list[tuple[Occurrence, bytes | None]]:
    rows = [row for row in by_id(sql, ids) if row.namespace == namespace]
    found = vectors.by_id(sql, [*{row.id - row.twin for row in rows}]) if rows else {}
    return [(row, found.get(row.id - row.twin)) for row in rows]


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


def last_said(sql: Sql, namespace: int, limit: int) -> list[Occurrence]:
    """The latest open sentences of persons' messages."""
    condition = """namespace = ? AND said_at IS NOT NULL AND valid_to IS NULL AND type = 'prose'
        AND COALESCE(role, 'user') = 'user' ORDER BY said_at DESC LIMIT ?"""
    return select(sql, condition, namespace, limit)


def sample_of_open(sql: Sql, namespace: int, size: int) -> list[int]:
    """One occurrence each of `size` open facts. Fact ids are hashes, so their order is random."""
    stated = packs.stating("o.id", "o.namespace = ? AND o.valid_to IS NULL")
    statement = f"SELECT fact, MAX(id) FROM ({stated}) AS s GROUP BY fact ORDER BY fact LIMIT ?"
    holders: dict[int, int] = dict(sql.all(statement, namespace, namespace, size))
    last = {fact: id_ for id_, fact in fields(sql, ["fact"], "id IN [?]", [*holders.values()])}
    return [last[fact] for fact in holders]


def neither_embedded_nor_queued(sql: Sql) -> list[Occurrence]:
    queued = {
        id_ for job in jobs.queued(sql, jobs.EMBED) for id_ in range(job.first_id, job.last_id + 1)
    }
    lacking: list[Occurrence] = []
    for rows in in_batches(sql):
        own = {row.id: row for row in rows if not row.twin and row.id not in queued}
        embedded = set(sql.column("SELECT id FROM vectors WHERE id IN [?]", [*own]))
        lacking += (row for row in own.values() if row.id not in embedded)
    return lacking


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


def mark_reread(sql: Sql, ids: list[int]) -> None:
    update(sql, {id_: {"closed_because": REREAD} for id_ in ids})


def to_embed(sql: Sql, first: int, last: int) -> list[Occurrence]:
    return [row for row in between(sql, first, last) if not row.twin]


def link_successors(sql: Sql, successors: Mapping[int, int]) -> None:
    """`successors` maps an occurrence's id to the fact that replaced it."""
    update(sql, {id_: {"replaced_by": fact} for id_, fact in successors.items()})


def all_exist(sql: Sql, ids: Collection[int]) -> bool:
    """Whether all of these ids still exist, which an erasure may have changed."""
    return len(packs.existing(sql, [*ids])) == len(ids)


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
        gone, groups = set(ids), _holding(sql, ids)
        store(sql, (row for row in chain(*groups) if row.id not in gone), groups)
        vectors.remove(sql, ids)
        changes.log(sql, "erase", ids)
        add_to_counter(sql, rows[0].namespace, "occurrences", -len(rows))


def reword(sql: Sql, rows: Sequence[Occurrence]) -> None:
    """Save the new headings and terms of `rows`, and drop their vectors, which held the old."""
    ids = [row.id for row in rows]
    sql.remove_keywords(map(keyword_entry, by_id(sql, ids)))
    update(sql, {row.id: {"heading": row.heading, "terms": row.terms} for row in rows})
    sql.add_keywords(map(keyword_entry, rows))
    vectors.remove(sql, ids)


def replace_twins(sql: Sql, removed: Sequence[Occurrence]) -> list[Occurrence]:
    """Regroup what shared a removed fact's vector. Returns those that need embedding."""
    gone = {row.id for row in removed if row.type in packs.TYPES and not row.twin}
    left = (row for id_ in {id_ >> POSITION_BITS for id_ in gone} for row in of_capture(sql, id_))
    moved = regrouped(left, gone)
    update(sql, {row.id: {"twin": row.twin} for row in moved})
    return sorted(row for row in moved if not row.twin)


def regrouped(rows: Iterable[Occurrence], gone: Collection[int]) -> list[Occurrence]:
    """Those of `rows` that shared the vector of a line that is gone, now sharing their first's."""
    firsts: dict[int, int] = {}
    orphans = (row for row in rows if row.id - row.twin in gone)
    return [
        row._replace(twin=row.id - firsts.setdefault(row.id - row.twin, row.id)) for row in orphans
    ]


def open_facts(sql: Sql, facts: Iterable[int]) -> set[int]:
    stated, wanted = packs.stating("o.id", "{fact} IN [?] AND o.valid_to IS NULL"), [*facts]
    return set(sql.column(f"SELECT DISTINCT fact FROM ({stated}) AS s", wanted, wanted))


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
    end = {"valid_to": at, "closed_at": now, "closed_because": because, "replaced_by": replaced_by}
    update(sql, {row.id: end for row in ending})
    moving = [row for row in ending if row.valid_to is None]
    sql.remove_keywords(map(keyword_entry, moving))
    sql.add_keywords(keyword_entry(row._replace(valid_to=at)) for row in moving)
    changes.log(sql, "put", [row.id for row in moving])


def keyword_entry(row: Occurrence) -> tuple[int, str]:
    prefix = partition(row.namespace, closed=row.valid_to is not None)
    return row.id, row.terms and prefix + row.terms.replace(" ", f" {prefix}")
