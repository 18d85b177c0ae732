"""What the page lists: the store, its sources, threads, topics and research runs."""

from collections.abc import Callable, Sequence
from typing import Any

from semmem import checks, present
from semmem.retrieve.facts import facts_at
from semmem.servers.app import Memory
from semmem.servers.page.arguments import Records, SourceName, Whole, required
from semmem.servers.page.evidence import with_cells
from semmem.store import browsing
from semmem.store.browsing import END
from semmem.store.tables import runs as stored_runs
from semmem.store.tables import threads as stored_threads
from semmem.store.tables import topics as stored_topics
from semmem.text.times import to_datetime
from semmem.upkeep.consolidation import why_not_due

PAGE = 30
# Fetch one extra row, which tells whether there is a next page and where it starts.
_FETCHED = PAGE + 1


def store(memory: Memory, scope: Records) -> dict[str, Any]:
    with scope.read() as sql:
        growth = browsing.growth(sql, scope.namespace.id, scope.now())
        not_due = why_not_due(sql, scope.namespace.id, scope.now())
    points = [(to_datetime(time), *counts) for time, *counts in growth]
    return {"stats": memory.stats(), "growth": points, "not_due": not_due}


def sources(scope: Records, filter: str = "", start: Whole = END) -> dict[str, Any]:
    text = checks.storable(filter)
    kind, number = present.numbered(text.strip().upper())
    label = number if kind == "S" else None
    with scope.read() as sql:
        rows = browsing.sources(sql, scope.namespace.id, text, label, start, _FETCHED)
    items = [
        row._asdict() | {"label": f"S{row.label}", "recorded_at": to_datetime(row.recorded_at)}
        for row in rows
    ]
    return _page(items, lambda: rows[-1].label)


def facts_of_source(scope: Records, name: SourceName, start: Whole = END) -> dict[str, Any]:
    with scope.read() as sql:
        rows = browsing.facts_of(sql, scope.namespace.source_id(name), start, _FETCHED)
        facts = with_cells(sql, facts_at(sql, rows, scope.now()))
        return _page(facts, lambda: rows[-1].id)


def threads(scope: Records, start: Whole = 0) -> dict[str, Any]:
    with scope.read() as sql:
        rows = stored_threads.of_namespace(sql, scope.namespace.id, _FETCHED, start)
    return _page([row.info() for row in rows], lambda: start + PAGE)


def thread(scope: Records, id: str, start: Whole = 0) -> dict[str, Any]:
    name = checks.text(id, "id")
    with scope.read() as sql:
        found = required(stored_threads.find(sql, scope.namespace.id, name), "thread")
        rows = stored_threads.messages(sql, found, start, _FETCHED)
    return _page([row.record(name) for row in rows], lambda: rows[-1].number - 1)


def topics(scope: Records) -> dict[str, Any]:
    items = []
    with scope.read() as sql:
        for each in stored_topics.of_namespace(sql, scope.namespace.id):
            members = stored_topics.members(sql, each, scope.now())
            if members.rows:
                about = {"gist": members.gist(each), "facts": len(members.rows)}
                items.append({"slug": each.slug, "name": each.name, **about})
    return {"items": items, "next": None}


def topic(scope: Records, id: str, start: Whole = 0) -> dict[str, Any]:
    with scope.read() as sql:
        name = stored_topics.PREFIX + id
        found = required(stored_topics.named(sql, scope.namespace.id, name), "topic")
        rows = stored_topics.members(sql, found, scope.now()).rows[start : start + _FETCHED]
        return {"name": found.name} | _page(facts_at(sql, rows, scope.now()), lambda: start + PAGE)


def runs(scope: Records, start: Whole = END) -> dict[str, Any]:
    with scope.read() as sql:
        ended = stored_runs.reports(sql, scope.namespace.id, start, _FETCHED)
    shown = ("run", "question", "tokens_read", "tokens_carried", "bill")
    items = [
        {name: report[name] for name in shown} | {"ended_at": to_datetime(time)}
        for time, report in ended
    ]
    return _page(items, lambda: items[-1]["run"])


def _page(items: Sequence[object], next_start: Callable[[], object]) -> dict[str, Any]:
    return {"items": items[:PAGE], "next": str(next_start()) if len(items) > PAGE else None}
