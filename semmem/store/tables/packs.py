"""Packs: a run of lines, rows or records that is stored as one row of `occurrences`.

That row has the first fact's id and all that the facts share, so SQL can test it. What differs
between them is compressed into one value, but for their facts' ids, which are often needed alone.
Their words are read from the capture's text.
`packed_facts` leads from a fact's id to the packs that hold it.
"""

import json
import struct
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from itertools import accumulate, groupby, repeat
from operator import itemgetter, sub
from typing import Any

from semmem.store.db.protocol import Row, Sql
from semmem.store.occurrence import Occurrence
from semmem.store.tables import text_pieces

# The ids in a pack differ only in these last bits, so an index finds the pack of any id.
BITS = 6
NEAR = f"more > 0 AND id >> {BITS} IN [?]"
_FEWEST = 4
TYPES = ("line", "row", "record")
# The fields that are compressed. But for `id`, `fact` and `text`, all others are the stored row's.
_OWN = (
    *("span_start", "span_end", "block", "block_size"),
    *("line", "layout", "twin", "claim", "terms"),
)
_shared = itemgetter(
    *(at for at, name in enumerate(Occurrence._fields) if name not in (*_OWN, "id", "fact", "text"))
)


def holds(id_: str) -> str:
    """SQL for whether the row `o` of `occurrences` holds the id in this column."""
    return f"o.id = (SELECT MAX(id) FROM occurrences WHERE id <= {id_}) AND {id_} <= o.id + o.more"


def near(ids: Iterable[int]) -> list[int]:
    """The value for the condition `NEAR`, which then finds the packs that may hold these ids."""
    return [*{id_ >> BITS for id_ in ids}]


def existing(sql: Sql, ids: list[int]) -> set[int]:
    """Those of `ids` that some stored row holds."""
    held = set(sql.column("SELECT id FROM occurrences WHERE id IN [?]", ids))
    if rest := set(ids) - held:
        for first, more in sql.all(f"SELECT id, more FROM occurrences WHERE {NEAR}", near(rest)):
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
    """The values of an `Occurrence`, and then those of `more`, `facts` and `packed`."""
    first, last = group[0], group[-1]
    if len(group) == 1:
        return *first, 0, None, None
    fields = dict(zip(first._fields, zip(*group, strict=True), strict=True))
    own = {name: fields[name] for name in _OWN}
    for name in _rising(own):
        own[name] = tuple(map(sub, own[name], (0, *own[name])))
    packed = text_pieces.compressed(json.dumps(own, ensure_ascii=False, separators=(",", ":")))
    head = first._replace(text="", terms="", span_end=last.span_end)
    return *head, len(group) - 1, struct.pack(f"<{len(group)}q", *fields["fact"]), packed


def columns(first_id: int, facts: bytes, packed: bytes | None) -> dict[str, Sequence[Any]]:
    """What a pack's facts do not share, but for their texts: a list for each field."""
    size = len(facts) // 8
    ids: dict[str, Sequence[Any]] = {
        "id": range(first_id, first_id + size),
        "fact": struct.unpack(f"<{size}q", facts),
    }
    if packed is None:
        return ids
    own = json.loads(text_pieces.decompressed(packed))
    return {**ids, **own, **{name: [*accumulate(own[name])] for name in _rising(own)}}


def unpacked(
    head: Occurrence,
    own: dict[str, Sequence[Any]],
    excerpts: text_pieces.Excerpts,
    only: Container[int] | None,
) -> list[Occurrence]:
    """A pack's facts from its `columns`, or those of them whose ids are in `only`."""
    if only is not None:
        places = [at for at, id_ in enumerate(own["id"]) if id_ in only]
        own = {name: [values[at] for at in places] for name, values in own.items()}
    spans = zip(own["span_start"], own["span_end"], strict=True)
    base, text = head.span_start, excerpts.of(head.capture, head.span_start, head.span_end)
    own["text"] = [text[start - base : end - base] for start, end in spans]
    fields = [own.get(name, repeat(value)) for name, value in head._asdict().items()]
    return [*map(Occurrence._make, zip(*fields, strict=False))]


def entries(groups: Iterable[Sequence[Occurrence]]) -> set[tuple[int, int]]:
    """The rows of `packed_facts` for these groups. The first fact is the stored row's own."""
    return {(row.fact, group[0].id) for group in groups for row in group[1:]}


def index(sql: Sql, added: Set[tuple[int, int]], removed: Set[tuple[int, int]]) -> None:
    sql.many("DELETE FROM packed_facts WHERE fact = ? AND holder = ?", sorted(removed - added))
    new = sorted(added - removed, key=itemgetter(0))
    sql.many("INSERT INTO packed_facts (fact, holder) VALUES (?, ?)", new)


def stating(columns: str, condition: str) -> str:
    """SQL that selects `fact` and `columns` for each fact of each stored row `o`.

    `condition` stands twice, so give its values twice. In it, `{fact}` is the fact's id.
    """
    return f"""SELECT o.fact, {columns} FROM occurrences o WHERE {condition.format(fact="o.fact")}
        UNION ALL SELECT p.fact, {columns} FROM packed_facts p JOIN occurrences o ON o.id = p.holder
        WHERE {condition.format(fact="p.fact")}"""


def _rising(own: Mapping[str, Sequence[Any]]) -> list[str]:
    """The fields that are kept as differences, which compress far better."""
    return [name for name in ("span_start", "span_end", "block", "line") if None not in own[name]]


def _runs(rows: Iterable[Occurrence]) -> Iterator[list[Occurrence]]:
    for _, alike in groupby(rows, _shared):
        run: list[Occurrence] = []
        for row in alike:
            if run and not _continues(run[-1], row):
                yield run
                run = []
            run.append(row)
        yield run


def _continues(last: Occurrence, row: Occurrence) -> bool:
    return (
        row.type in TYPES
        and row.origin == "source"
        and row.id == last.id + 1
        and row.id >> BITS == last.id >> BITS
        and row.span_start >= last.span_end
        and (row.line is None) == (last.line is None)
    )
