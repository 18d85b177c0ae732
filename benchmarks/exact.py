"""A store's vector index against exact search, without holding all its vectors in memory."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

import numpy as np

from semmem import AgentMemory
from semmem.admin.quantization_engines import RESCORED, K
from semmem.store.ids import partition
from semmem.store.tables import vectors


def index_recall(memory: AgentMemory, questions: Sequence[str]) -> float:
    """Recall@10 once rescored, for a store of open facts in one namespace. A tie counts."""
    scope = memory._scope
    queries = scope.embedding.documents(questions, scope.meter)
    partitions = [partition(scope.namespace.id, closed=False)]
    found = [scope.store.local_index.search(query, RESCORED, partitions, None) for query in queries]
    best = np.full((K, len(queries)), -1, np.float32)
    with scope.read() as sql:
        rows = sql.stream(
            """SELECT COALESCE(original.vector, v.vector)
            FROM vectors v LEFT JOIN vectors original ON original.id = v.original"""
        )
        while blobs := [blob for (blob,) in islice(rows, 20_000)]:
            scores = np.vstack([best, vectors.decode(blobs) @ queries.T])
            best = np.partition(scores, -K, axis=0)[-K:]
        got = [vectors.decode([*vectors.by_id(sql, ids).values()]) for ids in found]
    hits = (
        each @ query >= bar - 1e-6 for each, query, bar in zip(got, queries, best[0], strict=True)
    )
    return float(sum(min(each.sum(), K) for each in hits) / (K * len(queries)))
