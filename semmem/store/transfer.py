"""A whole store as JSON Lines: a header, a line for each row, and a line that marks the end.

Nothing in it is compressed, so that it can be read and searched as it is.
"""

import base64
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

from semmem.errors import InputError, NotFoundError, StoreError
from semmem.store.db.migrations import RECORD_TABLES, ROW_UPDATES, current_format
from semmem.store.db.protocol import Database, Sql
from semmem.store.ids import POSITION_BITS, Namespace
from semmem.store.occurrence import Occurrence
from semmem.store.store import new_generation
from semmem.store.tables import (
    captures,
    catalog,
    changes,
    occurrences,
    settings,
    text_pieces,
    vectors,
)

_ROWS_AT_ONCE = 512
_OF_ITS_CAPTURES = "capture IN (SELECT id FROM captures WHERE namespace = {0})"
# WHERE clauses that select one namespace's rows, where "namespace = {0}" is not enough.
_BELONGS = {
    "namespaces": "id = {0}",
    # Also export the store-wide id counters, so that the copy never reuses an id.
    "counters": "namespace = {0} OR (namespace = 0 AND name IN ('captures', 'spend'))",
    "texts": _OF_ITS_CAPTURES,
    "metadata_values": _OF_ITS_CAPTURES,
    "vectors": f"id >> {POSITION_BITS} IN (SELECT id FROM captures WHERE namespace = {{0}})",
}


def export_lines(
    database: Database, write: Callable[[str], object], namespace: Namespace | None = None
) -> int:
    """One consistent snapshot, even while others write. Returns the number of rows."""
    with database.read() as sql:
        if namespace and not catalog.namespace_exists(sql, namespace):
            raise NotFoundError(f"The store has no namespace {namespace.name!r}.")
        stored = settings.load(sql)
        header = {"embedder": stored.embedder, "dimensions": stored.dimensions}
        write(json.dumps({"semmem": current_format(), **header}))
        rows = 0
        for table in RECORD_TABLES:
            belongs = _BELONGS.get(table, "namespace = {0}")
            condition = belongs.format(namespace.id) if namespace else "1 = 1"
            for fields in _exported(sql, table, condition):
                write(json.dumps({"table": table, "row": fields}, ensure_ascii=False))
                rows += 1
        write(json.dumps({"end": rows}))
    return rows


def _exported(sql: Sql, table: str, condition: str) -> Iterator[dict[str, Any]]:
    if table == "texts":
        statement = f"SELECT DISTINCT capture FROM texts WHERE {condition} ORDER BY capture"
        for capture in sql.column(statement):
            clean, raw = captures.texts(sql, capture)
            yield {"capture": capture, "raw": raw, "clean": clean}
        return
    if table == "occurrences":
        for rows in occurrences.in_batches(sql, condition):
            yield from (row._asdict() for row in rows)
        return
    columns = sql.columns(table)
    statement = f"SELECT {', '.join(columns)} FROM {table} WHERE {condition} ORDER BY 1, 2"
    for row in sql.stream(statement):
        fields = dict(zip(columns, row, strict=True))
        if table == "counters" and fields["name"].startswith(("index:", "compacted")):
            continue  # these describe an index, and the copy builds its own
        if "vector" in fields:
            fields["vector"] = base64.b64encode(fields["vector"]).decode()
        elif table == "results" and fields["raw"] is not None:
            fields["raw"] = text_pieces.decompressed(fields["raw"])
        yield fields


def import_lines(database: Database, lines: Iterable[str], name: str) -> int:
    """Fill an empty store, in one transaction. Returns the number of rows."""
    entries = _entries(iter(lines), name)
    header = next(entries, {})
    if not isinstance(header.get("embedder"), str) or not isinstance(header.get("dimensions"), int):
        raise InputError(f"{name} is not a semmem export.")
    version = header.get("semmem")
    if version not in range(1, current_format() + 1):
        raise InputError(f"{name} was exported by a newer semmem; upgrade semmem to import it.")
    with database.write() as sql:
        if any(
            sql.one(f"SELECT 1 FROM {table} LIMIT 1") for table in ("namespaces", "spend", "runs")
        ):
            raise StoreError("The store is not empty; import into a new one.")
        # A store with no facts may still have counted, and noted a reply of its own.
        sql.run("DELETE FROM counters")
        sql.run("DELETE FROM checksums")
        rows, end = 0, None
        for table, group in groupby(entries, lambda entry: entry.get("table")):
            if table is None:
                end = [entry.get("end") for entry in group]
            else:
                rows += _insert(sql, table, group, name, version == current_format())
        if end != [rows]:
            raise InputError(f"{name} is incomplete, so nothing was imported; export it again.")
        fresh = {"embedder": header["embedder"], "dimensions": header["dimensions"]}
        settings.save(sql, replace(settings.load(sql), generation=new_generation(), **fresh))
        for update in ROW_UPDATES[header["semmem"] - 1 :]:
            update(sql)
        settings.restart_ids(sql)
        vectors.recount(sql)
        occurrences.reindex_keywords(sql)
        changes.log(sql, "reset", [0])
    return rows


def _entries(lines: Iterator[str], name: str) -> Iterator[dict[str, Any]]:
    number = 0
    try:
        for number, line in enumerate(lines, 1):  # noqa: B007 - used in the error message
            if line.strip():
                yield dict(json.loads(line.lstrip("\ufeff")).items())
    except (ValueError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{name} is not a semmem export: line {max(number, 1)} is damaged."
        ) from error


def _insert(
    sql: Sql, table: object, entries: Iterator[dict[str, Any]], name: str, is_current: bool
) -> int:
    if table not in RECORD_TABLES:
        raise InputError(f"{name} holds an unknown table, {str(table)[:40]!r}.")
    count = 0
    while batch := [*islice(entries, _ROWS_AT_ONCE)]:
        try:
            _insert_rows(sql, str(table), [entry["row"] for entry in batch], is_current)
        except (KeyError, TypeError, ValueError, OverflowError, AttributeError) as error:
            raise InputError(f"{name} has a damaged row of {table}: {error!r}.") from error
        count += len(batch)
    return count


def _insert_rows(sql: Sql, table: str, rows: list[dict[str, Any]], is_current: bool) -> None:
    if table == "texts":
        for row in rows:
            text_pieces.save(sql, row["capture"], row["clean"], row["raw"])
        return
    # An older export lacks the newer columns, which then take their defaults.
    if table == "occurrences":
        occurrences.store(sql, (Occurrence(**row) for row in rows))
        return
    given = [column for column in sql.columns(table) if is_current or column in rows[0]]
    statement = f"INSERT INTO {table} ({', '.join(given)}) VALUES ({', '.join('?' * len(given))})"
    sql.many(statement, [[_value(column, row[column]) for column in given] for row in rows])


def _value(column: str, value: Any) -> Any:
    if column == "raw" and value is not None:
        return text_pieces.compressed(value)
    return base64.b64decode(value, validate=True) if column == "vector" else value
