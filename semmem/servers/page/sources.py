"""The web page's view of one source's text."""

from typing import Any

from semmem.present.rows import table_of
from semmem.runtime.scope import Scope
from semmem.servers.page.arguments import Records, Whole
from semmem.servers.page.versions import InView
from semmem.store import browsing
from semmem.store.db.protocol import Sql
from semmem.store.ids import fact_name
from semmem.store.tables import captures, results
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.times import iso_day

_FACTS_A_PAGE = 400
_CHARACTERS_BEFORE, _LINES_BEFORE = 4_000, 60


def text(scope: Records, versions: InView, start: Whole = 0, at: Whole = 0) -> dict[str, Any]:
    """A page of one capture, from the offset `start`, or from shortly before the offset `at`."""
    capture, run = versions.shown
    with scope.read() as sql:
        digest = run and results.digest_of(sql, scope.namespace, run.number)
        clean = captures.text(sql, capture.id)
        page = _blocks(sql, scope, capture, clean, start or _opening_before(clean, at))
    return {"title": capture.title, "digest": digest, **page}


def _opening_before(clean: str, at: int) -> int:
    """Where the earliest paragraph shortly before `at` opens, or else the earliest line."""
    start = max(at - _CHARACTERS_BEFORE, 0)
    lines = clean[start:at].split("\n")[-_LINES_BEFORE:]
    if (start := at - len("\n".join(lines))) <= 0:
        return 0
    openings = (clean.find(mark, start, at) for mark in ("\n\n", "\n"))
    return next((each for each in openings if each > 0), at)


def _blocks(sql: Sql, scope: Scope, capture: Capture, clean: str, start: int) -> dict[str, Any]:
    """Paragraphs, tables and listings of facts. With the text before each, they are the text."""
    rows = browsing.in_text_order(sql, capture.id, start, _FACTS_A_PAGE + 1)
    blocks: list[list[dict[str, Any]]] = []
    done = min(start, rows[0].span_start) if rows else start
    together: list[Occurrence] = []
    for row in rows[:_FACTS_A_PAGE]:
        before = clean[done : row.span_start]
        if not together or not _continues(together, row, before):
            together = []
            blocks.append([])
        together.append(row)
        blocks[-1].append(
            {
                "before": before,
                "text": clean[max(done, row.span_start) : row.span_end],
                "id": fact_name(row.fact),
                "at": row.span_start,
                "cells": row.cells(),
                "day": (told_at := capture.told_at(row)) and iso_day(told_at),
                "is_open": row.holds_at(scope.now()),
                **{key: getattr(row, key) for key in ("type", "heading", "page", "line", "block")},
            }
        )
        done = max(done, row.span_end)
    has_more = len(rows) > _FACTS_A_PAGE
    after = "" if has_more else clean[done:]
    return {"blocks": blocks, "after": after, "start": start, "next": done if has_more else None}


def _continues(block: list[Occurrence], row: Occurrence, between: str) -> bool:
    first, last = block[0], block[-1]
    if row.type != last.type:
        return False
    if row.type == "prose":
        return "\n\n" not in between
    if row.block == last.block:
        return True
    if table_of(first) and table_of(row):
        return table_of(first) == table_of(row) and row.page == last.page
    if between.strip():
        return False
    if row.type == "code":  # a fence between two listings leaves only a hole in their numbers
        breaks = (last.text + between).count("\n")
        return last.line is not None and row.line == last.line + breaks
    return row.heading == first.heading
