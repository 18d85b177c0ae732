"""Closing facts that are no longer true. A closed fact stays on record, with its valid period."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, occurrences
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.names import words


def settle_versions(
    sql: Sql, namespace: Namespace, new: Capture, now: int, last_untyped: int
) -> int:
    """Close the versions of a source that `new` supersedes. Returns how many facts closed.

    A capture is valid until the source's next whole capture. A fact in both stays open.
    Captures up to the id `last_untyped` were written in format 1.
    """
    if new.origin != "source":
        return 0
    next_version = captures.next_version_time(sql, namespace, new)
    earlier = captures.superseded_by(sql, namespace, new) if new.whole else []
    if next_version is not None:
        _end_capture(sql, new.id, next_version, now)
    untyped = [old for old in earlier if old <= last_untyped]
    if last_untyped and not new.whole:
        same = captures.of_source(sql, namespace, new.source, new.digest)
        untyped = [old.id for old in same if old.id <= last_untyped]
    were_open = {fact for old in untyped for fact in _end_untyped(sql, old, new, now)}
    for old in set(earlier) - set(untyped):
        were_open |= _end_capture(sql, old, new.valid_from, now)
    if not were_open:
        return 0
    closed = were_open - occurrences.open_facts(sql, were_open)
    if closed:
        _link_revisions(sql, earlier, new.id, closed)
    return len(closed) if new.valid_from <= now else 0


def end_captures(sql: Sql, ids: Iterable[int], now: int, because: str) -> None:
    """Close all that these captures say, unless they have already ended."""
    for capture in captures.by_id(sql, ids).values():
        if capture.valid_to is None:
            _end_capture(sql, capture.id, now, now, because)


def with_spoken_quotes(sql: Sql, rows: Sequence[Occurrence]) -> list[Occurrence]:
    """`rows` plus overlapping chat sentences and model-extracted facts, to close them together."""
    return sorted({*rows, *occurrences.overlapping(sql, [row for row in rows if row.speaker])})


def replace(
    sql: Sql, old: Sequence[Occurrence], new: Occurrence, at: int, now: int, because: str
) -> None:
    others = [row for row in old if row.fact != new.fact]
    close(sql, others, at=at, now=now, because=because, replaced_by=new.fact)


def settle_key(sql: Sql, note: Occurrence, since: int, now: int) -> None:
    """Close each note with this key when the next note with a different value takes effect."""
    if note.key is None:
        return
    rows = occurrences.with_key_since(sql, note.namespace, note.key, since)
    found = captures.by_id(sql, {row.capture for row in rows})
    rows.sort(key=lambda row: (found[row.capture].valid_from, row.id))
    standing: list[Occurrence] = []
    for row, following in pairwise(rows):
        standing.append(row)
        if following.fact != row.fact:
            replace(sql, standing, following, found[following.capture].valid_from, now, "replaced")
            standing = []


def close(
    sql: Sql,
    rows: Sequence[Occurrence],
    *,
    at: int,
    now: int,
    because: str,
    replaced_by: int | None = None,
) -> None:
    occurrences.close(sql, rows, at=at, now=now, because=because, replaced_by=replaced_by)
    # End a closed note's capture too, so that remembering the note again makes a new capture.
    for row in rows:
        if row.origin == "note" and row.span_start == 0:
            captures.end(sql, row.capture, at)


def _link_revisions(sql: Sql, earlier: list[int], new: int, closed: set[int]) -> None:
    """Link each closed fact to a new one that differs from it only in a number or negation."""
    old = [row for capture in earlier for row in occurrences.of_capture(sql, capture)]
    known = {row.fact for row in old}
    successors: dict[int | None, list[int]] = {}
    for row in occurrences.of_capture(sql, new):
        if row.claim is not None and row.fact not in known:
            successors.setdefault(row.claim, []).append(row.fact)
    revised = (row for row in old if row.fact in closed and len(successors.get(row.claim, ())) == 1)
    occurrences.link_successors(sql, {row.id: successors[row.claim][0] for row in revised})


def _end_capture(sql: Sql, capture: int, at: int, now: int, because: str = "revised") -> set[int]:
    rows = occurrences.of_capture(sql, capture)
    occurrences.close(sql, rows, at=at, now=now, because=because)
    captures.end(sql, capture, at)
    return {row.fact for row in rows if row.valid_to is None}


def _end_untyped(sql: Sql, capture: int, new: Capture, now: int) -> set[int]:
    """Close a format 1 capture's facts, comparing by words since format 1 split text differently.

    A fact whose words `new` holds within another fact stays open, but is marked as reread.
    """
    raw = captures.text(sql, new.id, raw=True)
    is_same = (
        captures.text(sql, capture, raw=True) == raw
        or captures.by_id(sql, [capture])[capture].digest == new.digest
    )
    said = f" {' '.join(words(captures.text(sql, new.id)))} "
    restated = {row.fact for row in occurrences.of_capture(sql, new.id)}
    ending, staying = list[Occurrence](), list[Occurrence]()
    for row in occurrences.of_capture(sql, capture):
        is_said = is_same or f" {' '.join(words(row.quote or row.text))} " in said
        (
            staying if is_said and row.fact not in restated and row.valid_to is None else ending
        ).append(row)
    occurrences.close(sql, ending, at=new.valid_from, now=now, because="revised")
    occurrences.mark_reread(sql, [row.id for row in staying if row.origin == "source"])
    if not staying:
        captures.end(sql, capture, new.valid_from)
    return {row.fact for row in ending if row.valid_to is None}
