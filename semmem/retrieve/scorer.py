"""How a hit is scored: a weighted sum of its `features`, the same on every backend."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semmem.retrieve import features
from semmem.retrieve.disputes import rivals_in
from semmem.retrieve.keywords import Scores
from semmem.retrieve.pool import Pool
from semmem.runtime.scope import Weights
from semmem.store.tables.occurrences import Occurrence

# For each feature: the entry of `Weights` that scales it, and its own coefficient.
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
    "citation": ("importance", -4.0),
    "faded": ("fading", -1.0),
}
# A multi-hop boost may raise a score only to this share of the best direct match.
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
    """The best direct matches. Their neighbours and the sources they name become candidates too."""
    if not pool.rows:
        return []
    relevance = (
        _relevance(features.query_match(pool), weights)
        + features.speaker_asked(pool) * 0.2 * weights.names
    )
    return [pool.rows[position] for position in np.argsort(-relevance, kind="stable")[:count]]


def rank(pool: Pool, weights: Weights, opinion: Scores | float = 0) -> Ranking:
    """Score the pool. A reranker's `opinion`, from 0 to 1, adds to each candidate's relevance."""
    parts = {part: np.zeros(len(pool.rows)) for part, _ in SHARES.values()}
    if not pool.rows:
        return Ranking(pool, parts)
    own = features.query_match(pool)
    relevance = features.scaled(_relevance(own, weights) + opinion)
    context = features.context_match(pool, own["cosine"], relevance)
    # Squared, so that holding all of the query's terms counts for more than twice holding half.
    direct = _weighted(
        own | {"terms": own["terms"] ** 2} | context | features.priors(pool), weights
    )
    followed = _weighted(features.name_links(pool, relevance, context["best_in_source"]), weights)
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


def _relevance(own: Mapping[str, Scores], weights: Weights) -> Scores:
    """Cosine and BM25 combined. The boosts for neighbours and names are computed from this."""
    by_keyword = own["terms"] + own["terms_nearby"] / 2
    return features.scaled(own["cosine"] * weights.meaning + by_keyword * weights.keywords)
