"""`search` and `recall`: embed the query, gather candidates, score them, pack the best."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from semmem import checks
from semmem.models.embedders.protocol import Vectors
from semmem.present import Notice, Say, squashed
from semmem.records import Context, Hit, Where
from semmem.retrieve import relevance
from semmem.retrieve.candidates import Request, gather, without_copies
from semmem.retrieve.coverage import Coverage
from semmem.retrieve.exact import facts_in, fit_lines, line_matches, matches, pack_matches
from semmem.retrieve.facts import fact_fields, facts_at, standings
from semmem.retrieve.lists import listing_in
from semmem.retrieve.named import captures_cited, source_name
from semmem.retrieve.pack import Packed, pack
from semmem.retrieve.passages import Passage
from semmem.retrieve.rerank import reranked
from semmem.retrieve.scorer import Ranking, shipped
from semmem.runtime.scope import Scope
from semmem.store import filters
from semmem.store.db.protocol import Sql
from semmem.store.ids import fact_name, fingerprint
from semmem.store.tables import jobs, occurrences, settings, vectors
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text import times

_log = logging.getLogger("semmem")

_TOKENS_PER_FACT = 30
_MOST_FACTS = 100_000
_MOST_SEEDS = 500


class _Ranked(NamedTuple):
    sql: Sql
    # The first request, and a ranking for each.
    request: Request
    rankings: list[Ranking]
    # Why part of the index was not searched, if it was not.
    partial: Notice | None
    now: int


def make_request(
    scope: Scope,
    query: str,
    wanted: int,
    where: Where | None = None,
    as_of: times.When | None = None,
    include_closed: bool = False,
    source: str | Path | None = None,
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
        if source is not None:
            cited = captures_cited(sql, scope.namespace, source_name(scope, source))
            ids = {capture.id for capture in cited}
            allowed = ids if among.captures is None else ids.intersection(among.captures)
            among = among._replace(captures=sorted(allowed))
    return Request(
        query,
        min(wanted, _MOST_FACTS),
        among.as_of,
        bool(include_closed),
        among.captures,
        only=None if among.occurrences is None else frozenset(among.occurrences),
        # Add the filter's matches as candidates: the vector index can filter only by capture.
        seeds=(among.occurrences or ())[-_MOST_SEEDS:],
    )


def facts_within(budget: int) -> int:
    return budget // _TOKENS_PER_FACT + 1


def search(scope: Scope, request: Request) -> list[Hit]:
    if request.exact:
        with scope.read() as sql:
            if (lines := line_matches(sql, scope.namespace, request)) is None:
                passages = matches(sql, scope.namespace, request)
            else:
                passages = facts_in(sql, lines, request)
            ids = dict.fromkeys(each.row.id for each in passages)
            return _exact_hits(sql, scope, [*ids][request.offset :][: request.wanted])
    with _ranked(scope, [request]) as found:
        if found.partial:
            _log.info("%s", (Say.PARTIAL_SEARCH() + found.partial).words.capitalize())
        (ranked,) = found.rankings
        return _hits(found, [(ranked, at) for at in ranked.order[: request.wanted]])


def recall(
    scope: Scope,
    requests: Sequence[Request],
    budget: int,
    most: int | None = None,
    skip: Callable[[Occurrence], bool] | None = None,
) -> Context:
    if requests[0].exact:
        return _exact_context(scope, requests[0], budget, most)
    with _ranked(scope, requests) as found:
        return _context(scope, found, _packed(scope, found, budget, most, skip))


def recall_named(
    scope: Scope,
    requests: Sequence[Request],
    budget: int,
    rename: Callable[[Capture], Capture],
    skip: Callable[[Occurrence], bool] | None,
) -> tuple[Context, list[Passage]]:
    """`recall` with other names in its label lines, and the passages that it shows."""
    with _ranked(scope, requests) as found:
        packed = _packed(scope, found, budget, skip=skip, rename=rename)
        return _context(scope, found, packed), packed.passages


def explain(scope: Scope, request: Request, budget: int, shown: int) -> tuple[Context, list[Hit]]:
    """`recall`, and the first `shown` of the facts that it left out."""
    with _ranked(scope, [request]) as found:
        packed = _packed(scope, found, budget)
        places = [_place(found.rankings, passage.row.id) for passage in packed.left_out[:shown]]
        return _context(scope, found, packed), _hits(found, places)


def _exact_context(scope: Scope, request: Request, budget: int, most: int | None) -> Context:
    with scope.read() as sql:
        if (lines := line_matches(sql, scope.namespace, request)) is None:
            found = matches(sql, scope.namespace, request)
            ended = _ended(sql, [each.row for each in found], scope.now())
            found = [each._replace(outdated=ended.get(each.row.fact)) for each in found]
            packed = pack_matches(found, request, budget, scope.count, most)
            text, shown, omitted = packed.text, packed.passages, len(packed.left_out)
        else:
            fitted = fit_lines(lines, request, budget, scope.count, most)
            text, shown = fitted.text, facts_in(sql, fitted.chosen, request)
            omitted = len(lines[request.offset :]) - len(fitted.chosen)
        hits = _exact_hits(sql, scope, [passage.row.id for passage in shown])
        pending = len(jobs.pending_captures(sql, scope.namespace.id))
    return Context(text, scope.count(text), hits, omitted, pending)


def _exact_hits(sql: Sql, scope: Scope, ids: list[int]) -> list[Hit]:
    return [
        Hit(**vars(fact), score=1.0, parts={"keywords": 1.0}, similarity=None, disputed_by=())
        for fact in facts_at(sql, occurrences.by_id(sql, ids), scope.now())
    ]


def _packed(
    scope: Scope,
    found: _Ranked,
    budget: int,
    most: int | None = None,
    skip: Callable[[Occurrence], bool] | None = None,
    rename: Callable[[Capture], Capture] = lambda capture: capture,
) -> Packed:
    """Interleave the rankings, giving the first ranking every second slot, and pack them."""
    first, *others = (
        [r.pool.rows[at] for at in relevance.worth_showing(r, budget, fill=found.request.fill)]
        for r in found.rankings
    )
    main = found.rankings[0]
    coverage = Coverage.of(main) if first else Coverage({})
    first[1:1] = (main.pool.rows[main.pool.positions[id_]] for id_ in coverage.first())
    rest = [row for turn in zip_longest(*others) for row in turn if row]
    chosen: dict[int, int] = {}
    for row in (row for turn in zip_longest(first, rest) for row in turn if row):
        chosen.setdefault(row.fact, row.id)
    known = _passages(found, rename)
    if skip:
        near = {each for id_ in chosen.values() for each in known[id_].row.companions()}
        known = {i: each for i, each in known.items() if i not in near or not skip(each.row)}

    def footer(shown: Sequence[Passage], omitted: int) -> Iterator[Notice]:
        if listing and (notice := listing.notice(shown)):
            yield notice
        elif omitted:
            yield Say.LEFT_OUT(omitted)
        yield from coverage.notices(shown)
        if found.partial:
            yield Say.PARTIAL_SEARCH() + found.partial
        elif not chosen:
            yield Say.NOTHING_RELEVANT()

    wanted = [known[id_] for id_ in chosen.values() if id_ in known]
    listing = None
    packed = pack(wanted, known, budget, scope.count, footer, most)
    listing = listing_in(found.sql, scope.namespace, found.request, packed.passages)
    if listing and listing.notice(packed.passages):
        packed = pack(wanted, known, budget, scope.count, footer, most)
    # Remember these notices, which quote the query, so that ingestion knows them as our output.
    notices = map(str, footer(packed.passages, len(packed.left_out)))
    scope.store.replies.extend(fingerprint(squashed(notice)) for notice in notices)
    return packed


def _context(scope: Scope, found: _Ranked, packed: Packed) -> Context:
    hits = _hits(found, [_place(found.rankings, passage.row.id) for passage in packed.passages])
    hits.sort(key=lambda hit: -hit.score)
    pending = len(jobs.pending_captures(found.sql, scope.namespace.id))
    reason = found.partial.words if found.partial else None
    return Context(packed.text, packed.tokens, hits, len(packed.left_out), pending, reason)


@contextmanager
def _ranked(scope: Scope, requests: Sequence[Request]) -> Iterator[_Ranked]:
    with scope.read() as sql:
        stored = settings.load(sql)
        # Read before the vector search, which may miss whatever is embedded while it runs.
        waiting = jobs.pending_captures(sql, scope.namespace.id, jobs.EMBED)
    settings.refuse_conflict(stored, embedder=scope.embedding.name)
    # Keywords are looked up afterwards: doing so in parallel would slow the embedder.
    nearest = [nearest_to(scope, stored, each) for each in requests]
    missed = sum(any(request.allows(capture) for request in requests) for capture in waiting)
    partial = Say.AWAITING_EMBEDDING(missed) if missed else None
    if any(ids is None for _, ids in nearest):
        partial = Say.INDEX_AWAY()
    with scope.read() as sql:
        rankings = [
            gather(sql, scope, request, vector, ids or [], shipped())
            for request, (vector, ids) in zip(requests, nearest, strict=True)
        ]
        if scope.reranker:
            rankings = [reranked(each, scope.reranker) for each in rankings]
        yield _Ranked(sql, requests[0], rankings, partial, max(scope.now(), rankings[0].pool.now))


def nearest_to(
    scope: Scope, stored: settings.Settings, request: Request
) -> tuple[Vectors | None, list[int] | None]:
    """The query's vector and its nearest ids. The ids are `None` if the index is unavailable."""
    if not stored.dimensions or request.captures == []:
        return None, []
    vector = scope.embedding.query(request.query, scope.meter)
    vectors.check_dimensions(stored, len(vector))
    partitions = request.partitions(scope.namespace.id)
    index, answered = scope.store.index(stored), list[bool]()
    spare = 0 if stored.quantization == "none" else vectors.SPARE_CANDIDATES

    def find(count: int) -> list[int]:
        ids = index.search(vector, count + spare, partitions, request.captures)
        answered.append(ids is not None)
        with scope.read() as sql:
            return vectors.nearest_of(sql, ids, vector, count) if ids and spare else ids or []

    def facts_of(ids: list[int]) -> dict[int, int]:
        with scope.read() as sql:
            return occurrences.facts_of(sql, ids)

    ids = without_copies(find, facts_of, request.depth)
    return vector, ids if all(answered) else None


def _passages(found: _Ranked, rename: Callable[[Capture], Capture]) -> dict[int, Passage]:
    pools = [ranked.pool for ranked in found.rankings]
    rows = [row for pool in pools for row in pool.rows]
    captures = {id_: rename(each) for pool in pools for id_, each in pool.captures.items()}
    ended = _ended(found.sql, rows, found.now)
    passages = {row.id: Passage(row, captures[row.capture], ended.get(row.fact)) for row in rows}
    return passages | {
        id_: passages[id_]._replace(rivals=[passages[rival.id] for rival in rivals])
        for ranked in found.rankings
        for id_, rivals in ranked.rivals.items()
    }


def _ended(sql: Sql, rows: Sequence[Occurrence], now: int) -> dict[int, int | None]:
    """When each of these facts stopped being true, if it has."""
    found = standings(sql, {row.fact for row in rows if row.valid_to is not None}, now)
    return {fact: standing.valid_to for fact, standing in found.items() if standing.is_closed}


def _place(rankings: Sequence[Ranking], id_: int) -> tuple[Ranking, int]:
    """The ranking that scores an occurrence highest, and its position there."""
    places = ((r, at) for r in rankings if (at := r.pool.positions.get(id_)) is not None)
    return max(places, key=lambda place: place[0].log_odds()[place[1]])


def _hits(found: _Ranked, places: Sequence[tuple[Ranking, int]]) -> list[Hit]:
    facts = {ranked.pool.rows[at].fact for ranked, at in places}
    standing = standings(found.sql, facts, found.now)
    parts_in = {
        id(ranked): iter(ranked.parts([at for each, at in places if each is ranked]))
        for ranked in found.rankings
        if any(each is ranked for each, _ in places)
    }
    hits = []
    for ranked, at in places:
        parts = next(parts_in[id(ranked)])
        row, cosine = ranked.pool.rows[at], float(ranked.pool.similarity[at])
        hits.append(
            Hit(
                **fact_fields(row, ranked.pool.captures[row.capture], standing[row.fact]),
                score=sum(parts.values()),
                parts=parts,
                probability=ranked.answerable * float(ranked.chances[at]),
                similarity=None if math.isnan(cosine) else cosine,
                disputed_by=tuple(fact_name(each.fact) for each in ranked.rivals.get(row.id, ())),
            )
        )
    return hits
