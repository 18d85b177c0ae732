"""The store's format: creating it, checking its version, and bringing an older one up to date."""

import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from semmem.errors import StoreError
from semmem.store.db.protocol import Database, Sql


def _steps(name: str) -> list[Callable[[Sql], None]]:
    """The function `name` of each format. Its module is imported only if a store needs it."""

    def step(module: str, sql: Sql) -> None:
        getattr(import_module(f"semmem.store.db.{module}"), name)(sql)

    return [partial(step, module) for module in ("format_2", "format_3")]


# Entry n takes a store from format n + 1 to the next. A released format is never edited.
MIGRATIONS = _steps("change_tables")
# Each migration's data updates. They also run on rows imported from an older export.
ROW_UPDATES = _steps("fill_rows")


# The tables that an export includes. The others are settings, or are derived from these.
RECORD_TABLES = (
    *("namespaces", "counters", "sources", "captures", "texts", "metadata_values", "occurrences"),
    *("vectors", "results", "result_captures", "jobs", "spend", "replies", "runs"),
    *("threads", "messages", "topics", "topic_facts", "links", "checksums", "synced_files"),
    *("digests", "kept_ids"),
)


def current_format() -> int:
    return len(MIGRATIONS) + 1


def stored_format(sql: Sql, name: str) -> int | None:
    """`None` for a database that holds no store yet."""
    if not sql.columns("settings"):
        return None
    version = str(sql.value("SELECT value FROM settings WHERE name = 'format'"))
    if not version.isdigit():
        raise StoreError(f"{name} holds something other than a semmem store; choose another path.")
    if int(version) > current_format():
        raise StoreError(
            f"{name} was written by a newer semmem (format {version}; this one reads up to "
            f"{current_format()}); upgrade semmem to open it."
        )
    return int(version)


def upgrade(database: Database, name: str, initialize: Callable[[Sql], None]) -> None:
    """Create or migrate the schema, all in one transaction."""
    with database.write() as sql:
        version = stored_format(sql, name)
        if version is None:
            script = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            for statement in re.sub(r"--.*", "", script).format(**database.schema_words).split(";"):
                if statement.strip():
                    sql.run(statement)
            sql.insert("settings", name="format", value="1")
        for migrate in (*MIGRATIONS[(version or 1) - 1 :], *ROW_UPDATES[(version or 1) - 1 :]):
            migrate(sql)
        if version is None:
            initialize(sql)
        sql.run("UPDATE settings SET value = ? WHERE name = 'format'", str(current_format()))
