"""What the page lists: the store, its sources, threads, topics and research runs."""

from collections.abc import Callable, Sequence
from typing import Any

from semmem import checks
from semmem.records import Bill
from semmem.research.report import stored_bill
from semmem.retrieve.facts import facts_at
from semmem.retrieve.named import captures_numbered
from semmem.runtime.projects import name_of
from semmem.servers.app import Memory
from semmem.servers.page.arguments import Records, Whole, required
from semmem.servers.page.evidence import described
from semmem.servers.page.reports import itemized
from semmem.servers.page.versions import InView, marks_of
from semmem.store import browsing
from semmem.store.browsing import END
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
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
    stats = memory.stats()
    return {"stats": stats, "bill": itemized(stats.bill), "growth": points, "not_due": not_due}


def sources(scope: Records, filter: str = "", start: Whole = END) -> dict[str, Any]:
    text, namespace = checks.storable(filter), scope.namespace
    with scope.read() as sql:
        labels = _labels_meant(sql, namespace, text.strip())
        rows = browsing.sources(sql, namespace.id, text, labels, scope.now(), start, _FETCHED)
        items = [_source(sql, namespace, row) for row in rows]
    return _page(items, lambda: rows[-1].label)


def _labels_meant(sql: Sql, namespace: Namespace, text: str) -> set[int]:
    """Those of a label, a result's handle or a project's name."""
    named = [
        project
        for project in browsing.projects(sql, namespace.id)
        if name_of(project).casefold() == text.casefold()
    ]
    numbered = {each.label_number for each in captures_numbered(sql, namespace, text.upper())}
    return numbered.union(browsing.labels_in_projects(sql, namespace.id, named))


def _source(sql: Sql, namespace: Namespace, row: browsing.SourceRow) -> dict[str, Any]:
    runs = {run for _, run in browsing.runs_of(sql, namespace.source_id(row.name))}
    latest = max(runs, key=lambda run: (run.seen_at, run.number), default=None)
    return {
        **row._asdict(),
        **marks_of(latest),
        "label": f"S{row.label}",
        "recorded_at": to_datetime(max(row.recorded_at, latest.seen_at if latest else 0)),
        "earlier_runs": sum(run.is_earlier for run in runs - {latest}),
    }


def facts_of_source(scope: Records, versions: InView, start: Whole = END) -> dict[str, Any]:
    """Those of the version in view, and of whatever is no version: notes, messages, excerpts."""
    every, (capture, _) = versions
    others = {each.id for each, run in every if each != capture and (each.whole or run)}
    with scope.read() as sql:
        source = scope.namespace.source_id(capture.source)
        rows = browsing.facts_of(sql, source, start, _FETCHED, others)
        facts = described(sql, facts_at(sql, rows, scope.now()))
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
        facts = described(sql, facts_at(sql, rows, scope.now()))
    return {"name": found.name} | _page(facts, lambda: start + PAGE)


def runs(scope: Records, start: Whole = END) -> dict[str, Any]:
    with scope.read() as sql:
        ended = stored_runs.reports(sql, scope.namespace.id, END, END)
    sizes = ("tokens_read", "tokens_carried")
    bills = [stored_bill(report["bill"]) for _, report in ended]
    items = [
        {name: report[name] for name in ("run", "question", *sizes)}
        | {"ended_at": to_datetime(time), "cost": bill.parts()}
        for (time, report), bill in zip(ended, bills, strict=True)
        if report["run"] <= start
    ]
    totals = {name: sum(report[name] for _, report in ended) for name in sizes}
    totals["runs"] = len(ended)
    totals["cost"] = Bill(tuple(line for bill in bills for line in bill.lines)).parts()
    return {"totals": totals} | _page(items, lambda: items[PAGE]["run"])


def _page(items: Sequence[object], next_start: Callable[[], object]) -> dict[str, Any]:
    return {"items": items[:PAGE], "next": str(next_start()) if len(items) > PAGE else None}
