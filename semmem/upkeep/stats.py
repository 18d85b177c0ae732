"""How much a namespace holds."""

from __future__ import annotations

from semmem.records import Stats
from semmem.scope import Scope
from semmem.store import jobs, ledger, settings
from semmem.upkeep.consolidation import why_not_due


def stats(scope: Scope) -> Stats:
    namespace = scope.namespace.id
    with scope.read() as sql:
        stored = settings.load(sql)
        ((facts, still_open),) = sql.all(
            """SELECT COUNT(DISTINCT fact), COUNT(DISTINCT CASE
                WHEN valid_to IS NULL OR (valid_to > closed_at AND valid_to > ?) THEN fact END)
            FROM occurrences WHERE namespace = ?""",
            *(scope.now(), namespace),
        )
        return Stats(
            path=scope.store.name,
            namespace=scope.namespace.name,
            backend=stored.backend,
            quantization=stored.quantization,
            embedder=stored.embedder,
            sources=sql.value("SELECT COUNT(*) FROM sources WHERE namespace = ?", namespace),
            facts=still_open,
            closed=facts - still_open,
            pending=len(jobs.pending_captures(sql, namespace)),
            rejected=settings.counter(sql, namespace, "rejected"),
            threads=sql.value("SELECT COUNT(*) FROM threads WHERE namespace = ?", namespace),
            topics=sql.value("SELECT COUNT(*) FROM topics WHERE namespace = ?", namespace),
            consolidation_due=why_not_due(sql, namespace, scope.now()) is None,
            bill=ledger.bill(sql, namespace),
        )
