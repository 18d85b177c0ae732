"""`offload`: store a tool result, and give the model a digest in its place."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from semmem import checks, present
from semmem.context import repeating
from semmem.context.calls import Call
from semmem.context.digests import digest, stub, with_changes
from semmem.context.digests.plan import Result, Stored, ending
from semmem.context.provenance import provenance
from semmem.errors import BudgetError
from semmem.ingest.blocks import Block, Document
from semmem.ingest.own_output import note_as_shown, unmistakable
from semmem.ingest.pipeline import prepare, tool_result
from semmem.ingest.readers.binary import piped
from semmem.ingest.readers.content import as_text, read_content
from semmem.ingest.readers.decode import printed_lines
from semmem.ingest.readers.sniff import Giver
from semmem.ingest.session import Session
from semmem.ingest.write import Batch, Written
from semmem.models.tokens import within
from semmem.retrieve.named import captures_numbered, raw_text
from semmem.retrieve.passages import source_of
from semmem.retrieve.runs import marked
from semmem.runtime import savings
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import occurrence_id
from semmem.store.tables import captures, occurrences, repeats, results, settings
from semmem.store.tables.repeats import Run

_NOTHING = ("", "null", "None", "[]", "{}")


def offload(
    scope: Scope,
    result: object,
    *,
    source: str | None,
    query: str | None,
    budget: int,
    whole: bool = False,
    giver: Giver = "tool",
    status: int | None = None,
    call: Call | None = None,
    passes_as: str | None = None,
) -> str:
    """Store a result, and return what the model is shown.

    Args:
        status: A command's exit status, or minus the signal that killed it.
        call: With it, the result repeats that call's last, whatever either holds.
        passes_as: The text to show in place of a digest, with what changed.
    """
    checks.number(budget, "budget", 1)
    if query is not None:
        query = scope.policy.redact(checks.query(query))
    if isinstance(result, bytes | bytearray):
        result = piped(bytes(result))

    def as_it_is(text: str) -> str | None:
        if giver == "command":
            text = printed_lines(text)
        if not within(text, budget, scope.count):
            return None
        text = unmistakable(scope, text)
        if notice := ending(status):
            text = f"{text.rstrip()}\n{notice}".lstrip("\n")
        return text if within(text, budget, scope.count) else None

    if not isinstance(result, bytes | Path):
        result = as_text(result, source or "The result")
        if result.strip() in _NOTHING and not (call and repeating.has_run(scope, call)):
            return as_it_is(result) or as_it_is(result.strip()) or ""
    if isinstance(result, str) and not result.strip():
        result = Document([Block(result, "aside")], result)  # no reader takes an empty text
    if source is not None:
        source = scope.policy.redact(checks.text(source, "source"))
        if call:
            source = repeating.name_for(scope, source, call, is_command=giver == "command")
    batch = prepare(scope, result, tool_result(source, whole, giver))
    shown = batch.raw  # the original text, with secrets redacted
    if not batch.drafts:
        return passes_as or _own_output_within(scope, shown, budget)
    whole_text = as_it_is(shown) if passes_as is None else passes_as
    if whole_text is None and scope.count(str(stub("R999999"))) > budget:
        raise BudgetError(f"A budget of {budget} has no room for the result's handle; raise it.")
    with scope.write() as sql:
        written, run = repeating.write_run(
            sql, scope, batch, repeating.Origin(source, call, status)
        )
        erasures = settings.counter(sql, scope.namespace.id, "erasures")
    if whole_text is not None and run.repeats is None:
        return whole_text
    earlier = _earlier(scope, run, giver)
    found = Result(run.handle, shown, [*_stored(batch, written)], query, status, earlier)
    if whole_text is None:
        text = added = digest(found, budget, scope.count)
    else:
        text = with_changes(whole_text, found, budget, scope.count)
        if text == whole_text:
            return text
        added = text.removeprefix(whole_text.rstrip())
    with scope.write() as sql:
        note_as_shown(sql, scope.namespace, added)
        if whole_text is None and written.is_new_result:
            savings.keep_out(sql, scope.namespace.id, scope.count(shown) - scope.count(text))
        # An erasure since the write may have removed words that the digest quotes.
        if erasures == settings.counter(sql, scope.namespace.id, "erasures"):
            results.keep_digest(sql, scope.namespace, run.number, text)
    return text


def _earlier(scope: Scope, run: Run, giver: Giver) -> Result | None:
    """The run that `run` repeats, as it is stored now: what was erased of it is not in it."""
    if run.repeats is None:
        return None
    with scope.read() as sql:
        if (before := repeats.numbered(sql, scope.namespace, run.repeats)) is None:
            return None
        return stored_result(sql, scope, before, giver)


def stored_result(sql: Sql, scope: Scope, run: Run, giver: Giver) -> Result:
    raw, sources = raw_text(sql, scope.namespace, run.number), []
    for capture in captures_numbered(sql, scope.namespace, run.handle):
        text = captures.text(sql, capture.id, raw=True)
        documents = read_content(text, capture.source, str, giver).documents
        cited = marked(scope, capture._replace(folders=0), run._replace(project=None))
        rows = (row for row in occurrences.of_capture(sql, capture.id) if row.origin != "model")
        document = documents[0] if documents else Document([], text)
        sources.append(Stored(source_of(cited), document, cited, [*rows]))
    return Result(run.handle, raw, sources, None, run.status)


def offload_call(
    session: Session,
    tool: str,
    arguments: Mapping[str, object],
    result: object,
    *,
    budget: int,
    whole: bool = False,
    defaults: Mapping[str, object] | None = None,
) -> str:
    """`offload` for a call in this process. `defaults` are those of the tool's parameters."""
    scope = session.scope
    source, query = provenance(scope.policy, tool, arguments)
    call = Call.of(scope.policy, tool, {**(defaults or {}), **arguments}, scope.project)
    text = offload(scope, result, source=source, query=query, budget=budget, whole=whole, call=call)
    session.wrote()
    return text


def _own_output_within(scope: Scope, text: str, budget: int) -> str:
    """As much as fits of what semmem itself showed, all of which is stored already."""
    if within(text, budget, scope.count):
        return text
    parts = [part for section in present.sections(text) for part in section.parts]

    def mark(chosen: Sequence[present.Part]) -> list[present.Notice]:
        return [present.Say.PART_SHOWN() + present.Say.SEARCH_OR_READ()]

    return present.fit(parts, list, budget, scope.count, mark=mark).text


def _stored(batch: Batch, written: Written) -> Iterator[Stored]:
    """Taken from the batch and not the store, so that later writes cannot alter a digest."""
    added = {id_: [*rows] for id_, rows in groupby(written.rows, attrgetter("capture"))}
    for draft, found, document in zip(batch.drafts, written.captures, batch.documents, strict=True):
        capture = found._replace(folders=0)
        first_id = occurrence_id(capture.id, 0)
        rows = added.get(capture.id) or [row.moved(first_id) for row in draft.rows]
        yield Stored(source_of(capture), document, capture, rows)
