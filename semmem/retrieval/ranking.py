"""Scoring candidates. Pure functions: every engine and record store ranks through them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semmem.language.names import mentions, words
from semmem.retrieval.keywords import SAME_CAPTURE, Keywords, Scores
from semmem.scope import Weights
from semmem.store.captures import Capture
from semmem.store.database import Ids
from semmem.store.ids import POSITION_BITS
from semmem.store.occurrences import Occurrence
from semmem.times import DAY

Mentions = Mapping[str, tuple[int, int]]

# Each signal runs from 0 to 1. It counts towards one part of the score, by this much.
SIGNALS: dict[str, tuple[str, float]] = {
    "cosine": ("meaning", 1.0),
    "terms": ("keywords", 1.0),
    "terms_nearby": ("neighbours", 0.5),
    "previous": ("neighbours", 0.3),
    "next": ("neighbours", 0.2),
    "paragraph": ("neighbours", 0.2),
    "message": ("neighbours", 0.8),
    "terms_in_source": ("source", 0.3),
    "best_in_source": ("source", 0.4),
    "opening": ("source", 0.2),
    "subject_asked": ("names", 0.5),
    "subject_mentioned": ("names", 0.6),
    "speaker_asked": ("names", 0.5),
    "recency": ("recency", 1.0),
    "importance": ("importance", 1.0),
}
_HALF_LIFE = 90 * DAY
_FADE_PER_SENTENCE = 0.7


@dataclass(frozen=True)
class Pool:
    """The candidates for one query, in order of id, and what is known about them."""

    query: str
    rows: Sequence[Occurrence]
    captures: Mapping[int, Capture]
    # NaN where a fact is still waiting for its vector.
    similarity: Scores
    keywords: Keywords
    # The names in each of the leading candidates, best first.
    mentioned: Mapping[int, Mentions]
    facts: int
    now: int

    @cached_property
    def ids(self) -> Ids:
        return np.array([row.id for row in self.rows], np.int64)

    @cached_property
    def positions(self) -> dict[int, int]:
        return {row.id: position for position, row in enumerate(self.rows)}

    @cached_property
    def distances(self) -> Ids:
        return self.keywords.distances(self.ids)


@dataclass(frozen=True)
class Ranking:
    pool: Pool
    parts: Mapping[str, Scores]

    @cached_property
    def scores(self) -> Scores:
        total: Scores = np.sum([*self.parts.values()], axis=0)
        return total

    @cached_property
    def order(self) -> list[int]:
        """Positions in the pool, best first, with each fact once."""
        rows = self.pool.rows
        best: dict[int, int] = {}
        for position in np.argsort(-self.scores.round(6), kind="stable").tolist():
            known = best.setdefault(rows[position].fact, position)
            if rows[known].valid_to is not None and rows[position].valid_to is None:
                best[rows[position].fact] = position
        return [*best.values()]


def leaders(pool: Pool, weights: Weights, count: int) -> list[Occurrence]:
    """The best candidates on their own merits, whose surroundings are worth a look."""
    merit = _merit(_own_signals(pool), weights) + _speaker_asked(pool) * 0.2 * weights.names
    return [pool.rows[position] for position in np.argsort(-merit, kind="stable")[:count]]


def rank(pool: Pool, weights: Weights) -> Ranking:
    parts = {part: np.zeros(len(pool.rows)) for part, _ in SIGNALS.values()}
    for name, values in signals(pool, weights).items():
        part, share = SIGNALS[name]
        parts[part] += values * (share * getattr(weights, part))
    return Ranking(pool, parts)


def signals(pool: Pool, weights: Weights) -> dict[str, Scores]:
    if not pool.rows:
        return {}
    own = _own_signals(pool)
    merit = _merit(own, weights)
    capture = pool.ids >> POSITION_BITS
    block = capture << POSITION_BITS | np.array([row.block for row in pool.rows])
    spoken = np.array([row.speaker is not None for row in pool.rows])
    adjacent = np.diff(pool.ids) == 1
    in_block, in_source = _group_best(merit, block), _group_best(merit, capture)
    dates = [pool.captures[row.capture] for row in pool.rows]
    age = pool.now - np.array([c.valid_from if c.date is None else c.date for c in dates])
    return own | {
        "previous": np.concatenate([[0], merit[:-1] * adjacent]),
        "next": np.concatenate([merit[1:] * adjacent, [0]]),
        "paragraph": in_block * ~spoken,
        "message": in_block * spoken,
        "terms_in_source": _scaled(pool.keywords.weights @ (pool.distances < SAME_CAPTURE)),
        "best_in_source": in_source,
        "opening": (pool.ids == capture << POSITION_BITS) * ~spoken * in_source,
        "subject_asked": _subject_asked(pool),
        "subject_mentioned": _subject_mentioned(pool, merit),
        "speaker_asked": _speaker_asked(pool),
        # Whole days, so that the order of one sitting's writes is no signal.
        "recency": 0.5 ** (np.maximum(age, 0) // DAY * DAY / _HALF_LIFE),
        "importance": np.array([row.importance for row in pool.rows]),
    }


def _own_signals(pool: Pool) -> dict[str, Scores]:
    lengths = np.array([row.terms.count(" ") + 1 for row in pool.rows])
    # BM25 for terms that occur once, as they nearly always do in a sentence.
    brevity = 1 / (0.85 + 0.15 * lengths / max(lengths.mean(), 1)) if len(lengths) else 1
    terms = _scaled(pool.keywords.weights @ (pool.distances == 0) * brevity)
    nearby = pool.keywords.weights @ _FADE_PER_SENTENCE ** np.minimum(pool.distances, 40)
    return {
        "cosine": _cosines(pool.similarity, terms),
        "terms": terms,
        "terms_nearby": _scaled(nearby),
    }


def _cosines(similarity: Scores, stand_in: Scores) -> Scores:
    """Scaled to the pool, since each embedder has its own range."""
    known = similarity[~np.isnan(similarity)]
    if not len(known):
        return np.zeros(len(similarity))
    # The spread has a floor, or two near-equal candidates would be scaled to 0 and 1.
    top = known.max()
    spread = max(top - known.min(), (1 - top) / 4, 1e-3)
    return np.where(np.isnan(similarity), stand_in * 0.8, 1 - (top - similarity) / spread)


def _merit(own: Mapping[str, Scores], weights: Weights) -> Scores:
    shares = {name: SIGNALS[name][1] * getattr(weights, SIGNALS[name][0]) for name in own}
    return _scaled(np.sum([own[name] * share for name, share in shares.items()], axis=0))


def _subject_asked(pool: Pool) -> Scores:
    asked = _outermost(mentions(pool.query, any_case=True), pool)
    return np.array([pool.captures[row.capture].subject in asked for row in pool.rows], float)


def _subject_mentioned(pool: Pool, merit: Scores) -> Scores:
    """A source is lifted when a leading candidate from elsewhere names its subject."""
    lift: dict[str | None, float] = {}
    for id_, names in pool.mentioned.items():
        position = pool.positions[id_]
        own_subject = pool.captures[pool.rows[position].capture].subject
        for name in _outermost(names, pool) - {own_subject}:
            lift[name] = max(lift.get(name, 0), merit[position])
    return np.array([lift.get(pool.captures[row.capture].subject, 0) for row in pool.rows], float)


def _outermost(names: Mentions, pool: Pool) -> set[str]:
    """The known subjects among `names`, without "York" where it is part of "New York"."""
    subjects = {capture.subject for capture in pool.captures.values()}
    known = {name: span for name, span in names.items() if name in subjects}
    return {
        name
        for name, (first, last) in known.items()
        if name
        and not any(a <= first and last <= b and b - a > last - first for a, b in known.values())
    }


def _speaker_asked(pool: Pool) -> Scores:
    speakers = {row.speaker for row in pool.rows if row.speaker}
    asked = set(words(pool.query)) if speakers else set()
    named = {speaker for speaker in speakers if asked & set(words(speaker))}
    return np.array([row.speaker in named for row in pool.rows], float)


def _group_best(values: Scores, groups: Ids) -> Scores:
    _, which = np.unique(groups, return_inverse=True)
    best = np.zeros(len(values))
    np.maximum.at(best, which, values)
    return best[which]


def _scaled(values: Scores) -> Scores:
    top = values.max(initial=0)
    return values / top if top > 0 else values
