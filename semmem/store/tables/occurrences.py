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


def with_vectors(sql: Sql, namespace: int, ids: list[int]) -> list[tuple[Occurrence, bytes | None]]:
    rows = [row for row in by_id(sql, ids) if row.namespace == namespace]
    found = vectors.by_id(sql, [*{row.id - row.twin for row in rows}]) if rows else {}
    return [(row, found.get(row.id - row.twin)) for row in rows]


def with_key(sql: Sql, namespace: int, key: str) -> list[Occurrence]:
    return select(sql, "namespace = ? AND key = ?", namespace, key)


def replaced_by(sql: Sql, facts: Iterable[int]) -> list[Occurrence]:
    return select(sql, "replaced_by IN [?] AND replaced_by IS NOT NULL", [*facts])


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
