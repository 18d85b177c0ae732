"""`offload`: store a tool result, and give the model a digest in its place."""

from collections.abc import Callable, Sequence
from pathlib import Path

from semmem import checks, limits
from semmem.errors import BudgetError
from semmem.ingest.pipeline import prepare, tool_result
from semmem.ingest.readers.content import as_text
from semmem.ingest.write import write
from semmem.models.tokens import within
from semmem.retrieve.candidates import Request
from semmem.retrieve.search import excerpt, facts_within
from semmem.runtime.scope import Scope
from semmem.store.ids import occurrence_id
from semmem.text import markup

DIGEST_BUDGET = 150
# Up to this many facts are embedded at once, which takes no longer than storing them.
_EMBED_AT_ONCE = 24
_OPENING_FACTS = 30
_NOTHING = ("", "null", "None", "[]", "{}")


def offload(
    scope: Scope,
    result: object,
    *,
    source: str | None,
    query: str | None,
    budget: int,
    whole: bool,
    embed: Callable[[Sequence[int]], bool],
) -> str:
    """`embed` is asked to embed some captures at once, and says whether it did."""
    checks.number(budget, "budget", 1)
    if query is not None:
        query = scope.policy.redact(checks.query(query))
    is_file = isinstance(result, bytes | bytearray | Path)
    shown = None if is_file else as_text(result, source or "The result")
    if shown is not None and shown.strip() in _NOTHING:
        return shown
    batch = prepare(scope, result if is_file else shown, tool_result(source, whole))
    shown = batch.raw  # as it came, with its secrets redacted
    if not batch.drafts:
        return shown
    is_small = within(shown, budget, scope.count)
    if not is_small and scope.count(_footer("R999999", 10**6)) > budget:
        raise BudgetError(f"A budget of {budget} has no room for the result's handle; raise it.")
    with scope.write() as sql:
        written = write(sql, scope, batch, as_result=True)
    ids, facts = [capture.id for capture in written.captures], written.stored + written.merged
    embedded = facts <= _EMBED_AT_ONCE and not is_small and embed(ids)
    if is_small:
        return shown
    openings = [
        occurrence_id(capture, position)
        for capture in ids[:_OPENING_FACTS]
        for position in range(_OPENING_FACTS // len(ids) + 1)
    ]
    request = Request(
        (query or "")[: limits.QUERY_CHARACTERS],
        facts_within(budget),
        include_closed=True,
        captures=sorted(set(ids)),
        seeds=openings,
    )
    footer = _footer(written.handle, facts)
    return excerpt(scope, request, budget, footer, embedded=embedded and bool(query))


def _footer(handle: str, facts: int) -> str:
    return markup.notice(f"all {facts} facts are stored as {handle}; search or read for more")
