"""The migration to format 2, which adds provenance links, speaker roles, fact types and sync."""

from semmem.store.db.protocol import Sql
from semmem.store.ids import id_range
from semmem.store.tables import catalog, settings

_CHANGES = (
    # Ties a message, a run, a run's step or a cached reply to occurrences in one capture.
    """CREATE TABLE links (
        namespace BIGINT NOT NULL,
        kind TEXT NOT NULL,
        owner BIGINT NOT NULL,
        part BIGINT NOT NULL,
        capture BIGINT NOT NULL,
        first_id BIGINT NOT NULL,
        last_id BIGINT NOT NULL,
        PRIMARY KEY (namespace, kind, owner, part, first_id)
    )""",
    "CREATE INDEX links_by_capture ON links (capture)",
    # `linked` is 0 for rows written in format 1, which recorded no links.
    "ALTER TABLE runs ADD COLUMN linked INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE replies ADD COLUMN linked INTEGER NOT NULL DEFAULT 0",
    # Checksums of digests and erased text, to recognize semmem's own output and not store it.
    """CREATE TABLE checksums (
        namespace BIGINT NOT NULL,
        checksum BIGINT NOT NULL,
        PRIMARY KEY (namespace, checksum)
    )""",
    # The speaker's role: "user", "assistant" or "tool". NULL if there is no speaker.
    "ALTER TABLE occurrences ADD COLUMN role TEXT",
    # The fact's `FactType`, its first line number, and how its text divides into cells or lines.
    "ALTER TABLE occurrences ADD COLUMN type TEXT NOT NULL DEFAULT 'prose'",
    "ALTER TABLE occurrences ADD COLUMN line INTEGER",
    "ALTER TABLE occurrences ADD COLUMN layout TEXT",
    # A line that shares another's vector uses that of id - twin. 0 if it has its own vector.
    "ALTER TABLE occurrences ADD COLUMN twin INTEGER NOT NULL DEFAULT 0",
    # For a file: a hash of its name without folders, and how many folders its label shows.
    "ALTER TABLE sources ADD COLUMN file BIGINT",
    "ALTER TABLE sources ADD COLUMN folders INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX sources_by_file ON sources (file) WHERE file IS NOT NULL",
    "CREATE INDEX captures_by_date ON captures (namespace, (COALESCE(date, valid_from)))",
    # Facts that were closed from a date that was still to come.
    "CREATE INDEX closing_later ON occurrences (namespace, valid_to) WHERE valid_to > closed_at",
    # The captures that `sync` read from each file, and hashes of its `stat` and its text.
    """CREATE TABLE synced_files (
        folder BIGINT NOT NULL,
        file BIGINT NOT NULL,
        capture BIGINT NOT NULL,
        namespace BIGINT NOT NULL,
        stamp BIGINT NOT NULL,
        digest BIGINT NOT NULL,
        PRIMARY KEY (folder, file, capture)
    )""",
    "CREATE INDEX synced_files_by_capture ON synced_files (capture)",
    # What a model was last shown in place of each tool result.
    """CREATE TABLE digests (
        namespace BIGINT NOT NULL,
        number BIGINT NOT NULL,
        text TEXT NOT NULL,
        PRIMARY KEY (namespace, number)
    )""",
    # With these columns, facts are counted from the index alone.
    "DROP INDEX occurrences_by_fact",
    "CREATE INDEX occurrences_by_fact ON occurrences (fact, namespace, valid_to, closed_at)",
    # A key's current value is found without reading its history.
    "DROP INDEX occurrences_by_key",
    """CREATE INDEX occurrences_by_key ON occurrences (namespace, key, valid_to)
    WHERE key IS NOT NULL""",
)


def change_tables(sql: Sql) -> None:
    for statement in _CHANGES:
        sql.run(statement)


def fill_rows(sql: Sql) -> None:
    settings.restart_ids(sql)
    settings.set_counter(sql, 0, "format 1 captures", settings.counter(sql, 0, "captures"))
    for source in sql.all("SELECT namespace, id, name FROM sources"):
        catalog.name_apart(sql, *source)
    # Format 1 treated every named speaker as a person, so copy the real roles from the messages.
    speakers = sql.all(
        """SELECT DISTINCT c.id, m.speaker, m.role FROM messages m
        JOIN threads t ON t.id = m.thread
        JOIN sources s ON s.namespace = t.namespace AND s.name = 'thread:' || t.name
        JOIN captures c ON c.source = s.id
        WHERE m.speaker IS NOT NULL AND m.role IN ('tool', 'assistant')"""
    )
    for capture, speaker, role in speakers:
        sql.run(
            """UPDATE occurrences SET role = ?,
            kind = CASE WHEN kind IN ('rule', 'preference') THEN 'fact' ELSE kind END
            WHERE id BETWEEN ? AND ? AND speaker = ?""",
            *(role, *id_range(capture), speaker),
        )
