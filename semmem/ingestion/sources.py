"""`ingest`: from any content to drafts, and from drafts to a receipt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from semmem import checks, limits, markup, times
from semmem.errors import InputError
from semmem.ingestion import writing
from semmem.ingestion.document import Block, Document
from semmem.ingestion.echoes import drop_echoes, is_only_echoes
from semmem.ingestion.extraction import extract
from semmem.ingestion.readers.content import read_content
from semmem.ingestion.readers.messages import as_hearsay
from semmem.ingestion.redaction import redact_content
from semmem.ingestion.writing import Draft, Written
from semmem.policy import redact_data
from semmem.records import Receipt
from semmem.scope import Scope
from semmem.store import jobs
from semmem.store.ids import fingerprint


class Prepared(NamedTuple):
    raw: str
    drafts: list[Draft]
    # How many secrets were redacted.
    refused: int


def prepare(
    scope: Scope,
    content: object,
    *,
    source: str | None,
    title: str | None = None,
    date: times.When | None = None,
    whole: bool | None = None,
    metadata: object = None,
    allow_blank: bool = False,
    from_tool: bool = False,
) -> Prepared:
    """The raw text and a draft for each source in it. There is none for semmem's own output.

    With `allow_blank`, content without readable text is kept raw instead of being refused.
    Nothing `from_tool`, or from a URL, counts as a person's words.
    """
    source = checks.optional_text(source, "source")
    title = checks.optional_text(title, "title")
    source, title = source and scope.policy.redact(source), title and scope.policy.redact(title)
    whole = None if whole is None else checks.flag(whole, "whole")
    since = None if date is None else times.span(date, "date")[0]
    details = redact_data(scope.policy, checks.metadata(metadata))
    if content is None:
        raise InputError("content is None; give text, bytes, a Path or a list of messages.")
    if isinstance(content, list | tuple) and any(isinstance(each, Path) for each in content):
        raise InputError("content is a list of paths; ingest them one by one.")
    echoes = _Echoes(scope)
    name = str(content) if isinstance(content, Path) else source or "The content"
    read, refused = redact_content(scope.policy, read_content(content, name, echoes.drop))
    fallback_title = None
    if isinstance(content, Path):
        source = source or scope.policy.redact(checks.storable(str(checks.real_path(content))))
        stem = scope.policy.redact(checks.storable(content.stem))
        fallback_title = stem.replace("_", " ").strip()
    source = source or f"text-{fingerprint(read.raw):016x}"
    drafts = []
    readable = [each for each in read.documents if any(b.text.strip() for b in each.blocks)]
    if not readable and not (echoes.found and is_only_echoes(scope, read.raw)):
        if not allow_blank and not echoes.found:
            raise InputError(f"{name} holds no readable text; there is nothing to store.")
        readable = [Document([Block(read.raw, "aside")], read.raw)]
    for found in readable:
        own_title = found.title or (None if found.source else fallback_title)
        best_title = (own_title or title) if found.source else (title or own_title)
        document = replace(
            as_hearsay(found) if from_tool or "://" in source else found,
            title=best_title and markup.shorten(best_title, limits.NAME_CHARACTERS),
            date=found.date if since is None else since,
        )
        make = partial(writing.draft, scope, found.source or source, document)
        is_whole = not found.partial if whole is None else whole
        drafts.append(make(extract(document, name), whole=is_whole, since=since, metadata=details))
    return Prepared(read.raw, drafts, refused)


def receipt(scope: Scope, written: Sequence[Written], refused: int) -> Receipt:
    with scope.read() as sql:
        pending = jobs.pending_captures(sql, scope.namespace.id)
    return Receipt(
        sources=tuple(dict.fromkeys(each.capture.source for each in written)),
        stored=sum(each.stored for each in written),
        merged=sum(each.merged for each in written),
        closed=sum(each.closed for each in written),
        refused=refused,
        pending=len(pending & {each.capture.id for each in written}),
    )


class _Echoes:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.found = False

    def drop(self, text: str) -> str:
        rest = drop_echoes(self._scope, text)
        self.found |= rest != text
        return rest
