"""The web page's JSON views of its settings, a recall and a single fact."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from semmem import checks, limits, present
from semmem.errors import InputError
from semmem.records import Fact, json_form
from semmem.retrieve.facts import facts_at, find_fact
from semmem.retrieve.search import explain, facts_within, make_request
from semmem.runtime.scope import Weights
from semmem.servers.app import Memory
from semmem.servers.page.arguments import Records, Whole
from semmem.servers.page.versions import marks_of
from semmem.store import browsing
from semmem.store.db.protocol import Sql
from semmem.store.ids import fact_name
from semmem.store.tables import captures, catalog, occurrences, repeats
from semmem.store.tables.occurrences import Occurrence
from semmem.upkeep.history import history

_LEFT_OUT_SHOWN = 20
_PLACES_SHOWN = 20
_CHARACTERS_AROUND = 500


def settings(memory: Memory, scope: Records) -> dict[str, Any]:
    script = Path(sys.executable).with_name("semmem")
    is_on_path = shutil.which("semmem") == str(script)
    place = ["--store", scope.store.name, "--namespace", memory.namespace]
    with scope.read() as sql:
        names = {name for _, name in catalog.namespaces(sql)}
        projects = browsing.projects(sql, scope.namespace.id)
    return {
        "path": scope.store.name,
        "namespace": memory.namespace,
        "namespaces": sorted({*names, memory.namespace}),
        "projects": projects,
        "is_empty": not memory.sources(limit=1),
        "weights": scope.weights,
        # What goes before and after the words of a suggested command.
        "program": "semmem" if is_on_path else shlex.join([sys.executable, "-m", "semmem"]),
        "flags": shlex.join(place),
    }


def _weights(scope: Records, request: Request) -> Weights:
    usual, given = asdict(scope.weights), request.query_params
    try:
        return Weights(**{name: float(given.get(name, usual[name])) for name in usual})
    except ValueError as error:
        raise InputError(f"A weight cannot be used: {error}") from error


def recall(
    scope: Records,
    weights: Annotated[Weights, Depends(_weights)],
    query: str = "",
    budget: Whole = limits.BUDGET,
    as_of: str | None = None,
    include_closed: bool = False,
    project: str = "",
) -> dict[str, Any]:
    scope = replace(scope, weights=weights, own_project=checks.storable(project) or None)
    wanted = facts_within(checks.number(budget, "budget"))
    request = make_request(scope, query, wanted, as_of=as_of or None, include_closed=include_closed)
    context, left_out = explain(scope, request, budget, _LEFT_OUT_SHOWN)
    is_too_early = bool(as_of) and context.weak
    if is_too_early:
        undated = make_request(scope, request.query, request.wanted)
        is_too_early = not explain(scope, undated, budget, 0)[0].weak
    with scope.read() as sql:
        shown = json_form(context) | {"hits": described(sql, context.hits)}
        unshown = described(sql, left_out)
    return {"context": shown, "left_out": unshown, "budget": budget, "is_too_early": is_too_early}


def fact(
    scope: Records, id: str, capture: str = "", label: str = "", at: str = ""
) -> dict[str, Any]:
    """A fact's quote in each source that states it. The source that was clicked comes first."""
    with scope.read() as sql:
        rows = find_fact(sql, scope.namespace, id)
        found = captures.by_id(sql, {row.capture for row in rows})
        rows.sort(
            key=lambda row: (
                found[row.capture].handle != capture,
                found[row.capture].label != label,
                str(row.span_start) != at,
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
            for row, each in zip(
                shown, described(sql, facts_at(sql, shown, scope.now())), strict=True
            )
        ]
    return {
        "places": places,
        "sources": len(by_source),
        "history": history(scope, fact_name(rows[0].fact)),
    }


def described(sql: Sql, facts: Sequence[Fact]) -> list[dict[str, Any]]:
    """The facts as plain data, each with its cells if it is a row or a record, and its run."""
    tabular = {int(fact.id, 16) for fact in facts if fact.type in ("row", "record")}
    cells = {fact_name(row.fact): row.cells() for row in occurrences.of_facts(sql, tabular)}
    ids = [present.numbered(fact.quote.capture)[1] for fact in facts]
    runs = repeats.holding(sql, ids)
    return [
        json_form(fact) | {"cells": cells.get(fact.id)} | marks_of(runs.get(id_))
        for fact, id_ in zip(facts, ids, strict=True)
    ]


def _around(sql: Sql, row: Occurrence) -> dict[str, str]:
    start = max(row.span_start - _CHARACTERS_AROUND, 0)
    before = captures.excerpt(sql, row.capture, start, row.span_start)
    after = captures.excerpt(sql, row.capture, row.span_end, row.span_end + _CHARACTERS_AROUND)
    if start:
        before = f"{present.ELLIPSIS} {before.split(' ', 1)[-1]}"
    if len(after) == _CHARACTERS_AROUND:
        after = f"{after.rsplit(' ', 1)[0]} {present.ELLIPSIS}"
    return {"before": before, "after": after}
