"""`search` and `recall`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from semmem import checks, markup, times
from semmem.records import Context, Hit, Where
from semmem.retrieval import ranking, relevance
from semmem.retrieval.candidates import Request, gather
from semmem.retrieval.facts import fact_fields, standings
from semmem.retrieval.packing import Footer, Packed, pack
from semmem.retrieval.ranking import Ranking
from semmem.retrieval.rendering import Passage
from semmem.scope import Scope
from semmem.store import filters, jobs, settings, vectors
from semmem.store.database import Sql

_TOKENS_PER_FACT = 30
_MOST_FACTS = 100_000


def make_request(
    scope: Scope,
    query: str,
    wanted: int,
    where: Where | None = None,
    as_of: times.When | None = None,
    include_closed: bool = False,
) -> Request:
    moment = None if as_of is None else times.span(as_of, "as_of")[1]
    request = Request(checks.query(query), min(wanted, _MOST_FACTS), moment, bool(include_closed))
    clause = filters.compile_where(scope.namespace, where, moment, include_closed)
    if clause is None:
        return request
    with scope.read() as sql:
        return replace(request, captures=filters.matching_captures(sql, scope.namespace, clause))


def facts_within(budget: int) -> int:
    return budget // _TOKENS_PER_FACT + 1


def search(scope: Scope, request: Request) -> list[Hit]:
    with _ranked(scope, request) as (sql, ranked):
        return _hits(sql, ranked, ranked.order[: request.wanted])


def recall(scope: Scope, request: Request, budget: int, most: int | None = None) -> Context:
    with _ranked(scope, request) as (sql, ranked):
        relevant = relevance.worth_showing(ranked)
        footer = _left_out if relevant else lambda _: markup.notice("nothing relevant is stored")
        packed = _pack(sql, scope, ranked, relevant, budget, footer, most)
        positions = ranked.pool.ids.searchsorted([each.row.id for each in packed.passages]).tolist()
        hits = _hits(sql, ranked, sorted(positions, key=lambda at: -ranked.scores[at]))
        pending = len(jobs.pending_captures(sql, scope.namespace.id))
    return Context(packed.text, packed.tokens, hits, packed.omitted, pending)


def excerpt(scope: Scope, request: Request, budget: int, footer: str, *, embedded: bool) -> str:
    """The best of the request's captures, relevant or not. It waits for no embedding."""
    with _ranked(scope, request, by_meaning=embedded) as (sql, ranked):
        return _pack(sql, scope, ranked, ranked.order, budget, lambda _: footer, None).text


def _left_out(omitted: int) -> str:
    return markup.notice(f"{omitted} more left out") if omitted else ""


@contextmanager
def _ranked(scope: Scope, request: Request, by_meaning: bool = True) -> Iterator[tuple[Sql, Ranking]]:
    vector, nearest = None, []
    if by_meaning and request.captures != []:
        with scope.read() as sql:
            stored = settings.load(sql)
        settings.refuse_conflict(stored, embedder=scope.embedding.name)
        if stored.dimensions:
            vector = scope.embedding.query(request.query)
            vectors.check_dimensions(stored, len(vector))
            partitions = request.partitions(scope.namespace.id)
            nearest = scope.store.index.search(vector, request.depth, partitions, request.captures)
    with scope.read() as sql:
        yield sql, ranking.rank(gather(sql, scope, request, vector, nearest), scope.weights)


def _pack(
    sql: Sql,
    scope: Scope,
    ranked: Ranking,
    wanted: Sequence[int],
    budget: int,
    footer: Footer,
    most: int | None,
) -> Packed:
    pool = ranked.pool
    closed = standings(sql, {row.fact for row in pool.rows if row.valid_to is not None})
    passages = [
        Passage(row, pool.captures[row.capture], closed[row.fact].valid_to if row.fact in closed else None)
        for row in pool.rows
    ]
    known = {passage.row.id: passage for passage in passages}
    return pack([passages[at] for at in wanted], known, budget, scope.count, footer, most)


def _hits(sql: Sql, ranked: Ranking, positions: Sequence[int]) -> list[Hit]:
    pool = ranked.pool
    standing = standings(sql, {pool.rows[at].fact for at in positions})
    parts = {name: values.tolist() for name, values in ranked.parts.items()}
    hits = []
    for at in positions:
        row, cosine = pool.rows[at], float(pool.similarity[at])
        hits.append(
            Hit(
                **fact_fields(row, pool.captures[row.capture], standing[row.fact]),
                score=float(ranked.scores[at]),
                parts={name: values[at] for name, values in parts.items()},
                similarity=None if math.isnan(cosine) else cosine,
            )
        )
    return hits
