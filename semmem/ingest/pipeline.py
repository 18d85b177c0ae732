"""From any content to facts that are ready to write: read, redact, split, find duplicates."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from semmem import checks, limits, present
from semmem.errors import InputError
from semmem.ingest.blocks import Block, Content, Document
from semmem.ingest.duplicates import as_occurrences
from semmem.ingest.own_output import is_only_notices, is_own_output, without_own_output
from semmem.ingest.readers.content import read_content
from semmem.ingest.readers.messages import as_hearsay
from semmem.ingest.readers.sniff import Giver
from semmem.ingest.redact import redact
from semmem.ingest.split import split
from semmem.ingest.write import Batch, Draft
from semmem.runtime.scope import Scope
from semmem.store.ids import fingerprint
from semmem.store.tables.captures import NewCapture
from semmem.store.tables.occurrences import Occurrence
from semmem.text import printing, times
from semmem.text.policy import redact_data


@dataclass(frozen=True)
class Details:
    """What the caller says about some content. The first five are the arguments of `ingest`."""

    source: str | None = None
    title: str | None = None
    date: times.When | None = None
    whole: bool | None = None
    metadata: Any = None
    # Content with no readable text is kept raw, instead of being refused.
    allow_blank: bool = False
    # Treat all of the content as tool output, even messages that claim the user role.
    from_tool: bool = False
    # Decides how text of no clear format is read.
    giver: Giver = "person"


def tool_result(source: str | None, whole: bool = False, giver: Giver = "tool") -> Details:
    return Details(source, whole=whole, allow_blank=True, from_tool=True, giver=giver)


def prepare(scope: Scope, content: object, details: Details) -> Batch:
    """Build a draft for each source in `content`, skipping semmem's own output. Stores nothing."""
    details = _checked(scope, details)
    name = str(content) if isinstance(content, Path) else details.source or "The content"
    found = _read(scope, content, name, details)
    found, secrets = redact(scope.policy, found)
    drafts, documents = [], [*_described(scope, found, content, details)]
    for document in documents:
        statements = split(document, name)
        rows = as_occurrences(scope.namespace.id, document, statements)
        capture = _new_capture(scope, document, rows, details)
        drafts.append(Draft(capture, rows, [statement.turn for statement in statements]))
    warnings = tuple(warning for each in found.documents for warning in each.warnings)
    return Batch(drafts, found.raw, secrets, warnings, documents)


def _checked(scope: Scope, details: Details) -> Details:
    source = checks.optional_text(details.source, "source")
    title = checks.optional_text(details.title, "title")
    _since(details)  # a bad date is refused before the slow work
    return replace(
        details,
        source=source and scope.policy.redact(source),
        title=title and scope.policy.redact(title),
        whole=None if details.whole is None else checks.flag(details.whole, "whole"),
        metadata=redact_data(scope.policy, checks.metadata(details.metadata)),
    )


def _since(details: Details) -> int | None:
    return None if details.date is None else times.span(details.date, "date")[0]


def _read(scope: Scope, content: object, name: str, details: Details) -> Content:
    if isinstance(content, Document):
        return Content(content.raw, [content])
    found = read_content(content, name, partial(without_own_output, scope), details.giver)
    readable = [each for each in found.documents if any(b.text.strip() for b in each.blocks)]
    if is_own_output(scope, found.raw):
        return Content(found.raw, [])
    if readable and not is_only_notices(scope, found.raw):
        return Content(found.raw, readable)
    if not details.allow_blank and not present.may_be_ours(found.raw):
        raise InputError(f"{name} holds no readable text; there is nothing to store.")
    return Content(found.raw, [Document([Block(found.raw, "aside")], found.raw)])


def _described(
    scope: Scope, found: Content, content: object, details: Details
) -> Iterator[Document]:
    """Fill in each document's source, title and date from itself, the caller or the file name."""
    source, file_title, since = details.source, None, _since(details)
    if isinstance(content, Path):
        source = source or scope.policy.redact(checks.storable(str(checks.real_path(content))))
        file_title = scope.policy.redact(checks.storable(content.stem)).replace("_", " ").strip()
    source = source or f"text-{fingerprint(found.raw):016x}"
    for each in found.documents:
        title = each.title or details.title if each.source else details.title or each.title
        title = title or (None if each.source else file_title)
        date = each.date if since is None else since
        # A program's own list of undated messages is a conversation that it has just had.
        is_live = isinstance(content, list | tuple | dict) and not details.from_tool
        if date is None and is_live and each.times and not any(each.times):
            date = scope.now()
        yield replace(
            as_hearsay(each) if details.from_tool or "://" in source else each,
            source=each.source or source,
            title=title and printing.shorten(title, limits.NAME_CHARACTERS),
            date=date,
            partial=each.partial if details.whole is None else not details.whole,
        )


def _new_capture(
    scope: Scope, document: Document, rows: list[Occurrence], details: Details
) -> NewCapture:
    since, whole = _since(details), not document.partial
    # This hash is saved in existing stores, so its inputs must not change.
    digest = fingerprint(
        *(document.raw, document.origin, document.title, whole, since),
        json.dumps(details.metadata, sort_keys=True),
        [(row.kind, row.importance, row.key) for row in rows[:1] if row.origin == "note"],
        # Hash today's date for an undated event: repeated on another day, it is a new event.
        [scope.now() // times.DAY for row in rows[:1] if row.kind == "event" and since is None],
    )
    about = (document.origin, whole, document.title, document.date, details.metadata, since)
    return NewCapture(str(document.source), digest, *about, document.raw, document.clean_text())
