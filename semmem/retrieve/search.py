"""`search` and `recall`: embed the query, gather candidates, score them, pack the best."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

from semmem import checks
from semmem.present import Notice, Say, joined, squashed
from semmem.records import Context, Hit, Where
from semmem.retrieve import relevance, runs
from semmem.retrieve.candidates import Request, gather
from semmem.retrieve.coverage import Coverage
from semmem.retrieve.earlier import Earlier, with_earlier
from semmem.retrieve.facts import ended, fact_fields, standings
from semmem.retrieve.lists import listing_in
from semmem.retrieve.named import captures_cited, handle_of, source_name
from semmem.retrieve.nearest import index_search, nearest_to
from semmem.retrieve.pack import Packed, pack
from semmem.retrieve.passages import Passage
from semmem.retrieve.rerank import reranked
from semmem.retrieve.restated import as_last_told, its_fact, its_words
from semmem.retrieve.scorer import Ranking, shipped
from semmem.retrieve.whole import Synopsis, synopsis_for
from semmem.runtime.scope import Scope
from semmem.store import filters
from semmem.store.db.protocol import Sql
from semmem.store.ids import capture_of, fact_name, fingerprint
from semmem.store.tables import jobs, repeats, settings
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text import times

_log = logging.getLogger("semmem")

_TOKENS_PER_FACT = 30
_MOST_FACTS = 100_000
_MOST_SEEDS = 500
# Weak matches get one part in so many of a budget, but no less than room for a few facts.
_WEAK_SHARE, _ROOM_FOR_A_FEW = 3, 120


@dataclass(frozen=True)
class _Ranked:
    sql: Sql
    # The first request, and a ranking for each.
    request: Request
    rankings: list[Ranking]
    # Why part of the index was not searched, if it was not.
    partial: Notice | None
    now: int
    earlier: Earlier | None
    # What answers the first request, if that is about a source as a whole.
    synopsis: Synopsis | None

    @cached_property
    def coverage(self) -> Coverage:
        main = self.rankings[0]
        return Coverage.of(main) if main.pool.rows and not self.synopsis else Coverage({})

    @property
    def every_ranking(self) -> list[Ranking]:
        return [*self.rankings, self.earlier.ranked] if self.earlier else self.rankings


def make_request(
    scope: Scope,
    query: str,
    wanted: int,
    where: Where | None = None,
    as_of: times.When | None = None,
    include_closed: bool = False,
    source: str | Path | None = None,
    all_projects: bool = False,
) -> Request:
    moment = None if as_of is None else times.span(as_of, "as_of")[1]
    if query != "" or not (isinstance(where, Mapping) and "date" in where):
        query = scope.policy.redact(checks.query(query))
    name = None if source is None else source_name(scope, source)
    checks.flag(all_projects, "all_projects")
    with scope.read() as sql:
        among = filters.select(
            sql,
            scope.namespace,
            where,
            as_of=moment,
            include_closed=include_closed,
            now=scope.now(),
            as_stored=lambda name: runs.name_here(sql, scope, scope.policy.redact(name)),
        )
        if name is None:
            reach = runs.reach(sql, scope, among.captures, moment, all_projects=all_projects)
        else:
            cited = captures_cited(sql, scope, name, all_projects=all_projects)
            if among.captures is not None:
                allowed = set(among.captures)
                cited = [capture for capture in cited if capture.id in allowed]
            reach = _in_source(sql, scope, name, cited, moment, include_closed)
    return Request(
        query,
        min(wanted, _MOST_FACTS),
        among.as_of,
        bool(include_closed),
        reach.captures,
        reach.hidden,
        earlier=reach.earlier,
        leaves_projects_out=reach.leaves_projects_out,
        only=None if among.occurrences is None else frozenset(among.occurrences),
        excluded=among.excluded,
        # Add the filter's matches as candidates: the vector index can filter only by capture.
        seeds=(among.occurrences or ())[-_MOST_SEEDS:],
    )


def _in_source(
    sql: Sql, scope: Scope, name: str, cited: list[Capture], as_of: int | None, closed_too: bool
) -> runs.Reach:
    """A handle means its own run, and a name or a label the latest."""
    ids = sorted({capture.id for capture in cited})
    if handle_of(sql, scope.namespace, name):
        return runs.Reach(ids)
    if closed_too or as_of is not None:
        return runs.reach(sql, scope, ids, as_of, all_projects=True)
    return runs.Reach(sorted(capture.id for capture in runs.latest_of(sql, cited)))


def facts_within(budget: int) -> int:
    return budget // _TOKENS_PER_FACT + 1


def search(scope: Scope, request: Request) -> list[Hit]:
    if request.exact:
        from semmem.retrieve import literal

        return literal.search(scope, request)
    with _ranked(scope, [request]) as found:
        if found.partial:
            _log.info("%s", (Say.PARTIAL_SEARCH() + found.partial).words.capitalize())
        rows = with_earlier(found.rankings[0], found.earlier, request.wanted)
        rows = as_last_told(found.rankings[0].pool, rows, its_fact)
        return _hits(found, [row.id for row in rows])


def recall(
    scope: Scope,
    requests: Sequence[Request],
    budget: int,
    most: int | None = None,
    skip: Callable[[Occurrence], bool] | None = None,
) -> Context:
    if requests[0].exact:
        from semmem.retrieve import literal

        return literal.recall(scope, requests[0], budget, most)
    with _ranked(scope, requests) as found:
        return _recalled(scope, found, budget, most, skip)[0]


def recall_named(
    scope: Scope,
    requests: Sequence[Request],
    budget: int,
    rename: Callable[[Capture], Capture],
    skip: Callable[[Occurrence], bool] | None,
) -> tuple[Context, list[Passage]]:
    """`recall` with other names in its label lines, and the passages that it shows."""
    # A report cites labels, and a label means the latest run.
    with _ranked(scope, [replace(each, earlier=()) for each in requests]) as found:
        context, packed = _recalled(scope, found, budget, skip=skip, rename=rename)
        return context, packed.passages


def explain(scope: Scope, request: Request, budget: int, shown: int) -> tuple[Context, list[Hit]]:
    """`recall`, and the first `shown` of the facts that it left out."""
    with _ranked(scope, [request]) as found:
        context, packed = _recalled(scope, found, budget)
        left_out = [passage.row.id for passage in packed.left_out[:shown]]
        return context, _hits(found, left_out)


def _wanted(found: _Ranked, budget: int, *, weak_too: bool) -> list[Occurrence]:
    """Interleave the rankings, giving the first ranking every second slot."""
    main, fill = found.rankings[0], found.request.fill

    def counts(ranked: Ranking) -> bool:
        if found.synopsis and ranked is main:
            return weak_too or not found.synopsis.is_a_guess
        return weak_too or not relevance.is_weak(ranked)

    def positions(ranked: Ranking) -> list[int]:
        if found.synopsis and ranked is main:
            return [main.pool.positions[i] for i in found.synopsis.ids if i in main.pool.positions]
        return relevance.worth_showing(ranked, budget, fill=fill)

    first, *others = (
        [r.pool.rows[at] for at in positions(r)] if counts(r) else [] for r in found.rankings
    )
    if first:
        first[1:1] = (main.pool.rows[main.pool.positions[id_]] for id_ in found.coverage.first())
    # Among a few runs' lines, some line always stands out. That alone is no evidence.
    earlier = found.earlier
    if earlier and counts(earlier.ranked) and (first or weak_too or earlier.has_a_word_asked):
        first = earlier.behind(first, main, budget, fill=fill)
    rest = [row for turn in zip_longest(*others) for row in turn if row]
    chosen: dict[int, Occurrence] = {}
    for row in (row for turn in zip_longest(first, rest) for row in turn if row):
        chosen.setdefault(row.fact, row)
    return as_last_told(main.pool, [*chosen.values()], its_words)


def _recalled(
    scope: Scope,
    found: _Ranked,
    budget: int,
    most: int | None = None,
    skip: Callable[[Occurrence], bool] | None = None,
    rename: Callable[[Capture], Capture] | None = None,
) -> tuple[Context, Packed]:
    chosen = _wanted(found, budget, weak_too=False)
    is_weak = not chosen
    if is_weak:
        chosen = _wanted(found, budget, weak_too=True)
        if not found.request.fill:
            budget = max(budget // _WEAK_SHARE, min(budget, _ROOM_FOR_A_FEW))
    elsewhere = Say.OTHER_PROJECTS() if found.request.leaves_projects_out else None
    above = f"{joined(Say.WEAK_MATCHES(), elsewhere)}\n" if is_weak and chosen else ""
    known = _passages(scope, found, rename)
    if skip:
        near = {each for row in chosen for each in row.companions()}
        known = {i: each for i, each in known.items() if i not in near or not skip(each.row)}

    def footer(shown: Sequence[Passage], omitted: int) -> Iterator[Notice]:
        if listing and (notice := listing.notice(shown)):
            yield notice
        elif omitted:
            yield Say.LEFT_OUT(omitted)
        yield from found.coverage.notices(shown)
        if found.earlier:
            yield from found.earlier.notices([passage.capture.id for passage in shown])
        if found.partial:
            yield Say.PARTIAL_SEARCH() + found.partial
        elif not chosen:
            yield joined(_why_empty(found), elsewhere)

    def count(text: str) -> int:
        return scope.count(above + text)

    wanted = [known[row.id] for row in chosen if row.id in known]
    listing = None
    packed = pack(wanted, known, budget, count, footer, most)
    latest = [passage for passage in packed.passages if found.request.allows(passage.capture.id)]
    listing = listing_in(found.sql, scope.namespace, found.request, latest)
    if listing and listing.notice(packed.passages):
        packed = pack(wanted, known, budget, count, footer, most)
    # Remember these notices, which quote the query, so that ingestion knows them as our output.
    notices = map(str, footer(packed.passages, len(packed.left_out)))
    scope.store.replies.extend(fingerprint(squashed(notice)) for notice in notices)
    hits = _hits(found, [passage.row.id for passage in packed.passages])
    hits.sort(key=lambda hit: (hit.earlier, -hit.score))
    text = packed.text and above + packed.text
    pending = len(jobs.pending_captures(found.sql, scope.namespace.id))
    reason = found.partial.words if found.partial else None
    context = Context(text, scope.count(text), hits, len(packed.left_out), pending, reason, is_weak)
    return context, packed


def _why_empty(found: _Ranked) -> Notice:
    request = found.request
    if not found.rankings[0].pool.facts:
        return Say.NOTHING_STORED()
    has_all = request.captures is None and not request.hidden
    if has_all and request.only is None and request.as_of is None:
        return Say.NOTHING_CURRENT()
    return Say.NOTHING_PASSES()


@contextmanager
def _ranked(scope: Scope, requests: Sequence[Request]) -> Iterator[_Ranked]:
    with scope.read() as sql:
        stored = settings.load(sql)
        # Read before the vector search, which may miss whatever is embedded while it runs.
        waiting = jobs.pending_captures(sql, scope.namespace.id, jobs.EMBED)
        synopsis = synopsis_for(sql, scope, requests[0])
    settings.refuse_conflict(stored, embedder=scope.embedding.name)
    if synopsis:
        ids = synopsis.ids
        whole = replace(requests[0], only=frozenset(ids), seeds=ids, earlier=())
        requests = [whole, *requests[1:]]
    # Keywords are looked up afterwards: doing so in parallel would slow the embedder.
    nearest = [nearest_to(scope, stored, each) for each in requests]
    missed = sum(any(request.allows(capture) for request in requests) for capture in waiting)
    partial = Say.AWAITING_EMBEDDING(missed) if missed else None
    if any(ids is None for _, ids in nearest):
        partial = Say.INDEX_AWAY()
    query_vector, behind = nearest[0][0], replace(requests[0], captures=requests[0].earlier)
    near: list[int] = []
    if query_vector is not None and behind.captures:
        near = index_search(scope, stored, behind, query_vector, behind.depth) or []
    with scope.read() as sql:
        earlier = Earlier.of(sql, scope, behind, query_vector, near) if behind.captures else None
        if earlier:
            seeds = [*requests[0].seeds, *earlier.endings]
            requests = [replace(requests[0], seeds=seeds), *requests[1:]]
        rankings = [
            gather(sql, scope, request, vector, ids or [], shipped())
            for request, (vector, ids) in zip(requests, nearest, strict=True)
        ]
        if scope.reranker:
            rankings = [reranked(each, scope.reranker) for each in rankings]
        now = max(scope.now(), rankings[0].pool.now)
        yield _Ranked(sql, requests[0], rankings, partial, now, earlier, synopsis)


def _passages(
    scope: Scope, found: _Ranked, rename: Callable[[Capture], Capture] | None
) -> dict[int, Passage]:
    pools = [ranked.pool for ranked in found.every_ranking]
    rows = [row for pool in pools for row in pool.rows]
    stored = {id_: each for pool in pools for id_, each in pool.captures.items()}
    if rename:
        cited = {id_: rename(each) for id_, each in stored.items()}
    else:
        cited = runs.all_marked(found.sql, scope, stored)
    outdated = ended(found.sql, rows, found.now)
    passages = {row.id: Passage(row, cited[row.capture], outdated.get(row.fact)) for row in rows}
    return passages | {
        id_: passages[id_]._replace(rivals=[passages[rival.id] for rival in rivals])
        for ranked in found.rankings
        for id_, rivals in ranked.rivals.items()
    }


def _place(rankings: Sequence[Ranking], id_: int) -> tuple[Ranking, int]:
    """The ranking that scores an occurrence highest, and its position there."""
    places = ((r, at) for r in rankings if (at := r.pool.positions.get(id_)) is not None)
    return max(places, key=lambda place: place[0].log_odds()[place[1]])


def _hits(found: _Ranked, ids: Sequence[int]) -> list[Hit]:
    places = [_place(found.every_ranking, id_) for id_ in ids]
    held = repeats.holding(found.sql, set(map(capture_of, ids)))
    facts = {ranked.pool.rows[at].fact for ranked, at in places}
    standing = standings(found.sql, facts, found.now)
    parts_in = {
        id(ranked): iter(ranked.parts([at for each, at in places if each is ranked]))
        for ranked in found.every_ranking
        if any(each is ranked for each, _ in places)
    }
    hits = []
    for ranked, at in places:
        parts = next(parts_in[id(ranked)])
        row, cosine = ranked.pool.rows[at], float(ranked.pool.similarity[at])
        hits.append(
            Hit(
                **fact_fields(row, ranked.pool.captures[row.capture], standing[row.fact])
                | runs.hit_fields(held.get(row.capture)),
                score=sum(parts.values()),
                parts=parts,
                probability=ranked.answerable * float(ranked.chances[at]),
                similarity=None if math.isnan(cosine) else cosine,
                disputed_by=tuple(fact_name(each.fact) for each in ranked.rivals.get(row.id, ())),
            )
        )
    return hits
