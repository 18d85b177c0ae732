"""The space that a store takes. Values are measured as they are stored, so after compression."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from semmem.store.db.protocol import Sql
from semmem.store.ids import POSITION_BITS
from semmem.store.location import RECORDS_FILE, is_postgres
from semmem.store.store import Store
from semmem.store.tables import retention, settings

_BY_FACT = f"t.id >= c.id << {POSITION_BITS} AND t.id < (c.id + 1) << {POSITION_BITS}"
# The tables that hold a source's data, and how a row `t` belongs to a capture `c`.
_OF_CAPTURES = {
    "captures": "t.id = c.id",
    "texts": "t.capture = c.id",
    "occurrences": _BY_FACT,
    "vectors": _BY_FACT,
}
_OF_RESULTS = ("results", "result_captures", "digests")


class Sources(NamedTuple):
    results: int
    documents: int


def of_sources(sql: Sql, store: Store, namespace: int) -> Sources:
    """The bytes in a namespace's rows, without the unused room in their pages."""
    results = documents = 0
    for table, belongs in _OF_CAPTURES.items():
        for is_result, size in sql.all(
            f"""SELECT {retention.ONLY_A_RESULT}, (SELECT {_sum_of_rows(sql, store, table)}
            FROM {table} t WHERE {belongs}) FROM captures c WHERE c.namespace = ?""",
            namespace,
        ):
            if is_result:
                results += int(size)
            else:
                documents += int(size)
    for table in _OF_RESULTS:
        statement = f"SELECT {_sum_of_rows(sql, store, table)} FROM {table} t WHERE namespace = ?"
        results += int(sql.value(statement, namespace))
    return Sources(results, documents)


def of_keyword_index(sql: Sql, store: Store) -> int:
    if is_postgres(store.location):
        return int(sql.value("SELECT pg_total_relation_size('keywords')"))
    return int(sql.value("SELECT COALESCE(SUM(length(block)), 0) FROM keywords_data"))


def of_vector_index(sql: Sql, store: Store) -> int | None:
    """All its copies on this machine, or `None` if it is on a server."""
    if "://" in settings.load(sql).backend:
        return None
    return sum(_allocated(store.folder / "index"))


def of_store(sql: Sql, store: Store) -> int:
    """The records and both indexes, with the room that is free for new rows."""
    if is_postgres(store.location):
        records = sql.value(
            """SELECT SUM(pg_total_relation_size(oid)) FROM pg_class
            WHERE relkind = 'r' AND relnamespace = to_regnamespace(quote_ident(current_schema()))"""
        )
    elif store.is_folder:
        records = sum(sum(_allocated(path)) for path in store.folder.glob(f"{RECORDS_FILE}*"))
    else:
        records = sql.value("PRAGMA page_count") * sql.value("PRAGMA page_size")
    return int(records) + sum(_allocated(store.folder / "index"))


def _sum_of_rows(sql: Sql, store: Store, table: str) -> str:
    if is_postgres(store.location):
        sizes = [f"pg_column_size(t.{name})" for name in sql.columns(table)]
    else:
        sizes = [
            _sqlite_size(f"t.{name}", kind)
            for name, kind in sql.all("SELECT name, type FROM pragma_table_info(?)", table)
        ]
    return "COALESCE(SUM({}), 0)".format(" + ".join(f"COALESCE({size}, 0)" for size in sizes))


def _sqlite_size(column: str, kind: str) -> str:
    if kind == "TEXT":
        return f"length(CAST({column} AS BLOB))"
    if kind in ("BLOB", "BYTEA"):
        return f"length({column})"
    return f"CASE WHEN {column} < 32768 THEN 2 WHEN {column} >= 32768 THEN 8 END"


def _allocated(path: Path) -> Iterator[int]:
    """What each file takes, without the holes that an open index reserves."""
    with suppress(FileNotFoundError):  # another process has just deleted it
        if path.is_dir():
            for child in path.iterdir():
                yield from _allocated(child)
        else:
            stat = path.stat()
            yield 512 * stat.st_blocks if hasattr(stat, "st_blocks") else stat.st_size
