"""Which candidates deserve a place in a prompt, and in what order."""

import math

import numpy as np

from semmem.retrieve.features import group_best, nearby, speaker_asked
from semmem.retrieve.keywords import Scores
from semmem.retrieve.pool import Pool
from semmem.retrieve.scorer import Ranking

# The penalty on log(length): a fact twice as long needs about 0.17 more score to be chosen first.
_PRICE_OF_LENGTH = 0.25
_BYTES_PER_PASSAGE = 40
# The relevance threshold, by log(facts stored). It rises since a large store has better chance
# matches.
_BAR = {math.log(30): 0.17, math.log(5_000): 0.58}
_COVERAGE = 0.6
# A speaker's name is too common a word to count for much, yet it shows whom a query is about.
_SPEAKER_ASKED = 0.12
# Once something is relevant, another source needs only this share of the best match.
_COMPANION_SHARE = 0.25


def worth_showing(ranked: Ranking, floor: float) -> list[int]:
    """Positions in the pool: the best match, then the rest by score less a length penalty."""
    pool = ranked.pool
    if not pool.rows:
        return []
    match = absolute_match(pool)
    bar = np.interp(math.log(max(pool.facts, 1)), [*_BAR], [*_BAR.values()])
    if floor and match.max() < floor * bar:
        return []
    is_related = (
        group_best(match, pool.capture_ids) >= min(floor * _COMPANION_SHARE, 1) * match.max()
    )
    is_related |= ranked.parts["names"] > 0.1
    sizes = np.array([len(row.text.encode()) for row in pool.rows])
    _, block = np.unique(pool.block_ids, return_inverse=True)
    sizes = np.where(
        [row.message() is None for row in pool.rows], sizes, np.bincount(block, sizes)[block]
    )
    worth = (
        (ranked.scores - _PRICE_OF_LENGTH * np.log(sizes + _BYTES_PER_PASSAGE)).round(6).tolist()
    )
    best, *rest = ranked.order
    return [best, *sorted((at for at in rest if is_related[at]), key=lambda at: -worth[at])]


def absolute_match(pool: Pool) -> Scores:
    """Cosine plus the share of the query's terms. Unlike a score, it is not scaled to the pool."""
    coverage = nearby(pool) / max(pool.keywords.total, 1e-9)
    # Until a fact has its vector, any shared term must be enough.
    cosine = np.where(np.isnan(pool.similarity), coverage > 0.01, np.maximum(pool.similarity, 0))
    match: Scores = cosine + _COVERAGE * coverage + _SPEAKER_ASKED * speaker_asked(pool)
    return match
