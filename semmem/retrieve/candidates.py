"""Candidate retrieval, in up to three rounds: by the query, then by names in the best facts."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, compress

import numpy as np

from semmem.models.embedders.protocol import UNRELATED_COSINES, Vectors
from semmem.retrieve.conversation import Messages, as_wholes
from semmem.retrieve.corrections import Successors
from semmem.retrieve.keywords import Keywords, Postings, query_terms
from semmem.retrieve.pool import Lead, Pool
from semmem.retrieve.restated import last_times
from semmem.retrieve.scorer import Model, Ranking
from semmem.retrieve.trees import probability
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Ids, Sql
from semmem.store.ids import POSITION_BITS, Namespace, capture_of, occurrence_id, partition
from semmem.store.tables import captures, occurrences, settings, vectors
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.names import mentions
from semmem.text.periods import period_in
from semmem.text.terms import is_loose, terms, whole_terms
from semmem.text.things import things_in

# These only limit the work. Which of the candidates are evidence is for the scorer to say.
# The least number of candidates requested from each of the vector and keyword indexes.
_DEPTH = 40
# If many results are duplicates of the same facts, fetch this many times more and deduplicate.
_PAST_COPIES = 16
# In a namespace of up to this many facts, every fact is a candidate.
_FEW_FACTS = 300
# How many of the best facts bring their neighbours, and from how many sentences away.
_EXPANDED, _REACH = 12, 2
# The most leads to follow in rounds 2 and 3, and their least probability beside the best fact's.
_MOST_LEADS = (5, 3)
_LEAST_LEAD = (0.05, 0.04)
_PER_LEAD = 8
_MOST_NAMES = 8
_MOST_BEARERS = 500
# How many of a person's statements are searched for later ones, and through how many changes.
_FEWEST_FOLLOWED, _MOST_FOLLOWED, _MOST_CHANGES = 3, 16, 6
_NAMED_SOURCES = 12
_OPENING_SENTENCES = 3

# What a term that a lead lacks counts for, by its distance in sentences.
_FADED = 0.6 ** np.arange(21)
_NAME = re.compile(r"\b[^\W\d_a-z][\w'-]+(?:\.? (?:of |de |von |the )?[^\W\d_a-z][\w'-]*){0,3}")


@dataclass(frozen=True)
class Request:
    query: str
    # How many facts the caller may end up using.
    wanted: int
    as_of: int | None = None
    include_closed: bool = False
    # The only captures to look in, in order.
    captures: Sequence[int] | None = None
    # The captures to leave out, if none are listed to look in.
    hidden: frozenset[int] = frozenset()
    # The only occurrences that may be found.
    only: frozenset[int] | None = None
    # Occurrences that may not be found, though their captures are searched.
    excluded: frozenset[int] = frozenset()
    # Occurrences to consider whether or not they match.
    seeds: Sequence[int] = ()
    # Whether the query is text to match literally, and how many of its matches to skip.
    exact: bool = False
    offset: int = 0
    # Whether that text is a pattern, and how many lines to show around each match.
    regex: bool = False
    context: int = 0
    # Whether to spend the whole budget, also on facts that are improbable.
    fill: bool = False
    # The captures of earlier runs, which are searched apart from the others.
    earlier: Sequence[int] = ()
    leaves_projects_out: bool = False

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
        if self.captures is None:
            return capture not in self.hidden
        return capture in self._allowed

    def listed(self, sql: Sql, namespace: Namespace) -> Sequence[int]:
        """Every capture that it allows, which in a large store is slow."""
        if self.captures is not None:
            return self.captures
        return [*filter(self.allows, captures.ids_in(sql, namespace))]

    @cached_property
    def _allowed(self) -> set[int]:
        return set(self.captures or ())

    def admits(self, row: Occurrence) -> bool:
        if not self.allows(row.capture):
            return False
        if row.id in self.excluded or (self.only is not None and row.id not in self.only):
            return False
        since = row.said_at or row.appended_at
        if self.as_of is not None and since is not None and since > self.as_of:
            return False
        if row.was_reread and self.as_of is None:
            return False
        if row.valid_to is None or self.include_closed:
            return True
        return self.as_of is not None and row.valid_to > self.as_of


def without_copies(
    find: Callable[[int], list[int]], facts_of: Callable[[list[int]], dict[int, int]], depth: int
) -> list[int]:
    """The best `depth` ids from `find`. If many are duplicates, keep at most two per fact."""
    ids = find(depth)
    if len(ids) < depth or 4 * len(set(facts_of(ids).values())) > 3 * depth:
        return ids
    ids = find(depth * _PAST_COPIES)
    facts, copies = facts_of(ids), Counter[int | None]()
    kept = []
    for id_ in ids:
        copies[facts.get(id_)] += 1
        if copies[facts.get(id_)] <= 2:
            kept.append(id_)
    return kept[:depth]


def gather(
    sql: Sql,
    scope: Scope,
    request: Request,
    vector: Vectors | None,
    nearest: Sequence[int],
    model: Model,
) -> Ranking:
    """Collect and rank candidates. `nearest` is the vector hits."""
    rounds = _Rounds(sql, scope, request, vector)
    rounds.load([*nearest, *rounds.by_query()])
    ranking = Ranking(rounds.pool(), model, scope.weights)
    if not ranking.pool.rows:
        return ranking
    # Stage 0 of the scorer chooses what round 2 looks for, and stage 1 does so for round 3.
    best = ranking.order_after(0)[: max(_EXPANDED, request.depth // 3)]
    around = [id_ for at in best for id_ in _surroundings(ranking.pool.rows[at])]
    around += last_times(sql, [ranking.pool.rows[at] for at in best], request.allows)
    found = [] if _is_settled(ranking) else rounds.by_leads(_likely(ranking, 0), _MOST_LEADS[0])
    has_followed = rounds.load_successors(ranking)
    if rounds.load([*found, *around]) or found or has_followed:
        ranking = Ranking(rounds.pool(), model, scope.weights)
    if found:
        led_to = [row for row in _likely(ranking, 1) if rounds.was_led_to(row)]
        found = rounds.by_leads(led_to, _MOST_LEADS[1])
    if found:
        rounds.load(found)
        ranking = Ranking(rounds.pool(), model, scope.weights)
    return ranking


def by_keywords(sql: Sql, scope: Scope, request: Request) -> list[int]:
    """The ids that have the most of the query's words, found without reading a row."""
    facts = settings.counter(sql, scope.namespace.id, "occurrences")
    postings = Postings(sql, request.partitions(scope.namespace.id), request.captures, facts)
    return _best(postings.of_query(query_terms(request.query)), request, _PER_LEAD)


def _best(
    keywords: Keywords, request: Request, count: int, among: Sequence[int] | None = None
) -> list[int]:
    if among is not None:
        return keywords.best(count, [*among], request.only)
    if request.captures is None:
        return keywords.best(count, hidden=request.hidden)
    return keywords.best(count, request.captures, request.only)


def _likely(ranking: Ranking, stage: int) -> list[Occurrence]:
    best = ranking.order_after(stage)[:_PER_LEAD]
    chances = probability(ranking.log_odds(stage))
    least = _LEAST_LEAD[stage] * chances[best[0]]
    return [ranking.pool.rows[at] for at in best if chances[at] >= least]


def _is_settled(ranking: Ranking) -> bool:
    """Whether the best fact is more likely evidence than not, and has every word of the query."""
    pool, best = ranking.pool, ranking.order_after(0)[0]
    missing = compress(pool.keywords.terms, ~pool.held[:, best])
    return ranking.log_odds(0)[best] > 0 and all(map(is_loose, missing))


def _openings(named: Iterable[int]) -> list[int]:
    return [occurrence_id(each, at) for each in named for at in range(_OPENING_SENTENCES)]


def _surroundings(row: Occurrence) -> list[int]:
    opening = occurrence_id(row.capture, 0)
    if message := row.message():
        return [message[0] - 1, message[-1] + 1]
    return [opening, *range(max(row.id - _REACH, opening), row.id + _REACH + 1), *row.small_table()]


class _Rounds:
    def __init__(self, sql: Sql, scope: Scope, request: Request, vector: Vectors | None) -> None:
        self._sql, self._scope, self._request = sql, scope, request
        self._vector = np.zeros(1, np.float32) if vector is None else vector
        self._facts = settings.counter(sql, scope.namespace.id, "occurrences")
        self._now = scope.now() if request.as_of is None else request.as_of
        self._asked = query_terms(request.query)
        partitions = request.partitions(scope.namespace.id)
        self._postings = Postings(sql, partitions, request.captures, self._facts)
        self._keywords = self._postings.of_query(self._asked)
        self._mentions = mentions(request.query, any_case=True)
        self._tried: set[int] = set()
        self._rows: dict[int, Occurrence] = {}
        self._vectors: dict[int, Vectors] = {}
        self._captures: dict[int, Capture] = {}
        self._leads: dict[int, Lead] = {}
        self._said = self._postings.of([])

    def by_query(self) -> list[int]:
        """Candidate ids from the query's keywords, and the titles, things and dates it names."""
        request, named = self._request, self._sources_named(self._mentions)
        facts_of = partial(occurrences.facts_of, self._sql)
        found = without_copies(partial(self._best, self._keywords), facts_of, request.depth)
        found += (*_openings(named), *self._best(self._keywords, _PER_LEAD, named), *request.seeds)
        found += self._postings.with_common_terms(self._keywords, _PER_LEAD)
        if self._facts <= _FEW_FACTS:
            found += occurrences.ids_in(self._sql, self._scope.namespace.id)
        for thing in things_in(request.query):
            own = self._keywords.only(terms(thing))
            homes = {capture_of(id_) for id_ in self._best(own, _PER_LEAD)}
            found += self._best(self._keywords + own + own, _PER_LEAD, sorted(homes))
        period = period_in(request.query, self._now)
        if period:
            dated = captures.dated(self._sql, self._scope.namespace, *period)
            dated = [*filter(request.allows, dated)]
            found += (*self._best(self._keywords, _DEPTH // 2, dated), *_openings(dated[-8:]))
        return found

    def by_leads(self, good: Sequence[Occurrence], count: int) -> list[int]:
        """Candidate ids from the new names in `good` facts, plus the query terms they lack."""
        anchors = [row for row in good if row.id not in self._leads and row.type == "prose"]
        anchors = [row for row in anchors if not row.speaker][:count]
        if not anchors or len(self._captures) < 2 or not self._scope.weights.names:
            return []
        added = {row.id: self._names_in(row) for row in anchors}
        names = self._postings.of([*dict.fromkeys(chain(*chain(*added.values())))])
        named = self._sources_named({name for row in anchors for name in mentions(row.text)})
        found = [*_openings(named), *self._best(self._keywords, _PER_LEAD, named)]
        for row in anchors:
            wholes = [names.only(name) for name in added[row.id]]
            bearers = [(each.total, each.common()) for each in wholes]
            bearers = [(weight, ids) for weight, ids in bearers if len(ids)]
            self._leads[row.id] = Lead(row.id, names.only({*chain(*added[row.id])}), bearers)
            if bearers:
                found += self._bearing(row, bearers)
        return found

    def load_successors(self, ranking: Ranking) -> bool:
        """Load what may correct the best statements, and so on. Returns whether it looked."""
        if not (messages := Messages.of(ranking.pool)):
            return False
        scored = ranking.log_odds(0) + as_wholes(messages, ranking.log_odds(0), ranking.weights)
        count = min(_FEWEST_FOLLOWED + self._request.wanted // 2, _MOST_FOLLOWED)
        done: dict[int, list[str]] = {}
        for _ in range(_MOST_CHANGES):
            # What was loaded since has no score yet, and matters only for what is handed on to it.
            log_odds = np.full(len(messages.pool.rows), scored.min())
            log_odds[messages.pool.ids.searchsorted(ranking.pool.ids)] = scored
            if not (new := Successors(messages).to_follow(log_odds, count, done)):
                break
            done.update(new)
            self._said = self._postings.of(sorted({*chain(*done.values())}))
            self.load(chain(*(self._best(each.later(self._said), _PER_LEAD) for each in new)))
            messages = Messages.of(self.pool()) or messages
        return bool(done)

    def was_led_to(self, row: Occurrence) -> bool:
        return all(capture_of(anchor) != row.capture for anchor in self._leads)

    def _bearing(self, anchor: Occurrence, bearers: Sequence[tuple[float, Ids]]) -> list[int]:
        """Other sources' facts that share a rare name with `anchor`, near query terms it lacks."""
        lacking = self._keywords.only(set(self._asked).difference(anchor.terms.split()))
        ids = np.concatenate([each[-_MOST_BEARERS:] for _, each in bearers])
        counts = [min(len(each), _MOST_BEARERS) for _, each in bearers]
        scores = np.repeat([math.log(self._facts / len(each) + 1) for _, each in bearers], counts)
        scores += lacking.weights @ _FADED.take(lacking.distances(ids), mode="clip")
        elsewhere = ids >> POSITION_BITS != anchor.capture
        distinct, which = np.unique(ids[elsewhere], return_inverse=True)
        best = np.argsort(-np.bincount(which, scores[elsewhere]), kind="stable")[:_PER_LEAD]
        found: list[int] = distinct[best].tolist()
        return found

    def load(self, ids: Iterable[int]) -> bool:
        """Load these ids and their companions as candidates. Returns whether any was new."""
        missing = sorted(set(ids) - self._tried)
        self._tried.update(missing)
        found = occurrences.with_vectors(self._sql, self._scope.namespace.id, missing)
        rows = [row for row, _ in found if self._request.admits(row)]
        self._rows |= {row.id: row for row in rows}
        embedded = {row.id: vector for row, vector in found if vector}
        if embedded and self._vector.any():
            self._vectors |= zip(embedded, vectors.decode([*embedded.values()]), strict=True)
        unknown = {row.capture for row in rows} - self._captures.keys()
        if unknown:
            self._captures |= captures.by_id(self._sql, unknown)
        dependent = (row for row in rows if row.antecedent or row.speaker or row.type == "line")
        companions = {id_ for row in dependent for id_ in row.companions()} - self._tried
        if companions:
            self.load(companions)
        return bool(rows)

    def pool(self) -> Pool:
        ids, blank = sorted(self._rows), np.zeros_like(self._vector)
        rows = [self._rows[id_] for id_ in ids]
        holders = self._postings.holders(rows)
        return Pool(
            query=self._request.query,
            rows=rows,
            captures=self._captures,
            query_vector=self._vector,
            vectors=np.array([self._vectors.get(id_, blank) for id_ in ids]).reshape(
                -1, len(blank)
            ),
            keywords=self._keywords.completed(holders),
            asked=self._mentions,
            leads=[
                lead._replace(names=lead.names.completed(holders)) for lead in self._leads.values()
            ],
            facts=self._facts,
            now=self._now,
            said=self._said,
            unrelated_cosine=UNRELATED_COSINES.get(self._scope.embedding.name),
        )

    def _best(
        self, keywords: Keywords, count: int, among: Sequence[int] | None = None
    ) -> list[int]:
        return _best(keywords, self._request, count, among)

    def _names_in(self, row: Occurrence) -> list[tuple[str, ...]]:
        """The terms of each name in `row` that is not in the query, multi-word names first."""
        title = self._captures[row.capture].title or ""
        written = _NAME.findall(f"{title}; {row.text}")
        names = dict.fromkeys(tuple(whole_terms(name)) for name in written)
        new = (name for name in names if not set(name) <= set(self._asked))
        return sorted(new, key=lambda name: -min(len(name), 2))[:_MOST_NAMES]

    def _sources_named(self, names: Iterable[str]) -> list[int]:
        request, namespace = self._request, self._scope.namespace
        if not self._scope.weights.names:
            return []
        found = captures.about(
            self._sql, namespace, [*names], 20 * _NAMED_SOURCES, closed_too=request.sees_closed
        )
        found.sort(key=lambda pair: -len(pair[1]))  # the longer the name, the surer the match
        return [capture for capture, _ in found if request.allows(capture)][:_NAMED_SOURCES]
