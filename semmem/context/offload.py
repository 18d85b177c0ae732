"""`offload`: store a tool result, and give the model a digest in its place."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from semmem import checks, present
from semmem.context.digests import digest, stub
from semmem.context.digests.plan import Result, Stored
from semmem.context.interception import Shorten
from semmem.context.provenance import provenance
from semmem.errors import BudgetError
from semmem.ingest.own_output import note_as_shown, unmistakable
from semmem.ingest.pipeline import prepare, tool_result
from semmem.ingest.readers.binary import piped
from semmem.ingest.readers.content import as_text
from semmem.ingest.session import Session
from semmem.ingest.write import Batch, Written, write
from semmem.models.tokens import within
from semmem.retrieve.passages import Passage, source_of
from semmem.runtime import savings
from semmem.runtime.scope import Scope
from semmem.store.ids import occurrence_id
from semmem.store.tables import results, settings

_NOTHING = ("", "null", "None", "[]", "{}")


def offload(
    scope: Scope, result: object, *, source: str | None, query: str | None, budget: int, whole: bool
) -> str:
    checks.number(budget, "budget", 1)
    if query is not None:
        query = scope.policy.redact(checks.query(query))
    if isinstance(result, bytes | bytearray):
        result = piped(bytes(result))
    is_file = isinstance(result, bytes | bytearray | Path)
    shown = None if is_file else as_text(result, source or "The result")
    if shown is not None and shown.strip() in _NOTHING:
        return shown
    batch = prepare(scope, result if is_file else shown, tool_result(source, whole))
    shown = batch.raw  # the original text, with secrets redacted
    if not batch.drafts:
        return shown
    whole_text = unmistakable(scope, shown) if within(shown, budget, scope.count) else None
    is_small = whole_text is not None and within(whole_text, budget, scope.count)
    if not is_small and scope.count(str(stub("R999999"))) > budget:
        raise BudgetError(f"A budget of {budget} has no room for the result's handle; raise it.")
    with scope.write() as sql:
        written = write(sql, scope, batch, as_result=True)
        erasures = settings.counter(sql, scope.namespace.id, "erasures")
    if is_small and whole_text is not None:
        return whole_text
    text = digest(
        Result(written.handle, shown, [*_stored(batch, written)], query), budget, scope.count
    )
    saved = scope.count(shown) - scope.count(text) if written.is_new_result else 0
    with scope.write() as sql:
        note_as_shown(sql, scope.namespace, text)
        savings.keep_out(sql, scope.namespace.id, saved)
        # An erasure since the write may have removed words that the digest quotes.
        if erasures == settings.counter(sql, scope.namespace.id, "erasures"):
            results.keep_digest(sql, scope.namespace, int(written.handle[1:]), text)
    return text


def shortener(session: Session, tool: str, arguments: Mapping[str, object]) -> Shorten:
    """Offloads the large texts in one call's result. A text that fits is not even stored."""
    scope = session.scope
    source, query = provenance(scope.policy, tool, arguments)

    def shorten(text: str, budget: int) -> str:
        if not text.strip() or (
            within(text, budget, scope.count) and not present.imitates_us(text)
        ):
            return text
        shown = offload(scope, text, source=source, query=query, budget=budget, whole=False)
        session.wrote()
        return shown

    return shorten


def _stored(batch: Batch, written: Written) -> Iterator[Stored]:
    """Taken from the batch and not the store, so that later writes cannot alter a digest."""
    for draft, found, document in zip(batch.drafts, written.captures, batch.documents, strict=True):
        capture = found._replace(folders=0)
        rows = (row._replace(id=occurrence_id(capture.id, row.id)) for row in draft.rows)
        yield Stored(source_of(capture), document, [Passage(row, capture) for row in rows])
