"""Adds a reranker's scores to the top candidates' own. The sum ranks better than either alone."""

import numpy as np

from semmem.errors import ModelError, SemmemError
from semmem.models.rerankers import Reranker
from semmem.retrieve.scorer import Ranking

_CANDIDATES = 40
_SHARE = 0.9


def reranked(ranked: Ranking, reranker: Reranker) -> Ranking:
    top = ranked.order[:_CANDIDATES]
    part = np.zeros(len(ranked.pool.rows))
    if top:
        texts = [_in_context(ranked, position) for position in top]
        distinct = [*dict.fromkeys(texts)]
        opinion = dict(zip(distinct, _scores(reranker, ranked.pool.query, distinct), strict=True))
        scores = np.array([opinion[text] for text in texts])
        part[top] = (scores - scores.min()) / max(np.ptp(scores), 1e-9)
    # Rank again, so that the neighbour and name features reflect the reranker's scores.
    return Ranking(ranked.pool, ranked.model, ranked.weights, _SHARE * part)


def _in_context(ranked: Ranking, position: int) -> str:
    pool = ranked.pool
    row = pool.rows[position]
    together = (pool.rows[pool.positions[id_]] for id_ in row.companions() if id_ in pool.positions)
    title, text = pool.row_captures[position].title, " ".join(r.text for r in together)
    return ": ".join(filter(None, (title, row.heading, row.speaker, text)))


def _scores(reranker: Reranker, query: str, texts: list[str]) -> list[float]:
    try:
        scores = [float(score) for score in reranker.score(query, texts)]
    except SemmemError:
        raise
    except Exception as error:  # the reranker may be the caller's own code
        raise ModelError(f"The reranker failed: {error}") from error
    if len(scores) != len(texts) or not np.isfinite(scores).all():
        raise ModelError("The reranker must give one finite score for each text.")
    return scores
