"""Sources, and the captures of what they said."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from semmem.language.names import subject_of
from semmem.records import Origin
from semmem.store import links
from semmem.store.database import Sql
from semmem.store.ids import POSITION_BITS, Namespace, fingerprint
from semmem.store.occurrences import CLOSING_LATER
from semmem.store.settings import WHOLE_STORE, add_to_counter

# Where the rounds that `purge` folds away are kept.
LOG_SOURCE = "research log"
_TEXTS_AT_ONCE = 20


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

    @property
    def label(self) -> str:
        return f"S{self.label_number}"

    @property
    def handle(self) -> str:
        return f"capture:{self.id}"

    @property
    def is_log(self) -> bool:
        return self.source == LOG_SOURCE and self.origin == "note"


_SELECT = """SELECT c.id, s.name, s.label, c.digest, c.origin, c.whole, c.title, c.subject, c.date,
    c.metadata, c.recorded_at, c.valid_from, c.valid_to
    FROM captures c JOIN sources s ON s.id = c.source"""


def add(
    sql: Sql,
    namespace: Namespace,
    source: str,
    *,
    digest: int,
    origin: Origin,
    whole: bool,
    title: str | None,
    date: int | None,
    metadata: Mapping[str, Any],
    recorded_at: int,
    valid_from: int,
    raw: str,
    clean: str,
) -> Capture:
    capture = add_to_counter(sql, WHOLE_STORE, "captures")
    sql.insert(
        "captures",
        id=capture,
        namespace=namespace.id,
        source=_ensure_source(sql, namespace, source),
        digest=digest,
        origin=origin,
        whole=int(whole),
        title=title,
        subject=subject_of(title),
        date=date,
        metadata=json.dumps(metadata, ensure_ascii=False),
        recorded_at=recorded_at,
        valid_from=valid_from,
    )
    sql.insert("texts", capture=capture, raw=None if raw == clean else raw, clean=clean)
    index_metadata(sql, namespace.id, capture, metadata)
    return by_id(sql, [capture])[capture]


def index_metadata(sql: Sql, namespace: int, capture: int, metadata: Mapping[str, Any]) -> None:
    sql.many(
        "INSERT INTO metadata_values (capture, name, text, number) VALUES (?, ?, ?, ?)",
        [
            (capture, fingerprint(namespace, name), *comparable(value))
            for name, value in _flatten("", metadata)
        ],
    )


def comparable(value: object) -> tuple[str | None, float | None]:
    """A metadata value as the `text` and `number` columns hold it. Kinds never compare equal."""
    if isinstance(value, str):
        return f'"{value}', None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return json.dumps(value), None
    if isinstance(value, int) and abs(value) > 2**53:  # too many digits for a float
        return str(value), float(max(min(value, 10**300), -(10**300)))
    return None, value


def by_id(sql: Sql, ids: Iterable[int]) -> dict[int, Capture]:
    return {row[0]: Capture._make(row) for row in sql.all(f"{_SELECT} WHERE c.id IN [?]", [*ids])}


def of_source(
    sql: Sql, namespace: Namespace, source: str, digest: int | None = None
) -> list[Capture]:
    """Oldest first, by the time they were true."""
    same, values = ("", []) if digest is None else ("AND c.digest = ?", [digest])
    statement = f"{_SELECT} WHERE c.source = ? {same} ORDER BY c.valid_from, c.id"
    return [Capture._make(row) for row in sql.all(statement, namespace.source_id(source), *values)]


def in_namespace(sql: Sql, namespace: Namespace, capture: int) -> Capture | None:
    row = sql.one(f"{_SELECT} WHERE c.id = ? AND c.namespace = ?", capture, namespace.id)
    return Capture._make(row) if row else None


def with_texts(sql: Sql, namespace: Namespace) -> Iterator[tuple[Capture, str, str | None]]:
    """Each capture of a namespace, with its clean text, and its raw text if that differs."""
    ids = ids_in(sql, namespace)
    for start in range(0, len(ids), _TEXTS_AT_ONCE):
        found = by_id(sql, ids[start : start + _TEXTS_AT_ONCE])
        statement = "SELECT capture, clean, raw FROM texts WHERE capture IN [?] ORDER BY capture"
        yield from ((found[id_], clean, raw) for id_, clean, raw in sql.all(statement, [*found]))


def not_yet_in_force(sql: Sql, namespace: Namespace, now: int) -> list[int]:
    """The versions dated after `now` that are waiting for an earlier one to end."""
    statement = f"SELECT DISTINCT valid_to FROM occurrences WHERE {CLOSING_LATER}"
    if not (dates := sql.column(statement, namespace.id, now)):
        return []
    statement = "SELECT id FROM captures WHERE namespace = ? AND valid_from IN [?]"
    return sql.column(statement, namespace.id, dates)


def ids_in(sql: Sql, namespace: Namespace) -> list[int]:
    return sorted(sql.column("SELECT id FROM captures WHERE namespace = ?", namespace.id))


def rewrite(sql: Sql, capture: int, clean: str, raw: str | None) -> None:
    """Its digest is cleared, since it no longer holds the content that the digest stands for."""
    sql.run("UPDATE texts SET raw = ?, clean = ? WHERE capture = ?", raw, clean, capture)
    sql.run("UPDATE captures SET digest = 0 WHERE id = ?", capture)


def set_metadata(sql: Sql, namespace: Namespace, capture: int, metadata: Mapping[str, Any]) -> None:
    encoded = json.dumps(metadata, ensure_ascii=False)
    sql.run("UPDATE captures SET metadata = ? WHERE id = ?", encoded, capture)
    sql.run("DELETE FROM metadata_values WHERE capture = ?", capture)
    index_metadata(sql, namespace.id, capture, metadata)


def labelled(sql: Sql, namespace: Namespace, label_number: int) -> str | None:
    statement = "SELECT name FROM sources WHERE namespace = ? AND label = ?"
    source: str | None = sql.value(statement, namespace.id, label_number)
    return source


def files_named(sql: Sql, namespace: Namespace, ending: str) -> list[str]:
    """Up to two sources that are files whose path ends so."""
    return sql.column(
        """SELECT name FROM sources WHERE namespace = ? AND substr(name, 1, 1) = '/'
        AND substr(name, length(name) - CAST(? AS INTEGER)) = ? LIMIT 2""",
        *(namespace.id, len(ending), f"/{ending}"),
    )


def about(
    sql: Sql, namespace: Namespace, subjects: list[str], limit: int, *, closed_too: bool
) -> list[tuple[int, str]]:
    """Captures whose title announces one of `subjects`, newest first."""
    return sql.all(
        """SELECT id, subject FROM captures WHERE namespace = ? AND subject IN [?]
        AND (valid_to IS NULL OR 1 = ?) ORDER BY id + 0 DESC LIMIT ?""",
        namespace.id,
        subjects,
        int(closed_too),
        limit,
    )


def text(sql: Sql, capture: int, *, raw: bool = False) -> str:
    column = "COALESCE(raw, clean)" if raw else "clean"
    found: str = sql.value(f"SELECT {column} FROM texts WHERE capture = ?", capture)
    return found


def excerpt(sql: Sql, capture: int, start: int, end: int) -> str:
    statement = (
        "SELECT substr(clean, CAST(? AS INTEGER), CAST(? AS INTEGER)) FROM texts WHERE capture = ?"
    )
    found: str = sql.value(statement, start + 1, end - start, capture)
    return found


def remove(sql: Sql, namespace: Namespace, ids: list[int]) -> None:
    """Remove captures that have no occurrences left, and the sources that then have none."""
    sources = sql.column("DELETE FROM captures WHERE id IN [?] RETURNING source", ids)
    for table in ("texts", "metadata_values", "result_captures"):
        sql.run(f"DELETE FROM {table} WHERE capture IN [?]", ids)
    links.remove_into(sql, ids)
    sql.run(
        f"DELETE FROM jobs WHERE namespace = ? AND first_id >> {POSITION_BITS} IN [?]",
        *(namespace.id, ids),
    )
    sql.run(
        """DELETE FROM sources WHERE id IN [?]
        AND NOT EXISTS (SELECT 1 FROM captures WHERE source = sources.id)""",
        sources,
    )
    sql.run(
        """DELETE FROM results WHERE namespace = ? AND NOT EXISTS (SELECT 1 FROM result_captures c
        WHERE c.namespace = results.namespace AND c.number = results.number)""",
        namespace.id,
    )


def ensure_namespace(sql: Sql, namespace: Namespace) -> None:
    statement = "INSERT INTO namespaces (id, name) VALUES (?, ?) ON CONFLICT DO NOTHING"
    sql.run(statement, namespace.id, namespace.name)


def namespace_exists(sql: Sql, namespace: Namespace) -> bool:
    return sql.one("SELECT 1 FROM namespaces WHERE id = ?", namespace.id) is not None


def remove_namespace(sql: Sql, namespace: Namespace) -> None:
    sql.run("DELETE FROM namespaces WHERE id = ?", namespace.id)


def _ensure_source(sql: Sql, namespace: Namespace, name: str) -> int:
    source = namespace.source_id(name)
    if sql.one("SELECT 1 FROM sources WHERE id = ?", source) is None:
        ensure_namespace(sql, namespace)
        label = add_to_counter(sql, namespace.id, "labels")
        sql.insert("sources", id=source, namespace=namespace.id, label=label, name=name)
    return source


def _flatten(name: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flatten(f"{name}.{key}" if name else key, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _flatten(name, inner)
    else:
        yield name, value
