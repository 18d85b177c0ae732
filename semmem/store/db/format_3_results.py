"""The part of format 3 that records a result's project, and the run that it repeats."""

from semmem.store.db.protocol import Sql

_CHANGES = (
    # The project's folder, or NULL for a result that all projects share.
    "ALTER TABLE results ADD COLUMN project TEXT",
    # The id of the source that it was offloaded under. It may hold only other sources' captures.
    "ALTER TABLE results ADD COLUMN source BIGINT",
    # A hash of the call that gave it, and which of the call's texts it is, such as its stderr.
    "ALTER TABLE results ADD COLUMN call BIGINT",
    "ALTER TABLE results ADD COLUMN part INTEGER NOT NULL DEFAULT 0",
    # A command's exit status, if it is known.
    "ALTER TABLE results ADD COLUMN status INTEGER",
    # When a tool last gave it. Its captures are older if an earlier run gave the same text.
    "ALTER TABLE results ADD COLUMN seen_at BIGINT",
    # The numbers of the first run and of the run before. Either may since have been removed.
    "ALTER TABLE results ADD COLUMN series BIGINT",
    "ALTER TABLE results ADD COLUMN repeats BIGINT",
    # When a later run repeated it. NULL for the latest.
    "ALTER TABLE results ADD COLUMN repeated_at BIGINT",
    "CREATE INDEX results_by_call ON results (call, number)",
    "CREATE INDEX results_by_source ON results (source, number)",
    """CREATE INDEX results_set_apart ON results (namespace)
    WHERE project IS NOT NULL OR repeated_at IS NOT NULL""",
)
_ITS_CAPTURES = """FROM result_captures r JOIN captures c ON c.id = r.capture
    WHERE r.namespace = results.namespace AND r.number = results.number"""


def change_tables(sql: Sql) -> None:
    for statement in _CHANGES:
        sql.run(statement)


def fill_rows(sql: Sql) -> None:
    sql.run(
        f"""UPDATE results SET series = number,
        seen_at = (SELECT MAX(c.recorded_at) {_ITS_CAPTURES}),
        source = (SELECT CASE WHEN COUNT(*) = 1 THEN MAX(c.source) END {_ITS_CAPTURES})
        WHERE series IS NULL"""
    )
