"""`search` and `recall`: embed the query, gather candidates, score them, pack the best."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import NamedTuple

from semmem import checks
from semmem.models.embedders.protocol import Vectors
from semmem.records import Context, Hit, Where
from semmem.retrieve import relevance
from semmem.retrieve.candidates import Request, gather
from semmem.retrieve.facts import fact_fields, standings
from semmem.retrieve.pack import Packed, pack
from semmem.retrieve.render import Passage
from semmem.retrieve.rerank import reranked
from semmem.retrieve.scorer import Ranking, rank
from semmem.runtime.scope import Scope
from semmem.store import filters
from semmem.store.db.protocol import Sql
from semmem.store.ids import fact_name
from semmem.store.tables import jobs, settings, vectors
from semmem.store.tables.occurrences import Occurrence
from semmem.text import markup, times

_log = logging.getLogger("semmem")

_TOKENS_PER_FACT = 30
_MOST_FACTS = 100_000
_MOST_SEEDS = 500


class _Ranked(NamedTuple):
    sql: Sql
    rankings: list[Ranking]
    # Why part of the index was not searched, if it was not.
    partial: str | None
    now: int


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
    with scope.read() as sql:
        among = filters.select(
            sql,
            scope.namespace,
            where,
            as_of=moment,
            include_closed=include_closed,
            now=scope.now(),
            as_stored=scope.policy.redact,
        )
    return Request(
        query,
        min(wanted, _MOST_FACTS),
        among.as_of,
        bool(include_closed),
        among.captures,
        only=None if among.occurrences is None else frozenset(among.occurrences),
        # The vector index filters by capture alone, so it may miss a few among many others.
        seeds=(among.occurrences or ())[-_MOST_SEEDS:],
    )


def facts_within(budget: int) -> int:
    return budget // _TOKENS_PER_FACT + 1


def search(scope: Scope, request: Request) -> list[Hit]:
    with _ranked(scope, [request]) as found:
        if found.partial:
            _log.info("%s", _partial_search(found.partial).capitalize())
        (ranked,) = found.rankings
        return _hits(found, [(ranked, at) for at in ranked.order[: request.wanted]])


def recall(
    scope: Scope,
    requests: Sequence[Request],
    budget: int,
    most: int | None = None,
    skip: Callable[[Occurrence], bool] | None = None,
) -> Context:
    with _ranked(scope, requests) as found:
        return _context(scope, found, _packed(scope, found, budget, most, skip))


def recall_with_ids(
    scope: Scope, requests: Sequence[Request], budget: int
) -> tuple[Context, set[int]]:
    """`recall`, and the occurrences that it shows."""
    with _ranked(scope, requests) as found:
        packed = _packed(scope, found, budget, None, None)
        return _context(scope, found, packed), {passage.row.id for passage in packed.passages}


def explain(scope: Scope, request: Request, budget: int, shown: int) -> tuple[Context, list[Hit]]:
    """`recall`, and the first `shown` of the facts that it left out."""
    with _ranked(scope, [request]) as found:
        packed = _packed(scope, found, budget, None, None)
        places = [_place(found.rankings, passage.row.id) for passage in packed.left_out[:shown]]
        return _context(scope, found, packed), _hits(found, places)


def excerpt(scope: Scope, request: Request, budget: int, footer: str, *, embedded: bool) -> str:
    """The best of the request's captures, relevant or not. It waits for no embedding."""
    with _ranked(scope, [request], by_meaning=embedded) as found:
        known = _passages(found)
    (ranked,) = found.rankings
    wanted = [known[ranked.pool.rows[at].id] for at in ranked.order]
    return pack(wanted, known, budget, scope.count, lambda _: footer).text


def _packed(
    scope: Scope,
    found: _Ranked,
    budget: int,
    most: int | None,
    skip: Callable[[Occurrence], bool] | None,
) -> Packed:
    """Interleave the rankings, with every other place going to the first, and pack them."""
    first, *others = (
        [r.pool.rows[at] for at in relevance.worth_showing(r, scope.weights.floor)]
        for r in found.rankings
    )
    rest = [row for turn in zip_longest(*others) for row in turn if row]
    chosen: dict[int, int] = {}
    for row in (row for turn in zip_longest(first, rest) for row in turn if row):
        chosen.setdefault(row.fact, row.id)
    known = _passages(found)
    if skip:
        near = {each for id_ in chosen.values() for each in known[id_].row.companions()}
        known = {i: each for i, each in known.items() if i not in near or not skip(each.row)}

    def footer(omitted: int) -> str:
        notices = [
            omitted and f"{omitted} more left out",
            found.partial and _partial_search(found.partial),
            not chosen and not found.partial and "nothing relevant is stored",
        ]
        return "\n".join(markup.notice(str(each)) for each in notices if each)

    wanted = [known[id_] for id_ in chosen.values() if id_ in known]
    return pack(wanted, known, budget, scope.count, footer, most)


def _context(scope: Scope, found: _Ranked, packed: Packed) -> Context:
    hits = _hits(found, [_place(found.rankings, passage.row.id) for passage in packed.passages])
    hits.sort(key=lambda hit: -hit.score)
    pending = len(jobs.pending_captures(found.sql, scope.namespace.id))
    return Context(packed.text, packed.tokens, hits, len(packed.left_out), pending, found.partial)


def _partial_search(reason: str) -> str:
    return f"partial search, by keyword alone: {reason}"


@contextmanager
def _ranked(
    scope: Scope, requests: Sequence[Request], by_meaning: bool = True
) -> Iterator[_Ranked]:
    with scope.read() as sql:
        stored = settings.load(sql)
        # Read before the vector search, which may miss whatever is embedded while it runs.
        waiting = jobs.pending_captures(sql, scope.namespace.id, jobs.EMBED)
    settings.refuse_conflict(stored, embedder=scope.embedding.name)
    # Keywords are looked up afterwards: doing so in parallel would slow the embedder.
    nearest = [_nearest(scope, stored, each) if by_meaning else (None, []) for each in requests]
    missed = sum(any(request.allows(capture) for request in requests) for capture in waiting)
    partial = f"{missed} source(s) await embedding" if missed else None
    if any(ids is None for _, ids in nearest):
        partial = "the vector index is away"
    with scope.read() as sql:
        pools = (
            gather(sql, scope, request, vector, ids or [])
            for request, (vector, ids) in zip(requests, nearest, strict=True)
        )
        rankings = [rank(pool, scope.weights) for pool in pools]
        if scope.reranker and by_meaning:
            rankings = [reranked(each, scope.reranker, scope.weights) for each in rankings]
        yield _Ranked(sql, rankings, partial, max(scope.now(), rankings[0].pool.now))


def _nearest(
    scope: Scope, stored: settings.Settings, request: Request
) -> tuple[Vectors | None, list[int] | None]:
    """The query's vector, and the nearest ids. Those are `None` while the index is away."""
    if not stored.dimensions or request.captures == []:
        return None, []
    vector = scope.embedding.query(request.query, scope.meter)
    vectors.check_dimensions(stored, len(vector))
    partitions = request.partitions(scope.namespace.id)
    return vector, scope.store.index(stored).search(
        vector, request.depth, partitions, request.captures
    )


def _passages(found: _Ranked) -> dict[int, Passage]:
    pools = [ranked.pool for ranked in found.rankings]
    rows = [(row, pool.captures[row.capture]) for pool in pools for row in pool.rows]
    ending = {row.fact for row, _ in rows if row.valid_to is not None}
    ended = {
        fact: standing.valid_to
        for fact, standing in standings(found.sql, ending, found.now).items()
        if standing.is_closed
    }
    passages = {row.id: Passage(row, capture, ended.get(row.fact)) for row, capture in rows}
    return passages | {
        id_: passages[id_]._replace(rivals=[passages[rival.id] for rival in rivals])
        for ranked in found.rankings
        for id_, rivals in ranked.rivals.items()
    }


def _place(rankings: Sequence[Ranking], id_: int) -> tuple[Ranking, int]:
    """The ranking that scores an occurrence highest, and its position there."""
    places = ((r, at) for r in rankings if (at := r.pool.positions.get(id_)) is not None)
    return max(places, key=lambda place: place[0].scores[place[1]])


def _hits(found: _Ranked, places: Sequence[tuple[Ranking, int]]) -> list[Hit]:
    facts = {ranked.pool.rows[at].fact for ranked, at in places}
    standing = standings(found.sql, facts, found.now)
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
