"""`search` and `recall`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest

from semmem import checks, markup, times
from semmem.models.embedders import Vectors
from semmem.records import Context, Hit, Where
from semmem.retrieval import ranking, relevance
from semmem.retrieval.candidates import Request, gather
from semmem.retrieval.facts import fact_fields, standings
from semmem.retrieval.packing import Packed, pack
from semmem.retrieval.ranking import Ranking
from semmem.retrieval.rendering import Passage
from semmem.retrieval.reranking import reranked
from semmem.scope import Scope
from semmem.store import filters, jobs, settings, vectors
from semmem.store.database import Sql
from semmem.store.ids import fact_name
from semmem.store.occurrences import Occurrence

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
    query = scope.policy.redact(checks.query(query))
    request = Request(query, min(wanted, _MOST_FACTS), moment, bool(include_closed))
    clause = filters.compile_where(
        scope.namespace, where, moment, include_closed, scope.policy.redact
    )
    if clause is None:
        return request
    with scope.read() as sql:
        return replace(request, captures=filters.matching_captures(sql, scope.namespace, clause))


def facts_within(budget: int) -> int:
    return budget // _TOKENS_PER_FACT + 1


def search(scope: Scope, request: Request) -> list[Hit]:
    with _ranked(scope, [request]) as (sql, (ranked,)):
        return _hits(sql, [(ranked, at) for at in ranked.order[: request.wanted]])


def recall(
    scope: Scope,
    requests: Sequence[Request],
    budget: int,
    most: int | None = None,
    skip: Callable[[Occurrence], bool] | None = None,
) -> Context:
    with _ranked(scope, requests) as (sql, rankings):
        return _context(sql, scope, rankings, _packed(sql, scope, rankings, budget, most, skip))


def explain(scope: Scope, request: Request, budget: int, shown: int) -> tuple[Context, list[Hit]]:
    """`recall`, and the first `shown` of the facts that it left out."""
    with _ranked(scope, [request]) as (sql, rankings):
        packed = _packed(sql, scope, rankings, budget, None, None)
        places = [_place(rankings, passage.row.id) for passage in packed.left_out[:shown]]
        return _context(sql, scope, rankings, packed), _hits(sql, places)


def excerpt(scope: Scope, request: Request, budget: int, footer: str, *, embedded: bool) -> str:
    """The best of the request's captures, relevant or not. It waits for no embedding."""
    with _ranked(scope, [request], by_meaning=embedded) as (sql, (ranked,)):
        known = _passages(sql, [ranked])
    wanted = [known[ranked.pool.rows[at].id] for at in ranked.order]
    return pack(wanted, known, budget, scope.count, lambda _: footer).text


def _packed(
    sql: Sql,
    scope: Scope,
    rankings: Sequence[Ranking],
    budget: int,
    most: int | None,
    skip: Callable[[Occurrence], bool] | None,
) -> Packed:
    """Several rankings take turns at the one budget, and the first gets every other turn."""
    first, *others = (
        [r.pool.rows[at] for at in relevance.worth_showing(r, scope.weights.floor)]
        for r in rankings
    )
    rest = [row for turn in zip_longest(*others) for row in turn if row]
    chosen: dict[int, int] = {}
    for row in (row for turn in zip_longest(first, rest) for row in turn if row):
        chosen.setdefault(row.fact, row.id)
    known = _passages(sql, rankings)
    if skip:
        near = {each for id_ in chosen.values() for each in known[id_].row.companions()}
        known = {i: each for i, each in known.items() if i not in near or not skip(each.row)}
    footer = _left_out if chosen else lambda _: markup.notice("nothing relevant is stored")
    wanted = [known[id_] for id_ in chosen.values() if id_ in known]
    return pack(wanted, known, budget, scope.count, footer, most)


def _context(sql: Sql, scope: Scope, rankings: Sequence[Ranking], packed: Packed) -> Context:
    hits = _hits(sql, [_place(rankings, passage.row.id) for passage in packed.passages])
    hits.sort(key=lambda hit: -hit.score)
    pending = len(jobs.pending_captures(sql, scope.namespace.id))
    return Context(packed.text, packed.tokens, hits, len(packed.left_out), pending)


def _left_out(omitted: int) -> str:
    return markup.notice(f"{omitted} more left out") if omitted else ""


@contextmanager
def _ranked(
    scope: Scope, requests: Sequence[Request], by_meaning: bool = True
) -> Iterator[tuple[Sql, list[Ranking]]]:
    with scope.read() as sql:
        stored = settings.load(sql)
    settings.refuse_conflict(stored, embedder=scope.embedding.name)
    # One after the other: a thread for the keywords would take a core from the embedder.
    nearest = [_nearest(scope, stored, each) if by_meaning else (None, []) for each in requests]
    with scope.read() as sql:
        pools = (gather(sql, scope, r, *near) for r, near in zip(requests, nearest, strict=True))
        rankings = [ranking.rank(pool, scope.weights) for pool in pools]
        if scope.reranker and by_meaning:
            rankings = [reranked(each, scope.reranker, scope.weights) for each in rankings]
        yield sql, rankings


def _nearest(
    scope: Scope, stored: settings.Settings, request: Request
) -> tuple[Vectors | None, list[int]]:
    if not stored.dimensions or request.captures == []:
        return None, []
    vector = scope.embedding.query(request.query, scope.meter)
    vectors.check_dimensions(stored, len(vector))
    partitions = request.partitions(scope.namespace.id)
    return vector, scope.store.index(stored).search(
        vector, request.depth, partitions, request.captures
    )


def _passages(sql: Sql, rankings: Sequence[Ranking]) -> dict[int, Passage]:
    rows = [
        (row, ranked.pool.captures[row.capture]) for ranked in rankings for row in ranked.pool.rows
    ]
    ended = standings(sql, {row.fact for row, _ in rows if row.valid_to is not None})
    passages = {
        row.id: Passage(row, capture, ended[row.fact].valid_to if row.fact in ended else None)
        for row, capture in rows
    }
    return passages | {
        id_: passages[id_]._replace(rivals=[passages[rival.id] for rival in rivals])
        for ranked in rankings
        for id_, rivals in ranked.rivals.items()
    }


def _place(rankings: Sequence[Ranking], id_: int) -> tuple[Ranking, int]:
    """The ranking that thinks best of an occurrence, and its position there."""
    places = ((r, at) for r in rankings if (at := r.pool.positions.get(id_)) is not None)
    return max(places, key=lambda place: place[0].scores[place[1]])


def _hits(sql: Sql, places: Sequence[tuple[Ranking, int]]) -> list[Hit]:
    standing = standings(sql, {ranked.pool.rows[at].fact for ranked, at in places})
    hits = []
    for ranked, at in places:
        row, cosine = ranked.pool.rows[at], float(ranked.pool.similarity[at])
        hits.append(
            Hit(
                **fact_fields(row, ranked.pool.captures[row.capture], standing[row.fact]),
                score=float(ranked.scores[at]),
                parts={name: float(values[at]) for name, values in ranked.parts.items()},
                similarity=None if math.isnan(cosine) else cosine,
                disputed_by=tuple(fact_name(each.fact) for each in ranked.rivals.get(row.id, ())),
            )
        )
    return hits
