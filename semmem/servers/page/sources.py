"""The web page's view of one source's text."""

from typing import Any

from semmem.runtime.scope import Scope
from semmem.servers.page.arguments import Records, SourceName, Whole, required
from semmem.store import browsing
from semmem.store.db.protocol import Sql
from semmem.store.ids import fact_name
from semmem.store.tables import captures, results
from semmem.store.tables.captures import Capture
from semmem.text.times import to_datetime
from semmem.upkeep.erasure.targets import name_of

_FACTS_A_PAGE = 400
_CHARACTERS_BEFORE = 1_500
_MOST_CAPTURES = 50


def text(
    scope: Records, name: SourceName, capture: str = "", start: Whole = 0, at: Whole = 0
) -> dict[str, Any]:
    """A page of one capture, from the offset `start`, or from shortly before the offset `at`."""
    with scope.read() as sql:
        every = captures.of_source(sql, scope.namespace, name)[::-1]
        current = next((each for each in every if each.valid_to is None), every[0])
        handles = {each.handle: each for each in every} | {"": current}
        shown = required(handles.get(capture), "version")
        listed = dict.fromkeys([*every[:_MOST_CAPTURES], shown])
        return {
            "name": name,
            "erased_as": name_of(shown),
            "title": shown.title,
            "capture": shown.handle,
            "captures": [_version(each) for each in listed],
            "digest": _digest(sql, scope, shown),
            **_pieces(sql, scope, shown, start or max(at - _CHARACTERS_BEFORE, 0)),
        }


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
