"""The features of each candidate, from 0 to 1, which `scorer` weighs into a score."""

import re

import numpy as np

from semmem.retrieve.keywords import SAME_CAPTURE, Scores
from semmem.retrieve.pool import Pool
from semmem.store.db.protocol import Ids
from semmem.store.ids import POSITION_BITS
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.names import Mentions, words
from semmem.text.terms import terms
from semmem.text.times import DAY

_HALF_LIFE_DAYS = 90
# An event lives this long if it has no importance, and three times as long if it has full.
_SHORTEST_LIFE_DAYS = 30
_FADE_PER_SENTENCE = 0.7
_CAPITALISED = re.compile(r"\b[^\W\d_a-z]\w+")
_ENOUGH_SHARED_TERMS = 6


def query_match(pool: Pool) -> dict[str, Scores]:
    """How well each candidate matches the query."""
    lengths = np.array([row.terms.count(" ") + 1 for row in pool.rows])
    # BM25's length normalization, with a term frequency of 1 as is usual in a sentence.
    brevity = 1 / (0.85 + 0.15 * lengths / lengths.mean())
    matched = scaled(pool.keywords.weights @ (pool.distances == 0) * brevity)
    return {
        "cosine": _cosines(pool, matched),
        "terms": matched,
        "terms_nearby": scaled(nearby(pool)),
    }


def nearby(pool: Pool) -> Scores:
    """The IDF of the query's terms near each candidate, discounted by their distance."""
    weight: Scores = pool.keywords.weights @ _FADE_PER_SENTENCE ** np.minimum(pool.distances, 40)
    return weight


def context_match(pool: Pool, cosine: Scores, relevance: Scores) -> dict[str, Scores]:
    """Boosts from the best matches beside a candidate, in its paragraph and in its source."""
    spoken = np.array([row.speaker is not None for row in pool.rows])
    sizes = np.array([row.block_size for row in pool.rows], np.int64)
    in_block = group_best(relevance, pool.block_ids)
    in_source = scaled(pool.keywords.weights @ (pool.distances < SAME_CAPTURE))
    return {
        "adjacent": np.maximum(pool.at(pool.ids - 1, relevance), pool.at(pool.ids + 1, relevance)),
        "paragraph": in_block,
        "paragraph_cosine": group_best(cosine, pool.block_ids),
        # In a conversation the answer often follows the message that matches the question.
        "reply": pool.at(pool.block_ids - 1, in_block) * spoken,
        "replied_to": pool.at(pool.block_ids + sizes, in_block) * spoken,
        "best_in_source": group_best(relevance, pool.capture_ids),
        "terms_in_source": in_source,
    }


def name_links(pool: Pool, relevance: Scores, in_source: Scores) -> dict[str, Scores]:
    """Multi-hop boosts, for sources whose subject the query or a top candidate names.

    They shrink as a source's own match grows, since a good match needs no help.
    """
    asked = _outermost(pool.asked, pool)
    lift: dict[str | None, float] = {}
    for id_, names in pool.mentioned.items():
        position = pool.positions[id_]
        for name in _outermost(names, pool) - {pool.row_captures[position].subject}:
            lift[name] = max(lift.get(name, 0), relevance[position])
    is_asked = np.array([capture.subject in asked for capture in pool.row_captures], float)
    mentioned = np.array([lift.get(capture.subject, 0) for capture in pool.row_captures], float)
    is_opening = pool.ids == pool.capture_ids << POSITION_BITS
    leader = int(relevance.argmax())
    unmatched = pool.keywords.weights * (pool.distances[:, leader] > 0)
    return {
        "subject_asked": is_asked * (1 - in_source),
        "subject_mentioned": mentioned * (1 - in_source),
        # A source's first sentence says who or what its subject is.
        "introduction": is_opening * np.maximum(is_asked, mentioned) * (1 - relevance),
        "shared_names": _shared_names(pool, leader),
        "missing_terms": unmatched @ (pool.distances == 0) / max(pool.keywords.weights.sum(), 1e-9),
    }


def priors(pool: Pool) -> dict[str, Scores]:
    """Features that do not depend on how well the text matches: age, importance, speaker."""
    dates = np.array([c.valid_from if c.date is None else c.date for c in pool.row_captures])
    return {
        "statement": np.array([not row.text.endswith(("?", "？")) for row in pool.rows], float),
        "speaker_asked": speaker_asked(pool),
        # In whole days, so that facts stored minutes apart tie.
        "recency": 0.5 ** (np.maximum(pool.now - dates, 0) // DAY / _HALF_LIFE_DAYS),
        "importance": np.array([row.importance for row in pool.rows]),
        "citation": np.array(
            [row.type == "line" and not row.importance for row in pool.rows], float
        ),
        "faded": np.array(
            [
                faded(row, pool.captures[row.capture], pool.now) if row.kind == "event" else 0.0
                for row in pool.rows
            ]
        ),
    }


def faded(event: Occurrence, capture: Capture, now: int) -> float:
    """The share of its life that an event has used up."""
    life = _SHORTEST_LIFE_DAYS * (1 + 2 * event.importance)
    return min(max(now - capture.valid_from, 0) // DAY / life, 1)


def speaker_asked(pool: Pool) -> Scores:
    speakers = {row.speaker for row in pool.rows if row.speaker}
    asked = set(words(pool.query)) if speakers else set()
    named = {speaker for speaker in speakers if asked & set(words(speaker))}
    return np.array([row.speaker in named for row in pool.rows], float)


def scaled(values: Scores) -> Scores:
    top = values.max(initial=0)
    return values / top if top > 0 else values


def _cosines(pool: Pool, stand_in: Scores) -> Scores:
    """Cosines, min-max scaled since each embedder has its own range. `stand_in` fills gaps."""
    waiting = np.isnan(pool.similarity)
    known = pool.similarity[~waiting]
    if not len(known):
        return np.zeros(len(waiting))
    # The spread has a floor, or two near-equal candidates would be scaled to 0 and 1.
    top = known.max()
    spread = max(top - known.min(), (1 - top) / 4, 1e-3)
    return np.where(waiting, stand_in * 0.8, 1 - (top - pool.similarity) / spread)


def _outermost(names: Mentions, pool: Pool) -> set[str]:
    """The known subjects among `names`, without "York" where it is part of "New York"."""
    subjects = {capture.subject for capture in pool.captures.values()}
    known = {name: span for name, span in names.items() if name in subjects}
    return {
        name
        for name, (first, last) in known.items()
        if not any(a <= first and last <= b and b - a > last - first for a, b in known.values())
    }


def _shared_names(pool: Pool, leader: int) -> Scores:
    """Boosts other sources' facts for each name that they share with the top candidate."""
    capitalised = " ".join(_CAPITALISED.findall(pool.rows[leader].text))
    names = set(terms(capitalised)).difference(terms(pool.query))
    if not names:
        return np.zeros(len(pool.rows))
    shared = np.array([len(names.intersection(row.terms.split())) for row in pool.rows])
    elsewhere = pool.capture_ids != pool.capture_ids[leader]
    share: Scores = np.minimum(shared / _ENOUGH_SHARED_TERMS, 1) * elsewhere
    return share


def group_best(values: Scores, groups: Ids) -> Scores:
    _, which = np.unique(groups, return_inverse=True)
    best = np.zeros(len(values))
    np.maximum.at(best, which, values)
    return best[which]
