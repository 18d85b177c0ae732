"""The part of format 3 that names notes, and gives a message's facts its own time."""

from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace, id_range
from semmem.store.tables import captures, catalog, notes, occurrences

_CHANGES = (
    # The number in a note's name. Captures that state the same note share it.
    "ALTER TABLE captures ADD COLUMN note BIGINT",
    "CREATE INDEX captures_by_note ON captures (namespace, note) WHERE note IS NOT NULL",
    # The time of the message that it is from, if that has one.
    "ALTER TABLE occurrences ADD COLUMN said_at BIGINT",
    """CREATE INDEX occurrences_by_time ON occurrences (namespace, said_at)
    WHERE said_at IS NOT NULL""",
)


def change_tables(sql: Sql) -> None:
    for statement in _CHANGES:
        sql.run(statement)


def fill_rows(sql: Sql) -> None:
    for _, name in catalog.namespaces(sql):
        _name_notes(sql, Namespace(name))
    for capture in sql.column("SELECT DISTINCT capture FROM links WHERE kind = 'message'"):
        _time_messages(sql, capture)


def _name_notes(sql: Sql, namespace: Namespace) -> None:
    ids = sql.column(
        "SELECT id FROM captures WHERE namespace = ? AND origin = 'note'", namespace.id
    )
    for _, capture in sorted(captures.by_id(sql, ids).items()):
        if not capture.is_log:
            for row in occurrences.between(sql, *id_range(capture.id), limit=1):
                notes.give_name(sql, row)


def _time_messages(sql: Sql, capture: int) -> None:
    """A fact of format 1 is linked to every message with its words, also to later ones."""
    linked = sql.all(
        """SELECT l.first_id, l.last_id, m.time, c.date FROM links l
        JOIN messages m ON m.thread = l.owner AND m.number = l.part
        JOIN captures c ON c.id = l.capture
        WHERE l.kind = 'message' AND l.capture = ? ORDER BY m.time""",
        capture,
    )
    times: dict[int, int] = {}
    for first, last, time, ended in linked:
        for id_ in range(first, last + 1):
            if id_ not in times or time <= ended:
                times[id_] = time
    rows = occurrences.of_capture(sql, capture)
    said = [row for row in rows if row.id in times]
    for gist in (row for row in rows if row.origin == "model"):
        if quoted := next(filter(gist.overlaps, said), None):
            times[gist.id] = times[quoted.id]
    occurrences.update(sql, {id_: {"said_at": time} for id_, time in times.items()})
