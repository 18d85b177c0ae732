"""Candidate retrieval: from the vector and keyword indexes, then neighbours and named sources."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from semmem.models.embedders.protocol import Vectors
from semmem.retrieve import scorer
from semmem.retrieve.keywords import Keywords, look_up
from semmem.retrieve.pool import Pool
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import occurrence_id, partition
from semmem.store.tables import captures, occurrences, settings, vectors
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.names import Mentions, mentions

# Each of the two indexes brings at least this many candidates.
_DEPTH = 32
_EXPANDED = 14
_REACH = 2
_HOPS_FROM = 4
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
    # The only occurrences that may be found.
    only: frozenset[int] | None = None
    # Occurrences to consider whether or not they match.
    seeds: Sequence[int] = ()
    # Whether the query is text to match literally, and how many of its matches to skip.
    exact: bool = False
    offset: int = 0

    @property
    def depth(self) -> int:
        return max(_DEPTH, min(3 * self.wanted - 20, self.wanted + 100))

    @property
    def sees_closed(self) -> bool:
        return self.include_closed or self.as_of is not None

    def partitions(self, namespace: int) -> list[str]:
        states = (False, True) if self.sees_closed else (False,)
        return [partition(namespace, closed=closed) for closed in states]

    def allows(self, capture: int) -> bool:
        return self.captures is None or capture in self._allowed

    @cached_property
    def _allowed(self) -> set[int]:
        return set(self.captures or ())

    def admits(self, row: Occurrence) -> bool:
        if self.captures is not None and not self.allows(row.capture):
            return False
        if self.only is not None and row.id not in self.only:
            return False
        if row.was_reread and self.as_of is None:
            return False
        if row.valid_to is None or self.include_closed:
            return True
        return self.as_of is not None and row.valid_to > self.as_of


@dataclass(frozen=True)
class _Leads:
    """The candidates found by keyword and by title, with the query's terms and names."""

    keywords: Keywords
    asked: Mentions
    facts: int
    ids: list[int]


def _find_leads(sql: Sql, scope: Scope, request: Request) -> _Leads:
    facts = settings.counter(sql, scope.namespace.id, "occurrences")
    partitions = request.partitions(scope.namespace.id)
    keywords = look_up(sql, request.query, partitions, request.captures, facts)
    asked = mentions(request.query, any_case=True)
    named = _sources_named(sql, scope, request, asked)
    matching = keywords.best(request.depth, request.captures, request.only)
    ids = [*matching, *_openings(named), *request.seeds]
    return _Leads(keywords, asked, facts, ids)


def gather(
    sql: Sql, scope: Scope, request: Request, vector: Vectors | None, nearest: Sequence[int]
) -> Pool:
    """Load the vector index's `nearest` and the keyword matches, then expand the best of them."""
    leads = _find_leads(sql, scope, request)
    loader = _Loader(sql, scope, request, leads, vector)
    loader.load([*nearest, *leads.ids])
    leaders = scorer.leaders(loader.pool({}), scope.weights, max(_EXPANDED, request.depth // 3))
    mentioned = {row.id: mentions(row.text) for row in leaders[:_HOPS_FROM]}
    hops = _sources_named(
        sql, scope, request, {name for each in mentioned.values() for name in each}
    )
    around = [id_ for row in leaders for id_ in _surroundings(row)]
    loader.load([*around, *_openings(hops), *leads.keywords.best(_HOPS_FROM, hops)])
    return loader.pool(mentioned)


def _sources_named(sql: Sql, scope: Scope, request: Request, names: Iterable[str]) -> list[int]:
    if not scope.weights.names:
        return []
    found = captures.about(
        sql, scope.namespace, [*names], 20 * _NAMED_SOURCES, closed_too=request.sees_closed
    )
    found.sort(key=lambda pair: -len(pair[1]))  # the longer the name, the surer the match
    return [capture for capture, _ in found if request.allows(capture)][:_NAMED_SOURCES]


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
    leads: _Leads
    vector: Vectors | None
    rows: dict[int, Occurrence] = field(default_factory=dict)
    similarity: dict[int, float] = field(default_factory=dict)
    captures: dict[int, Capture] = field(default_factory=dict)

    def load(self, ids: Iterable[int]) -> None:
        missing = sorted(set(ids) - self.rows.keys())
        found = occurrences.with_vectors(self.sql, self.scope.namespace.id, missing)
        rows = [row for row, _ in found if self.request.admits(row)]
        self.rows |= {row.id: row for row in rows}
        # Cosines are recomputed from the stored vectors, so they do not depend on the engine.
        embedded = {row.id: vector for row, vector in found if vector}
        if embedded and self.vector is not None:
            cosines = np.einsum("nd,d->n", vectors.decode([*embedded.values()]), self.vector)
            self.similarity |= zip(embedded, cosines.tolist(), strict=True)
        if unknown := {row.capture for row in rows} - self.captures.keys():
            self.captures |= captures.by_id(self.sql, unknown)
        dependent = (row for row in rows if row.antecedent or row.speaker or row.type == "line")
        if companions := {id_ for row in dependent for id_ in row.companions()} - self.rows.keys():
            self.load(companions)

    def pool(self, mentioned: dict[int, Mentions]) -> Pool:
        ids = sorted(self.rows)
        return Pool(
            query=self.request.query,
            rows=[self.rows[id_] for id_ in ids],
            captures=self.captures,
            similarity=np.array([self.similarity.get(id_, np.nan) for id_ in ids]),
            keywords=self.leads.keywords,
            asked=self.leads.asked,
            mentioned=mentioned,
            facts=self.leads.facts,
            now=self.scope.now() if self.request.as_of is None else self.request.as_of,
        )
