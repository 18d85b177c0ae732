"""Packs: a run of lines, rows or records that is stored as one row of `occurrences`.

That row has the first fact's id and all that the facts share, so SQL can test it. What differs
between them is compressed into one value, and their words are read from the capture's text.
`packed_facts` leads from a fact's id to the packs that hold it.
"""

import json
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import accumulate, pairwise, repeat
from operator import attrgetter

from semmem.store.db.protocol import Row, Sql
from semmem.store.occurrence import Occurrence
from semmem.store.tables import text_pieces

# The ids in a pack differ only in these last bits, so an index finds the pack of any id.
BITS = 6
NEAR = f"more > 0 AND id >> {BITS} IN [?]"
_FEWEST = 4
_TYPES = ("line", "row", "record")
# The fields that are compressed. All others, but for `id` and `text`, are those of the stored row.
_OWN = (
    *("fact", "span_start", "span_end", "block", "block_size"),
    *("line", "layout", "twin", "claim", "terms"),
)
_shared = attrgetter(*(name for name in Occurrence._fields if name not in (*_OWN, "id", "text")))


def holds(id_: str) -> str:
    """SQL for whether the row `o` of `occurrences` holds the id in this column."""
    return f"o.id = (SELECT MAX(id) FROM occurrences WHERE id <= {id_}) AND {id_} <= o.id + o.more"


def existing(sql: Sql, ids: list[int]) -> set[int]:
    """Those of `ids` that some stored row holds."""
    held = set(sql.column("SELECT id FROM occurrences WHERE id IN [?]", ids))
    if near := [*{id_ >> BITS for id_ in ids if id_ not in held}]:
        for first, more in sql.all(f"SELECT id, more FROM occurrences WHERE {NEAR}", near):
            held.update(range(first, first + more + 1))
    return held.intersection(ids)


def grouped(rows: Iterable[Occurrence]) -> Iterator[Sequence[Occurrence]]:
    """The facts for each stored row."""
    for run in _runs(sorted(rows)):
        if len(run) >= _FEWEST:
            yield run
        else:
            yield from ([row] for row in run)


def stored(group: Sequence[Occurrence]) -> Row:
    """The values of an `Occurrence`, and then those of `more` and `packed`."""
    first, last = group[0], group[-1]
    if len(group) == 1:
        return *first, 0, None
    columns = dict(zip(first._fields, zip(*group, strict=True), strict=True))
    own = {name: columns[name] for name in _OWN}
    for name in _rising(first):
        own[name] = tuple(after - before for before, after in pairwise((0, *own[name])))
    packed = text_pieces.compressed(json.dumps(own, ensure_ascii=False, separators=(",", ":")))
    head = first._replace(text="", terms="", span_end=last.span_end)
    return *head, len(group) - 1, packed


def unpacked(
    head: Occurrence, packed: bytes, excerpts: text_pieces.Excerpts | None
) -> list[Occurrence]:
    """A pack's facts. Without `excerpts`, their texts are left empty."""
    own = json.loads(text_pieces.decompressed(packed))
    for name in _rising(head):
        own[name] = [*accumulate(own[name])]
    own["id"] = range(head.id, head.id + len(own["fact"]))
    if excerpts:
        base = head.span_start
        text = excerpts.of(head.capture, base, head.span_end)
        spans = zip(own["span_start"], own["span_end"], strict=True)
        own["text"] = [text[start - base : end - base] for start, end in spans]
    columns = (own.get(name) or repeat(value) for name, value in head._asdict().items())
    return [*map(Occurrence._make, zip(*columns, strict=False))]


def entries(groups: Iterable[Sequence[Occurrence]]) -> set[tuple[int, int]]:
    """The rows of `packed_facts` for these groups. The first fact is the stored row's own."""
    return {(row.fact, group[0].id) for group in groups for row in group[1:]}


def index(sql: Sql, added: Set[tuple[int, int]], removed: Set[tuple[int, int]]) -> None:
    sql.many("DELETE FROM packed_facts WHERE fact = ? AND holder = ?", sorted(removed - added))
    sql.many("INSERT INTO packed_facts (fact, holder) VALUES (?, ?)", sorted(added - removed))


def stating(columns: str, condition: str) -> str:
    """SQL that selects `fact` and `columns` for each fact of each stored row `o`.

    `condition` stands twice, so give its values twice. In it, `{fact}` is the fact's id.
    """
    return f"""SELECT o.fact, {columns} FROM occurrences o WHERE {condition.format(fact="o.fact")}
        UNION ALL SELECT p.fact, {columns} FROM packed_facts p JOIN occurrences o ON o.id = p.holder
        WHERE {condition.format(fact="p.fact")}"""


def _rising(first: Occurrence) -> list[str]:
    """The fields that are kept as differences, which compress far better."""
    return ["span_start", "span_end", "block", *([] if first.line is None else ["line"])]


def _runs(rows: Iterable[Occurrence]) -> Iterator[list[Occurrence]]:
    run: list[Occurrence] = []
    for row in rows:
        if run and not _continues(run[-1], row):
            yield run
            run = []
        run.append(row)
    yield run


def _continues(last: Occurrence, row: Occurrence) -> bool:
    return (
        row.type in _TYPES
        and row.origin == "source"
        and row.id == last.id + 1
        and row.id >> BITS == last.id >> BITS
        and row.span_start >= last.span_end
        and (row.line is None) == (last.line is None)
        and _shared(row) == _shared(last)
    )
