"""Gathering the facts that are worth scoring."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from semmem.language.names import Mentions, mentions
from semmem.models.embedders import Vectors
from semmem.retrieval import ranking
from semmem.retrieval.keywords import Keywords, look_up
from semmem.retrieval.pool import Pool
from semmem.scope import Scope
from semmem.store import captures, occurrences, settings, vectors
from semmem.store.database import Sql
from semmem.store.ids import occurrence_id, partition
from semmem.store.occurrences import Occurrence

# Each of the two indexes brings at least this many candidates.
_DEPTH = 40
_EXPANDED = 14
_REACH = 2
_HOPS_FROM = 5
_NAMED_SOURCES = 12
_OPENING_SENTENCES = 4


@dataclass(frozen=True)
class Request:
    query: str
    # How many facts the caller may end up using.
    wanted: int
    as_of: int | None = None
    include_closed: bool = False
    # The only captures to look in, in order.
    captures: Sequence[int] | None = None
    # Occurrences to consider whether or not they match.
    seeds: Sequence[int] = ()

    @property
    def depth(self) -> int:
        return max(_DEPTH, min(5 * self.wanted // 2, self.wanted + 100))

    @property
    def sees_closed(self) -> bool:
        return self.include_closed or self.as_of is not None

    def partitions(self, namespace: int) -> list[str]:
        states = (False, True) if self.sees_closed else (False,)
        return [partition(namespace, closed=closed) for closed in states]

    def admits(self, row: Occurrence) -> bool:
        if row.valid_to is None or self.include_closed:
            return True
        return self.as_of is not None and row.valid_to > self.as_of


def gather(
    sql: Sql, scope: Scope, request: Request, vector: Vectors | None, nearest: Sequence[int]
) -> Pool:
    """`nearest` come from the vector index. Keywords, names and neighbours bring the rest."""
    facts = settings.counter(sql, scope.namespace.id, "occurrences")
    partitions = request.partitions(scope.namespace.id)
    keywords = look_up(sql, request.query, partitions, request.captures, facts)
    loader = _Loader(sql, scope, request, vector, keywords, facts)
    asked = mentions(request.query, any_case=True)
    named = loader.sources_named(asked)
    matching = keywords.best(request.depth, request.captures)
    loader.load([*nearest, *matching, *_openings(named), *request.seeds])

    leaders = ranking.leaders(
        loader.pool(asked, {}), scope.weights, max(_EXPANDED, request.depth // 3)
    )
    mentioned = {row.id: mentions(row.text) for row in leaders[:_HOPS_FROM]}
    hops = loader.sources_named({name for names in mentioned.values() for name in names})
    around = [id_ for row in leaders for id_ in _surroundings(row)]
    loader.load([*around, *_openings(hops), *(keywords.best(_HOPS_FROM, hops) if hops else [])])
    return loader.pool(asked, mentioned)


def _openings(named: Iterable[int]) -> list[int]:
    return [occurrence_id(each, at) for each in named for at in range(_OPENING_SENTENCES)]


def _surroundings(row: Occurrence) -> list[int]:
    opening = occurrence_id(row.capture, 0)
    if message := row.message():
        return [message[0] - 1, message[-1] + 1]
    return [opening, *range(max(row.id - _REACH, opening), row.id + _REACH + 1)]


@dataclass
class _Loader:
    sql: Sql
    scope: Scope
    request: Request
    vector: Vectors | None
    keywords: Keywords
    facts: int
    rows: dict[int, Occurrence] = field(default_factory=dict)
    vectors: dict[int, Vectors] = field(default_factory=dict)
    captures: dict[int, captures.Capture] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._allowed = None if self.request.captures is None else set(self.request.captures)

    def sources_named(self, names: Iterable[str]) -> list[int]:
        if not self.scope.weights.names:
            return []
        found = captures.about(self.sql, self.scope.namespace, [*names], 20 * _NAMED_SOURCES)
        found.sort(key=lambda pair: -len(pair[1]))  # the longer the name, the surer the match
        return [capture for capture, _ in found if self._allows(capture)][:_NAMED_SOURCES]

    def load(self, ids: Iterable[int]) -> None:
        found = self.sql.all(
            f"""SELECT {occurrences.COLUMNS}, v.vector
            FROM occurrences o LEFT JOIN vectors v ON v.id = o.id
            WHERE o.id IN [?] AND o.namespace + 0 = ?""",
            sorted(set(ids) - self.rows.keys()),
            self.scope.namespace.id,
        )
        pairs = [(Occurrence._make(row[:-1]), row[-1]) for row in found]
        pairs = [
            pair for pair in pairs if self.request.admits(pair[0]) and self._allows(pair[0].capture)
        ]
        self.rows |= {row.id: row for row, _ in pairs}
        embedded = {row.id: blob for row, blob in pairs if blob}
        if embedded and self.vector is not None:
            self.vectors |= zip(embedded, vectors.decode([*embedded.values()]), strict=True)
        self.captures |= captures.by_id(
            self.sql, {row.capture for row, _ in pairs} - self.captures.keys()
        )
        companions = {id_ for row, _ in pairs for id_ in row.companions()} - self.rows.keys()
        if companions:
            self.load(companions)

    def pool(self, asked: Mentions, mentioned: dict[int, Mentions]) -> Pool:
        rows = [self.rows[id_] for id_ in sorted(self.rows)]
        query = np.zeros(1, np.float32) if self.vector is None else self.vector
        blank = np.zeros_like(query)
        return Pool(
            query=self.request.query,
            rows=rows,
            captures=self.captures,
            vectors=np.array([self.vectors.get(row.id, blank) for row in rows]).reshape(
                -1, len(query)
            ),
            query_vector=query,
            keywords=self.keywords,
            asked=asked,
            mentioned=mentioned,
            facts=self.facts,
            now=self.scope.now() if self.request.as_of is None else self.request.as_of,
        )

    def _allows(self, capture: int) -> bool:
        return self._allowed is None or capture in self._allowed
