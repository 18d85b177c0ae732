"""Captures. A capture is the text of a source as read at one time."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from semmem.records import Origin
from semmem.store.db.protocol import Sql
from semmem.store.ids import FIRST_DISTILLED, Namespace, occurrence_id
from semmem.store.occurrence import Occurrence
from semmem.store.tables import catalog, jobs, links, metadata_values, results, text_pieces
from semmem.store.tables.settings import next_id
from semmem.store.tables.validity import CLOSING_LATER
from semmem.text.names import subject_of

# The source under which `AgentMemory.purge` stores the old rounds that it takes out of a prompt.
LOG_SOURCE = "research log"


class Capture(NamedTuple):
    id: int
    source: str
    label_number: int
    digest: int
    origin: Origin
    whole: bool
    title: str | None
    subject: str | None
    date: int | None
    metadata: str
    recorded_at: int
    valid_from: int
    valid_to: int | None
    # How many parent folders the label shows, to distinguish files with the same name.
    folders: int
    # For a note, the number in its name.
    note_number: int | None

    @property
    def label(self) -> str:
        return f"S{self.label_number}"

    @property
    def note(self) -> str | None:
        return None if self.note_number is None else f"N{self.note_number}"

    @property
    def shown_date(self) -> int | None:
        """Its date. A note that was given none is of the time when it was stored."""
        return self.valid_from if self.note_number else self.date

    def told_at(self, row: Occurrence) -> int | None:
        """The time of one of its facts, if that is a note or from a dated conversation."""
        if row.said_at is not None:
            return row.said_at
        return self.shown_date if self.note_number or row.speaker else None

    @property
    def handle(self) -> str:
        return f"capture:{self.id}"

    @property
    def is_log(self) -> bool:
        return self.source == LOG_SOURCE and self.origin == "note"


class NewCapture(NamedTuple):
    source: str
    # Hash of the content and its details, used to avoid storing the same capture twice.
    digest: int
    origin: Origin
    whole: bool
    title: str | None
    date: int | None
    metadata: Mapping[str, Any]
    # The caller's date, from which its facts are valid. `None` means now.
    since: int | None
    raw: str
    clean: str


_SELECT = """SELECT c.id, s.name, s.label, c.digest, c.origin, c.whole, c.title, c.subject, c.date,
    c.metadata, c.recorded_at, c.valid_from, c.valid_to, s.folders, c.note
    FROM captures c JOIN sources s ON s.id = c.source"""


def add(sql: Sql, namespace: Namespace, new: NewCapture, now: int) -> Capture:
    capture = next_id(sql, "captures")
    sql.insert(
        "captures",
        id=capture,
        namespace=namespace.id,
        source=catalog.ensure_source(sql, namespace, new.source),
        digest=new.digest,
        origin=new.origin,
        whole=int(new.whole),
        title=new.title,
        subject=subject_of(new.title),
        date=new.date,
        metadata=json.dumps(new.metadata, ensure_ascii=False),
        recorded_at=now,
        valid_from=now if new.since is None else new.since,
    )
    text_pieces.save(sql, capture, new.clean, new.raw)
    if new.metadata:
        metadata_values.add(sql, namespace.id, capture, new.metadata)
    return by_id(sql, [capture])[capture]


def by_id(sql: Sql, ids: Iterable[int]) -> dict[int, Capture]:
    return {row[0]: Capture._make(row) for row in sql.all(f"{_SELECT} WHERE c.id IN [?]", [*ids])}


def of_source(
    sql: Sql, namespace: Namespace, source: str, digest: int | None = None
) -> list[Capture]:
    """A source's captures, ordered by `valid_from`, oldest first."""
    same, values = ("", []) if digest is None else ("AND c.digest = ?", [digest])
    statement = f"{_SELECT} WHERE c.source = ? {same} ORDER BY c.valid_from, c.id"
    return [Capture._make(row) for row in sql.all(statement, namespace.source_id(source), *values)]


def in_namespace(sql: Sql, namespace: Namespace, capture: int) -> Capture | None:
    row = sql.one(f"{_SELECT} WHERE c.id = ? AND c.namespace = ?", capture, namespace.id)
    return Capture._make(row) if row else None


def with_texts(sql: Sql, namespace: Namespace) -> Iterator[tuple[Capture, str, str | None]]:
    """Each capture of a namespace, with its clean text, and its raw text if that differs."""
    for id_, capture in sorted(by_id(sql, ids_in(sql, namespace)).items()):
        yield capture, *texts(sql, id_)


def not_yet_in_force(sql: Sql, namespace: Namespace, now: int) -> list[int]:
    """Ids of captures dated after `now` whose previous version is still valid."""
    statement = f"SELECT DISTINCT valid_to FROM occurrences WHERE {CLOSING_LATER}"
    if not (dates := sql.column(statement, namespace.id, now)):
        return []
    statement = "SELECT id FROM captures WHERE namespace = ? AND valid_from IN [?]"
    return sql.column(statement, namespace.id, dates)


def next_version_time(sql: Sql, namespace: Namespace, capture: Capture) -> int | None:
    """When the next whole capture of the same source takes effect, if there is one."""
    statement = "SELECT MIN(valid_from) FROM captures WHERE source = ? AND whole = 1"
    source = namespace.source_id(capture.source)
    time: int | None = sql.value(f"{statement} AND valid_from > ?", source, capture.valid_from)
    return time


def superseded_by(sql: Sql, namespace: Namespace, new: Capture) -> list[int]:
    """The source's other captures that are valid when `new` takes effect."""
    return sql.column(
        """SELECT id FROM captures WHERE source = ? AND origin = 'source' AND id != ?
        AND valid_from <= ? AND (valid_to IS NULL OR valid_to > ?)""",
        *(namespace.source_id(new.source), new.id, new.valid_from, new.valid_from),
    )


def open_and_whole(sql: Sql, namespace: Namespace, prefix: str) -> list[tuple[int, str]]:
    """The current whole captures of the sources that start with `prefix`, as (id, source)."""
    return sql.all(
        """SELECT c.id, s.name FROM sources s JOIN captures c ON c.source = s.id
        WHERE s.namespace = ? AND substr(s.name, 1, CAST(? AS INTEGER)) = ?
        AND c.whole = 1 AND c.origin = 'source' AND c.valid_to IS NULL""",
        *(namespace.id, len(prefix), prefix),
    )


def set_note(sql: Sql, capture: int, number: int) -> None:
    sql.run("UPDATE captures SET note = ? WHERE id = ?", number, capture)


def end(sql: Sql, capture: int, at: int) -> None:
    """End its validity at `at`, unless that already ends sooner."""
    later = "(valid_to IS NULL OR valid_to > ?)"
    sql.run(f"UPDATE captures SET valid_to = ? WHERE id = ? AND {later}", at, capture, at)


def mark_distilled(sql: Sql, ids: list[int], done: bool = True) -> bool:
    """Record whether extraction by a model has been queued. Returns whether that is a change."""
    statement = "UPDATE captures SET distilled = ? WHERE id IN [?] AND distilled != ?"
    return sql.run(statement, int(done), ids, int(done)) > 0


def mark_ingested(sql: Sql, capture: int) -> None:
    sql.run("UPDATE captures SET ingested = 1 WHERE id = ? AND ingested = 0", capture)


def reserve_distilled_ids(sql: Sql, capture: int, count: int) -> int:
    """The first of `count` unused ids for a model's facts. An erased fact's id is never reused."""
    statement = "UPDATE captures SET distilled_ids = distilled_ids + ? WHERE id = ?"
    used = sql.value(f"{statement} RETURNING distilled_ids", count, capture)
    return occurrence_id(capture, FIRST_DISTILLED + used - count)


def documents_in(sql: Sql, namespace: Namespace) -> list[int]:
    """The current capture of each source that was ingested whole, the newest first."""
    condition = "namespace = ? AND ingested = 1 AND whole = 1 AND origin = 'source'"
    statement = f"SELECT id FROM captures WHERE {condition} AND valid_to IS NULL ORDER BY id DESC"
    return sql.column(statement, namespace.id)


def are_more_than(sql: Sql, namespace: Namespace, count: int) -> bool:
    statement = "SELECT 1 FROM captures WHERE namespace = ? LIMIT 1 OFFSET ?"
    return sql.one(statement, namespace.id, count) is not None


def ids_in(sql: Sql, namespace: Namespace) -> list[int]:
    return sorted(sql.column("SELECT id FROM captures WHERE namespace = ?", namespace.id))


def rewrite(sql: Sql, capture: int, clean: str, raw: str | None) -> None:
    """Replace a capture's texts, and clear its content hash, which no longer matches them."""
    text_pieces.save(sql, capture, clean, raw)
    sql.run("UPDATE captures SET digest = 0 WHERE id = ?", capture)


def extend(sql: Sql, capture: int, new: NewCapture, now: int) -> None:
    """Give a capture a text that starts with its own, so that every offset still holds."""
    text_pieces.save(sql, capture, new.clean, new.raw)
    sql.run(
        "UPDATE captures SET digest = ?, recorded_at = ? WHERE id = ?", new.digest, now, capture
    )


def set_title(sql: Sql, capture: int, title: str | None) -> None:
    statement = "UPDATE captures SET title = ?, subject = ? WHERE id = ?"
    sql.run(statement, title, subject_of(title), capture)


def rename_source(sql: Sql, namespace: Namespace, old: str, new: str) -> None:
    catalog.rename_source(sql, namespace, old, new)
    ids = namespace.source_id(new), namespace.source_id(old)
    sql.run("UPDATE captures SET source = ? WHERE source = ?", *ids)


def set_metadata(sql: Sql, namespace: Namespace, capture: int, metadata: Mapping[str, Any]) -> None:
    encoded = json.dumps(metadata, ensure_ascii=False)
    sql.run("UPDATE captures SET metadata = ? WHERE id = ?", encoded, capture)
    metadata_values.remove(sql, [capture])
    metadata_values.add(sql, namespace.id, capture, metadata)


def about(
    sql: Sql, namespace: Namespace, subjects: list[str], limit: int, *, closed_too: bool
) -> list[tuple[int, str]]:
    """Captures whose title's subject is one of `subjects`, newest first."""
    return sql.all(
        """SELECT id, subject FROM captures WHERE namespace = ? AND subject IN [?]
        AND (valid_to IS NULL OR 1 = ?) ORDER BY id + 0 DESC LIMIT ?""",
        namespace.id,
        subjects,
        int(closed_too),
        limit,
    )


def dated(sql: Sql, namespace: Namespace, start: int, end: int) -> list[int]:
    """Ids of captures dated in [start, end). An undated one counts by when it was stored."""
    statement = """SELECT id FROM captures WHERE namespace = ?
        AND COALESCE(date, valid_from) >= ? AND COALESCE(date, valid_from) < ?"""
    return sorted(sql.column(statement, namespace.id, start, end))


def text(sql: Sql, capture: int, *, raw: bool = False) -> str:
    return text_pieces.whole(sql, capture, raw=raw)


def length(sql: Sql, ids: list[int]) -> int:
    """How many characters the raw texts of these captures have."""
    return int(sql.value("SELECT SUM(size) FROM texts WHERE capture IN [?]", ids))


def texts(sql: Sql, capture: int) -> tuple[str, str | None]:
    """Its clean text, and its raw text if that differs."""
    differs = sql.one("SELECT 1 FROM texts WHERE capture = ? AND raw IS NOT NULL LIMIT 1", capture)
    return text(sql, capture), text(sql, capture, raw=True) if differs else None


def excerpt(sql: Sql, capture: int, start: int, end: int) -> str:
    return text_pieces.Excerpts(sql).of(capture, start, end)


def remove(sql: Sql, namespace: Namespace, ids: list[int]) -> None:
    """Remove captures that have no occurrences left, and the sources that then have none."""
    sources = sql.column("DELETE FROM captures WHERE id IN [?] RETURNING source", ids)
    metadata_values.remove(sql, ids)
    text_pieces.remove(sql, ids)
    links.remove_into(sql, ids)
    jobs.remove_for(sql, namespace.id, ids)
    results.remove_captures(sql, namespace, ids)
    catalog.remove_without_captures(sql, sources)
