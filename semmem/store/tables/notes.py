"""Notes by their short names, such as N12. Each time that a note is given, it has a capture."""

from semmem.store.db.protocol import Sql
from semmem.store.ids import POSITION_BITS, occurrence_id
from semmem.store.tables import captures, occurrences
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.store.tables.settings import add_to_counter


def give_name(sql: Sql, note: Occurrence) -> None:
    """Give a note's capture the name that the same note had before, or else the next one."""
    known = sql.one(
        f"""SELECT c.note FROM occurrences o JOIN captures c ON c.id = o.id >> {POSITION_BITS}
        WHERE o.fact = ? AND c.note IS NOT NULL LIMIT 1""",
        note.fact,
    )
    number = known[0] if known else add_to_counter(sql, note.namespace, "notes")
    captures.set_note(sql, note.capture, number)


def numbered(sql: Sql, namespace: int, number: int) -> list[Occurrence]:
    """Each time that the note with this number was given."""
    ids = sql.column("SELECT id FROM captures WHERE namespace = ? AND note = ?", namespace, number)
    return occurrences.by_id(sql, (occurrence_id(each, 0) for each in ids))


def is_last_word(sql: Sql, namespace: int, note: Capture) -> bool:
    """Whether nothing was stored, and no message sent, after it."""
    stored = "SELECT 1 FROM captures WHERE id > ? AND namespace + 0 = ? LIMIT 1"
    sent = "SELECT 1 FROM messages WHERE namespace = ? AND time >= ? LIMIT 1"
    return not (sql.one(stored, note.id, namespace) or sql.one(sent, namespace, note.valid_from))


def open_by_fact(sql: Sql, namespace: int) -> dict[int, int]:
    """For each open note's fact, the id under which it was last given."""
    rows = sql.all(
        f"""SELECT o.fact, MAX(o.id) FROM captures c JOIN occurrences o
        ON o.id = c.id << {POSITION_BITS}
        WHERE c.namespace = ? AND c.note IS NOT NULL AND o.valid_to IS NULL GROUP BY o.fact""",
        namespace,
    )
    return dict(rows)
