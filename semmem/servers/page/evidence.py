"""The web page's JSON views of its settings, a recall and a single fact."""

from dataclasses import asdict, replace
from typing import Any

from semmem import checks
from semmem.memory import AgentMemory
from semmem.retrieve.facts import facts_at, find_fact
from semmem.retrieve.search import explain, facts_within, make_request
from semmem.runtime.scope import Weights
from semmem.servers.page.arguments import Given, decimal, whole
from semmem.store.db.protocol import Sql
from semmem.store.ids import fact_name
from semmem.store.tables import captures
from semmem.store.tables.occurrences import Occurrence

_LEFT_OUT_SHOWN = 20
_PLACES_SHOWN = 20
_CHARACTERS_AROUND = 500


def settings(memory: AgentMemory, _: Given) -> dict[str, Any]:
    scope = memory._scope
    return {"path": scope.store.name, "namespace": memory.namespace, "weights": scope.weights}


def recall(memory: AgentMemory, given: Given) -> dict[str, Any]:
    scope = memory._scope
    weights = {name: decimal(given, name, usual) for name, usual in asdict(scope.weights).items()}
    scope = replace(scope, weights=Weights.of(weights))
    budget = checks.number(whole(given, "budget", 500), "budget")
    request = make_request(
        scope,
        given.get("query", ""),
        facts_within(budget),
        as_of=given.get("as_of") or None,
        include_closed=bool(given.get("include_closed")),
    )
    context, left_out = explain(scope, request, budget, _LEFT_OUT_SHOWN)
    return {"context": context, "left_out": left_out, "budget": budget}


def fact(memory: AgentMemory, given: Given) -> dict[str, Any]:
    """A fact's quote in each source that states it. The source that was clicked comes first."""
    scope = memory._scope
    with scope.read() as sql:
        rows = find_fact(sql, scope.namespace, given["id"])
        found = captures.by_id(sql, {row.capture for row in rows})
        rows.sort(
            key=lambda row: (
                found[row.capture].handle != given.get("capture"),
                row.valid_to is not None,
                -row.capture,
            )
        )
        by_source: dict[str, Occurrence] = {}
        for row in rows:
            by_source.setdefault(found[row.capture].source, row)
        shown = [*by_source.values()][:_PLACES_SHOWN]
        places = [
            {"fact": each, "is_open": row.holds_at(scope.now()), **_around(sql, row)}
            for row, each in zip(shown, facts_at(sql, shown, scope.now()), strict=True)
        ]
    history = memory.history(fact_name(rows[0].fact))
    return {"places": places, "sources": len(by_source), "history": history}


def _around(sql: Sql, row: Occurrence) -> dict[str, str]:
    start = max(row.span_start - _CHARACTERS_AROUND, 0)
    before = captures.excerpt(sql, row.capture, start, row.span_start)
    after = captures.excerpt(sql, row.capture, row.span_end, row.span_end + _CHARACTERS_AROUND)
    return {
        "before": f"… {before.split(' ', 1)[-1]}" if start else before,
        "after": f"{after.rsplit(' ', 1)[0]} …" if len(after) == _CHARACTERS_AROUND else after,
    }
