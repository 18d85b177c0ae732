"""`offload`: store a tool result, and give the model a digest in its place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from semmem import checks, limits, markup
from semmem.errors import BudgetError
from semmem.ingestion import sources, writing
from semmem.ingestion.readers.content import as_text
from semmem.ingestion.writing import Draft
from semmem.models.tokens import within
from semmem.retrieval import searching
from semmem.retrieval.candidates import Request
from semmem.scope import Scope
from semmem.store import results
from semmem.store.ids import occurrence_id

DIGEST_BUDGET = 150
# So few facts are embedded in about the time that storing them takes.
_EMBED_AT_ONCE = 24
_OPENING_FACTS = 30
_NOTHING = ("", "null", "None", "[]", "{}")


@dataclass(frozen=True)
class StoredResult:
    handle: str
    captures: list[int]
    facts: int


def store_result(
    scope: Scope, raw: str, drafts: Sequence[Draft], *, replayed: bool = False
) -> StoredResult:
    """Durable and searchable by keyword when this returns. Its embedding is queued."""
    with scope.write() as sql:
        ids = [writing.write(sql, scope, draft, replayed=replayed).capture.id for draft in drafts]
        number = results.ensure(sql, scope.namespace, raw, ids)
    return StoredResult(f"R{number}", ids, sum(len(draft.rows) for draft in drafts))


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
    raw, drafts, _ = sources.prepare(
        scope,
        result if is_file else shown,
        source=source,
        whole=whole,
        allow_blank=True,
        from_tool=True,
    )
    shown = raw  # as it came, but for its secrets
    if not drafts:
        return shown
    is_small = within(shown, budget, scope.count)
    if not is_small and scope.count(_footer("R999999", 10**6)) > budget:
        raise BudgetError(f"A budget of {budget} has no room for the result's handle; raise it.")
    stored = store_result(scope, raw, drafts)
    embedded = stored.facts <= _EMBED_AT_ONCE and not is_small and embed(stored.captures)
    if is_small:
        return shown
    openings = [
        occurrence_id(capture, position)
        for capture in stored.captures[:_OPENING_FACTS]
        for position in range(_OPENING_FACTS // len(stored.captures) + 1)
    ]
    request = Request(
        (query or "")[: limits.QUERY_CHARACTERS],
        searching.facts_within(budget),
        include_closed=True,
        captures=sorted(set(stored.captures)),
        seeds=openings,
    )
    footer = _footer(stored.handle, stored.facts)
    return searching.excerpt(scope, request, budget, footer, embedded=embedded and bool(query))


def _footer(handle: str, facts: int) -> str:
    return markup.notice(f"all {facts} facts are stored as {handle}; search or read for more")
