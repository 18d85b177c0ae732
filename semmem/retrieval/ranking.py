"""Signals to scores. Pure functions: every engine and record store ranks through them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semmem.retrieval import signals
from semmem.retrieval.disputes import rivals_in
from semmem.retrieval.keywords import Scores
from semmem.retrieval.pool import Pool
from semmem.scope import Weights
from semmem.store.occurrences import Occurrence

# The part of the score that each signal counts towards, and by how much.
SHARES: dict[str, tuple[str, float]] = {
    "cosine": ("meaning", 0.45),
    "statement": ("meaning", 0.15),
    "terms": ("keywords", 0.3),
    "terms_nearby": ("keywords", 0.7),
    "missing_terms": ("keywords", 0.4),
    "adjacent": ("neighbours", 0.05),
    "paragraph": ("neighbours", 0.45),
    "paragraph_cosine": ("neighbours", 0.35),
    "reply": ("neighbours", 0.45),
    "replied_to": ("neighbours", 0.2),
    "best_in_source": ("source", 1.0),
    "terms_in_source": ("source", 0.15),
    "speaker_asked": ("names", 0.5),
    "subject_asked": ("names", 0.4),
    "subject_mentioned": ("names", 1.7),
    "introduction": ("names", 0.7),
    "shared_names": ("names", 0.2),
    "recency": ("recency", 1.0),
    "importance": ("importance", 1.0),
    "faded": ("fading", -1.0),
}
# What is found by following a lead stays just below the best direct match.
_FOLLOWED_CEILING = 0.98


@dataclass(frozen=True)
class Ranking:
    pool: Pool
    parts: Mapping[str, Scores]

    @cached_property
    def scores(self) -> Scores:
        total: Scores = np.sum([*self.parts.values()], axis=0)
        return total

    @cached_property
    def rivals(self) -> dict[int, list[Occurrence]]:
        return rivals_in(self.pool)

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
    if not pool.rows:
        return []
    merit = _merit(signals.own(pool), weights) + signals.speaker_asked(pool) * 0.2 * weights.names
    return [pool.rows[position] for position in np.argsort(-merit, kind="stable")[:count]]


def rank(pool: Pool, weights: Weights, opinion: Scores | float = 0) -> Ranking:
    """A reranker's `opinion`, from 0 to 1, adds to what each candidate has to lend."""
    parts = {part: np.zeros(len(pool.rows)) for part, _ in SHARES.values()}
    if not pool.rows:
        return Ranking(pool, parts)
    own = signals.own(pool)
    merit = signals.scaled(_merit(own, weights) + opinion)
    lent = signals.surrounding(pool, own["cosine"], merit)
    # Squared, so that holding all of the query's terms counts for more than twice holding half.
    direct = _weighted(own | {"terms": own["terms"] ** 2} | lent | signals.standing(pool), weights)
    followed = _weighted(signals.following(pool, merit, lent["best_in_source"]), weights)
    base, lift = np.sum([*direct.values()], axis=0), np.sum([*followed.values()], axis=0)
    allowed = np.clip((_FOLLOWED_CEILING * base.max() - base) / np.maximum(lift, 1e-9), 0, 1)
    for name, values in (direct | {name: v * allowed for name, v in followed.items()}).items():
        parts[SHARES[name][0]] += values
    return Ranking(pool, parts)


def _weighted(found: Mapping[str, Scores], weights: Weights) -> dict[str, Scores]:
    return {
        name: values * (SHARES[name][1] * getattr(weights, SHARES[name][0]))
        for name, values in found.items()
    }


def _merit(own: Mapping[str, Scores], weights: Weights) -> Scores:
    """What a candidate has to lend."""
    by_keyword = own["terms"] + own["terms_nearby"] / 2
    return signals.scaled(own["cosine"] * weights.meaning + by_keyword * weights.keywords)
