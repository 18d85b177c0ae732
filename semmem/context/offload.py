"""`offload`: store a tool result, and give the model a digest in its place."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from semmem import checks, present
from semmem.context.digests import digest, stub
from semmem.context.digests.plan import Result, Stored, ending
from semmem.errors import BudgetError
from semmem.ingest.own_output import note_as_shown, unmistakable
from semmem.ingest.pipeline import prepare, tool_result
from semmem.ingest.readers.binary import piped
from semmem.ingest.readers.content import as_text
from semmem.ingest.readers.decode import printed_lines
from semmem.ingest.readers.sniff import Giver
from semmem.ingest.write import Batch, Written, write
from semmem.models.tokens import within
from semmem.retrieve.passages import Passage, source_of
from semmem.runtime import savings
from semmem.runtime.scope import Scope
from semmem.store.ids import occurrence_id
from semmem.store.tables import results, settings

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
) -> str:
    """`status` is a command's exit status, or minus the signal that killed it."""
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
        if result.strip() in _NOTHING:
            return as_it_is(result) or as_it_is(result.strip()) or ""
    batch = prepare(scope, result, tool_result(source, whole, giver))
    shown = batch.raw  # the original text, with secrets redacted
    if not batch.drafts:
        return _own_output_within(scope, shown, budget)
    whole_text = as_it_is(shown)
    if whole_text is None and scope.count(str(stub("R999999"))) > budget:
        raise BudgetError(f"A budget of {budget} has no room for the result's handle; raise it.")
    with scope.write() as sql:
        written = write(sql, scope, batch, as_result=True)
        erasures = settings.counter(sql, scope.namespace.id, "erasures")
    if whole_text is not None:
        return whole_text
    stored = [*_stored(batch, written)]
    text = digest(Result(written.handle, shown, stored, query, status), budget, scope.count)
    saved = scope.count(shown) - scope.count(text) if written.is_new_result else 0
    with scope.write() as sql:
        note_as_shown(sql, scope.namespace, text)
        savings.keep_out(sql, scope.namespace.id, saved)
        # An erasure since the write may have removed words that the digest quotes.
        if erasures == settings.counter(sql, scope.namespace.id, "erasures"):
            results.keep_digest(sql, scope.namespace, int(written.handle[1:]), text)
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
    for draft, found, document in zip(batch.drafts, written.captures, batch.documents, strict=True):
        capture = found._replace(folders=0)
        rows = (row._replace(id=occurrence_id(capture.id, row.id)) for row in draft.rows)
        yield Stored(source_of(capture), document, [Passage(row, capture) for row in rows])
