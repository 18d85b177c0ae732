"""`sources`, `threads` and `namespaces`: what a store holds."""

from pathlib import Path

from semmem import checks
from semmem.records import NamespaceInfo, SourceInfo, ThreadInfo
from semmem.retrieve.named import source_name
from semmem.runtime.scope import Scope
from semmem.store import browsing
from semmem.store.tables import catalog, validity
from semmem.store.tables import threads as stored_threads
from semmem.text.times import to_datetime


def sources(scope: Scope, prefix: str | Path | None, limit: int, offset: int) -> list[SourceInfo]:
    start = "" if prefix in (None, "") else source_name(scope, prefix or "")
    page = checks.number(limit, "limit", 1), checks.number(offset, "offset")
    with scope.read() as sql:
        rows = browsing.sources_starting(sql, scope.namespace.id, start, scope.now(), *page)
    return [
        SourceInfo(f"S{label}", name, title, facts, total - facts, to_datetime(stored_at))
        for label, name, title, stored_at, total, facts in rows
    ]


def threads(scope: Scope) -> list[ThreadInfo]:
    with scope.read() as sql:
        return [row.info() for row in stored_threads.of_namespace(sql, scope.namespace.id)]


def namespaces(scope: Scope) -> list[NamespaceInfo]:
    with scope.read() as sql:
        return [
            NamespaceInfo(
                name,
                catalog.count_sources(sql, id_),
                validity.count_facts(sql, id_, scope.now())[0],
            )
            for id_, name in sorted(catalog.namespaces(sql), key=lambda each: each[1])
        ]
