"""Answering a question about a source as a whole, which no sentence answers by matching it."""

from collections import Counter
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import PurePath
from typing import NamedTuple

from semmem.retrieve.candidates import Request, by_keywords
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.tables import captures, catalog, occurrences, positions
from semmem.text.names import words
from semmem.text.synopsis import is_mostly_prose, section_openings, synopsis
from semmem.text.whole_questions import Asked, asked_of_the_whole

_FEW_DOCUMENTS, _NEWEST_CAPTURES, _NEWEST_NAMES = 5, 50, 1_000
_OFTEN = 5


class Synopsis(NamedTuple):
    # The occurrences to show, the most telling first.
    ids: list[int]
    # Whether the question could as well mean other documents.
    is_a_guess: bool


def synopsis_for(sql: Sql, scope: Scope, request: Request) -> Synopsis | None:
    asked = asked_of_the_whole(request.query)
    if asked is None or (asked.needs_a_name and not asked.own):
        return None
    if asked.own:
        meant = _named(sql, scope, request, asked)
    else:
        meant = [*request.listed(sql, scope.namespace)]
    newest = sorted(filter(request.allows, meant), reverse=True)[:_NEWEST_CAPTURES]
    documents = filter(None, (_synopsis_of(sql, request, capture) for capture in newest))
    found = [*islice(documents, _FEW_DOCUMENTS + 1)]
    ids = [id_ for turn in zip_longest(*found[:_FEW_DOCUMENTS]) for id_ in turn if id_]
    return Synopsis(ids[: 2 * request.wanted], len(found) > _FEW_DOCUMENTS) if ids else None


def _named(sql: Sql, scope: Scope, request: Request, asked: Asked) -> list[int]:
    """The captures of each source that has the question's own words in its title, name or label."""
    own = asked.own
    # One plain word of a title, such as "baselines", more likely asks about that thing.
    is_a_name = any(word.is_a_name for word in own) or (len(own) > 1 and not asked.needs_a_name)
    name, namespace = " ".join(word.written for word in own), scope.namespace
    wanted, found = set(words(name)), list[int]()
    for label, source, title in catalog.newest_sources(sql, namespace.id, _NEWEST_NAMES):
        file = PurePath(source)
        is_all_of_it = wanted in (set(words(file.stem)), set(words(title or "")))
        if is_all_of_it or (
            is_a_name and wanted <= {*words(f"S{label} {file.name} {title or ''}")}
        ):
            found += (each.id for each in captures.of_source(sql, namespace, source))
    # "The Acme report" is the one that speaks most of Acme, whatever its title.
    if not found and own[-1].qualifies_a_source and name[0].isupper():
        rows = occurrences.by_id(sql, by_keywords(sql, scope, replace(request, query=name)))
        mentions = Counter(row.capture for row in rows if wanted <= set(words(row.text)))
        return [capture for capture, count in mentions.items() if count >= _OFTEN]
    return found


def _synopsis_of(sql: Sql, request: Request, capture: int) -> list[int]:
    """Empty if the capture is no document, but a chat, a note, data or output."""
    if "prose" not in positions.types_in(sql, capture):
        return []
    rows = [*filter(request.admits, occurrences.of_capture(sql, capture))]
    rows = [row for row in rows if row.origin == "source" and not row.speaker]
    if not is_mostly_prose(rows):
        return []
    return [rows[at].id for at in dict.fromkeys([*synopsis(rows), *section_openings(rows)])]
