"""Closing facts that are no longer true. A closed fact stays on record, with its valid period."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, occurrences, validity
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence


def settle_versions(sql: Sql, namespace: Namespace, new: Capture, now: int) -> int:
    """Close the versions of a source that `new` supersedes. Returns how many facts closed.

    A capture is valid until the source's next whole capture. A fact in both stays open.
    """
    if new.origin != "source":
        return 0
    next_version = captures.next_version_time(sql, namespace, new)
    earlier = captures.superseded_by(sql, namespace, new) if new.whole else []
    if next_version is not None:
        _end_capture(sql, new.id, next_version, now)
    same = [] if new.whole else captures.of_source(sql, namespace, new.source, new.digest)
    were_open: set[int] = set()
    for old in (*earlier, *(each.id for each in same if each.id != new.id)):
        if not _keep_as_reread(sql, old, new, now) and new.whole:
            were_open |= _end_capture(sql, old, new.valid_from, now)
    if not were_open:
        return 0
    closed = were_open - validity.open_facts(sql, were_open)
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
    """Close `old` as of `at`. What was said after that, but before now, ends when it was said."""
    found = captures.by_id(sql, {row.capture for row in old})
    for row in old:
        if row.fact != new.fact:
            end = max(at, min(row.said_at or found[row.capture].valid_from, now))
            close(sql, [row], at=end, now=now, because=because, replaced_by=new.fact)


def settle_key(sql: Sql, note: Occurrence, since: int, now: int) -> None:
    """Close each note with this key when the next note with a different value takes effect."""
    if note.key is None:
        return
    rows = validity.with_key_since(sql, note.namespace, note.key, since)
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


def _keep_as_reread(sql: Sql, old: int, new: Capture, now: int) -> bool:
    """If `new` is the same text cut into other facts, the old ones stay true, but leave searches.

    Returns whether that was so.
    """
    if captures.text(sql, old, raw=True) != captures.text(sql, new.id, raw=True):
        return False
    rows, new_rows = occurrences.of_capture(sql, old), occurrences.of_capture(sql, new.id)
    readings, restated = {row.reading for row in new_rows}, {row.fact for row in new_rows}
    own = [row for row in rows if row.origin == "source" and row.valid_to is None]
    if all(row.reading in readings or row.fact in restated for row in own):
        return False
    again = [row for row in rows if row.fact in restated]
    occurrences.close(sql, again, at=new.valid_from, now=now, because="revised")
    occurrences.mark_reread(sql, [row.id for row in own if row.fact not in restated])
    return True
