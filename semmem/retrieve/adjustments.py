"""Fixed score adjustments for dates, speakers and importance, which the training sets lack.

Each amount is in the units of a hit's score.
"""

import numpy as np

from semmem.retrieve.conversation import speakers_asked
from semmem.retrieve.keywords import Scores
from semmem.retrieve.pool import Pool, at_ids
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.periods import period_in
from semmem.text.times import DAY

_HALF_LIFE_DAYS = 90
# An event's lifetime at importance 0. At importance 1 it is three times as long.
_SHORTEST_LIFE_DAYS = 30
_IN_PERIOD = 1.0
_SPEAKER_ASKED = 0.3
_CITATION = -4.0
_REPLY, _ANSWER = 0.45, 0.3


def adjustments(pool: Pool, match: Scores) -> dict[str, Scores]:
    """Adjustments keyed by the `Weights` field that scales them. `match` is relevance, 0 to 1."""
    rows = pool.rows
    of_captures = (c.valid_from if c.date is None else c.date for c in pool.row_captures)
    dates = np.array([row.said_at or date for row, date in zip(rows, of_captures, strict=True)])
    start, end = period_in(pool.query, pool.now) or (0, 0)
    importance = np.array([row.importance for row in rows])
    is_citation = np.array([row.type == "line" for row in rows]) & (importance == 0)
    fading = [
        faded(row, pool.captures[row.capture], pool.now) if row.kind == "event" else 0
        for row in rows
    ]
    return {
        "keywords": np.where((start <= dates) & (dates < end), _IN_PERIOD, 0),
        # In whole days, so that facts stored minutes apart tie.
        "recency": 0.5 ** (np.maximum(pool.now - dates, 0) // DAY / _HALF_LIFE_DAYS),
        "importance": np.where(is_citation, _CITATION, importance),
        "fading": -np.array(fading, float),
        **_in_conversation(pool, match),
    }


def faded(event: Occurrence, capture: Capture, now: int) -> float:
    """The fraction of an event's lifetime that has elapsed."""
    life = _SHORTEST_LIFE_DAYS * (1 + 2 * event.importance)
    return min(max(now - capture.valid_from, 0) // DAY / life, 1)


def _in_conversation(pool: Pool, match: Scores) -> dict[str, Scores]:
    """Boost speakers the query names and replies to matching messages, most to questions."""
    spoken = np.array([row.speaker is not None for row in pool.rows])
    if not spoken.any():
        return {}
    in_message = pool.blocks.best(match)
    before = at_ids(pool.ids, pool.block_ids - 1, in_message)
    asks = np.array([row.text.endswith(("?", "？")) for row in pool.rows], float)
    share = _REPLY + _ANSWER * at_ids(pool.ids, pool.block_ids - 1, asks)
    named = speakers_asked(pool)
    return {
        "names": np.where([row.speaker in named for row in pool.rows], _SPEAKER_ASKED, 0),
        "neighbours": np.where(spoken, share * before, 0),
    }
