"""The web page's work on one source: adding it, showing its text, and erasing it."""

from typing import Any

from semmem import checks
from semmem.ingest.pipeline import Details
from semmem.memory import AgentMemory
from semmem.retrieve.read import captures_named
from semmem.runtime.scope import Scope
from semmem.servers.page.arguments import Given, required, source_named, whole
from semmem.store import browsing
from semmem.store.db.protocol import Sql
from semmem.store.ids import fact_name
from semmem.store.tables import captures, jobs, results
from semmem.store.tables.captures import Capture
from semmem.text.times import to_datetime

_FACTS_A_PAGE = 400
_CHARACTERS_BEFORE = 1_500
_MOST_CAPTURES = 50


def add(memory: AgentMemory, given: Given, content: bytes) -> dict[str, Any]:
    """Store a file or pasted text. The page then asks for the embedding, and shows its progress."""
    name = checks.text(given["name"], "name") if given.get("name", "").strip() else None
    written = memory._session.store(content, Details(name))
    memory._session.wrote()
    counts = {key: getattr(written, key) for key in ("stored", "merged", "closed", "secrets")}
    labels = [*dict.fromkeys(capture.label for capture in written.captures)]
    return counts | {"labels": labels, "warnings": written.warnings}


def still_to_embed(memory: AgentMemory, _: Given) -> int:
    scope = memory._scope
    with scope.read() as sql:
        return sum(job.size for job in jobs.queued(sql, jobs.EMBED, namespace=scope.namespace.id))


def text(memory: AgentMemory, given: Given) -> dict[str, Any]:
    """A page of one capture, from the offset `start`, or from shortly before the offset `at`."""
    scope = memory._scope
    with scope.read() as sql:
        name = source_named(sql, scope, given)
        every = captures_named(sql, scope.namespace, name)[::-1]
        current = next((each for each in every if each.valid_to is None), every[0])
        handles = {each.handle: each for each in every} | {"": current}
        capture = required(handles.get(given.get("capture", "")), "version")
        start = whole(given, "start", max(whole(given, "at", 0) - _CHARACTERS_BEFORE, 0))
        listed = dict.fromkeys([*every[:_MOST_CAPTURES], capture])
        return {
            "name": name,
            "title": capture.title,
            "capture": capture.handle,
            "captures": [_version(each) for each in listed],
            "digest": _digest(sql, scope, capture),
            **_pieces(sql, scope, capture, start),
        }


def erase(memory: AgentMemory, given: Given, *, dry_run: bool = False) -> dict[str, Any]:
    with memory._scope.read() as sql:
        name = source_named(sql, memory._scope, given)
    outcome = memory.erase(source=name, dry_run=dry_run)
    return outcome.to_dict() | {"facts": outcome.facts[:5]}


def _version(capture: Capture) -> dict[str, Any]:
    stored_at, is_outdated = to_datetime(capture.recorded_at), capture.valid_to is not None
    return {"capture": capture.handle, "stored_at": stored_at, "is_outdated": is_outdated}


def _digest(sql: Sql, scope: Scope, capture: Capture) -> dict[str, Any] | None:
    if not (number := max(results.holding(sql, [capture.id]), default=None)):
        return None
    return {"handle": f"R{number}", "text": results.digest_of(sql, scope.namespace, number)}


def _pieces(sql: Sql, scope: Scope, capture: Capture, start: int) -> dict[str, Any]:
    """Each fact with the text before it, such as a heading, so that together they are the text."""
    rows = browsing.in_text_order(sql, capture.id, start, _FACTS_A_PAGE + 1)
    clean, pieces = captures.text(sql, capture.id), []
    done = min(start, rows[0].span_start) if rows else start
    for row in rows[:_FACTS_A_PAGE]:
        pieces.append(
            {
                "before": clean[done : row.span_start],
                "text": clean[max(done, row.span_start) : row.span_end],
                "id": fact_name(row.fact),
                "at": row.span_start,
                "cells": row.cells(),
                "is_open": row.holds_at(scope.now()),
                **{key: getattr(row, key) for key in ("type", "heading", "page", "line")},
            }
        )
        done = max(done, row.span_end)
    has_more = len(rows) > _FACTS_A_PAGE
    after = "" if has_more else clean[done:]
    return {"items": pieces, "after": after, "start": start, "next": done if has_more else None}
