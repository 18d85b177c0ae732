"""How much a namespace holds."""

from semmem.records import Stats
from semmem.runtime import savings
from semmem.runtime.scope import Scope
from semmem.store import disk
from semmem.store.tables import (
    catalog,
    jobs,
    ledger,
    settings,
    threads,
    topics,
    validity,
)
from semmem.upkeep.consolidation import why_not_due


def stats(scope: Scope) -> Stats:
    namespace = scope.namespace.id
    with scope.read() as sql:
        stored = settings.load(sql)
        still_open, closed = validity.count_facts(sql, namespace, scope.now())
        kept_out, read_back = savings.totals(sql, namespace)
        taken = disk.of_sources(sql, scope.store, namespace)
        return Stats(
            path=scope.store.name,
            namespace=scope.namespace.name,
            backend=stored.backend,
            quantization=stored.quantization,
            embedder=stored.embedder,
            sources=catalog.count_sources(sql, namespace),
            facts=still_open,
            closed=closed,
            pending=len(jobs.pending_captures(sql, namespace)),
            rejected=settings.counter(sql, namespace, "rejected"),
            threads=len(threads.of_namespace(sql, namespace)),
            topics=len(topics.of_namespace(sql, namespace)),
            consolidation_due=why_not_due(sql, namespace, scope.now()) is None,
            bill=ledger.bill(sql, namespace),
            tokens_kept_out=kept_out,
            tokens_read_back=read_back,
            tokens_saved=kept_out - read_back,
            results_bytes=taken.results,
            documents_bytes=taken.documents,
            keyword_index_bytes=disk.of_keyword_index(sql, scope.store),
            vector_index_bytes=disk.of_vector_index(sql, scope.store),
            disk_bytes=disk.of_store(sql, scope.store),
        )
