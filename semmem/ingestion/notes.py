"""`remember`: one fact, as written."""

from __future__ import annotations

from typing import NamedTuple, get_args

from semmem import checks, limits, times
from semmem.errors import InputError
from semmem.ingestion import writing
from semmem.ingestion.document import Block, Document
from semmem.ingestion.echoes import drop_echoes
from semmem.ingestion.extraction import Statement
from semmem.policy import redact_data, refuse_secrets
from semmem.records import Fact, Kind
from semmem.retrieval.facts import facts_at, find_fact
from semmem.scope import Scope
from semmem.store import occurrences
from semmem.upkeep import closing

DEFAULT_SOURCE = "notes"
_LONGEST_KEY = 200


class Note(NamedTuple):
    fact: Fact
    capture: int


def write_note(
    scope: Scope,
    text: str,
    source: str | None,
    *,
    date: times.When | None,
    kind: Kind,
    importance: float,
    key: str | None,
    replaces: str | Fact | None,
    metadata: object,
) -> Note:
    text = checks.text(text, "text", limits.FACT_CHARACTERS)
    if kind not in get_args(Kind):
        raise InputError(f"kind must be one of {', '.join(get_args(Kind))}, not {kind!r}.")
    key = None if key is None else checks.text(key, "key", _LONGEST_KEY)
    refuse_secrets(scope.policy, f"{key}: {text}" if key else text)
    if not drop_echoes(scope, text).strip():
        raise InputError("This text came from the memory, so it is already stored.")
    since = None if date is None else times.span(date, "date")[0]
    statement = Statement(
        text,
        0,
        len(text),
        "note",
        kind=kind,
        importance=checks.fraction(importance, "importance"),
        key=key,
    )
    draft = writing.draft(
        scope,
        scope.policy.redact(checks.optional_text(source, "source") or DEFAULT_SOURCE),
        Document([Block(text, "line")], text, date=since, origin="note"),
        [statement],
        whole=False,
        since=since,
        metadata=redact_data(scope.policy, checks.metadata(metadata)),
    )
    with scope.write() as sql:
        replaced = [] if replaces is None else find_fact(sql, scope.namespace, replaces)
        capture = writing.write(sql, scope, draft).capture
        (note,) = occurrences.of_capture(sql, capture.id)
        replaced = closing.with_spoken_quotes(sql, replaced)
        closing.replace(sql, replaced, note, capture.valid_from, scope.now(), "replaced")
        closing.settle_key(sql, note, scope.now())
        return Note(
            facts_at(sql, occurrences.of_capture(sql, capture.id), scope.now())[0], capture.id
        )
