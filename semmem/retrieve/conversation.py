"""Messages and notes are judged again, each as a whole: the scorer was trained on documents.

The amounts are log-odds. They are half of what is best on LoCoMo, since those lost on other chats.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from semmem.models.embedders.protocol import Vectors, unit
from semmem.retrieve.keywords import SAME_CAPTURE, Scores
from semmem.retrieve.pool import Groups, Pool, at_ids
from semmem.runtime.scope import Weights
from semmem.store.db.protocol import Ids
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.names import words
from semmem.text.terms import terms

# The share of the scorer's log-odds that a message keeps.
_SCORER = 0.85
_MEANING = 1.0
# For the query's terms in the message itself, and for the others in what was said around it.
_OWN_TERMS, _TERMS_AROUND = 0.5, 2.25
_FADING_PER_SENTENCE = 0.8
_ANOTHER_SPEAKER = -1.0
# A question that matches says less than its answer does.
_ASKING = -1.0
# With no more vectors than this, what all have in common cannot be told from what each says.
_TOO_FEW_VECTORS = 3


@dataclass(frozen=True)
class Messages:
    """The messages and notes in a pool. Each sentence of a long message counts as one."""

    pool: Pool
    # The positions of their sentences in the pool, and which of those belong together.
    positions: Ids
    groups: Groups

    @classmethod
    def of(cls, pool: Pool) -> Messages | None:
        rows = pool.rows
        told = [at for at, row in enumerate(rows) if row.speaker or row.origin == "note"]
        told = [at for at in told if _is_speech(rows[at], pool.row_captures[at])]
        if not told:
            return None
        openings = [(rows[at].message() or [rows[at].id])[0] for at in told]
        return cls(pool, np.array(told), Groups(np.array(openings)))

    @cached_property
    def sentences(self) -> list[Sequence[Occurrence]]:
        rows = [self.pool.rows[at] for at in self.positions.tolist()]
        starts = self.groups.starts.tolist()
        return [rows[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]

    @cached_property
    def speakers(self) -> NDArray[np.str_]:
        """Who said each. For a note it is ""."""
        return np.array([first.speaker or "" for first, *_ in self.sentences])

    @cached_property
    def speakers_terms(self) -> set[str]:
        """They are keywords of all that a speaker says, and notes call that speaker "the user"."""
        return set(terms(" ".join({"user", *self.speakers.tolist()})))

    @cached_property
    def shares(self) -> Scores:
        """Each term's share of the query's weight, in which a speaker's name has none."""
        keywords = self.pool.keywords
        is_speaker = np.array([term in self.speakers_terms for term in keywords.terms], bool)
        total = max(keywords.total - keywords.weights[is_speaker].sum(), 1e-9)
        return np.where(is_speaker, 0, keywords.weights / total)

    @cached_property
    def held(self) -> NDArray[np.bool_]:
        """For each term of the query and each message, whether it has the term."""
        return np.logical_or.reduceat(self.pool.held[:, self.positions], self.groups.starts, axis=1)

    @cached_property
    def trust(self) -> Scores:
        """How far each one's vector can be relied on, from 0 to 1."""
        is_embedded = self._as_stored.any(axis=1)
        count = max(int(is_embedded.sum()), _TOO_FEW_VECTORS)
        return np.where(is_embedded, 1 - _TOO_FEW_VECTORS / count, 0)

    @cached_property
    def vectors(self) -> Vectors:
        return self._distinctive(self._as_stored)

    @cached_property
    def nearness(self) -> Scores:
        """Each one's cosine with the query."""
        query = self._distinctive(self.pool.query_vector)
        nearness: Scores = np.einsum("nd,d->n", self.vectors, query) * self.trust
        return nearness

    def asking(self, weights: Scores) -> Scores:
        """The share of each that is questions, when the pool's sentences have these weights."""
        asks = [row.text.endswith(("?", "？", "؟")) for row in self.pool.rows]
        return self.total(weights * asks) / self.total(weights)

    def total(self, values: Scores) -> Scores:
        """For each message, the sum of the `values` that its sentences have in the pool."""
        return np.add.reduceat(values[self.positions], self.groups.starts)

    def spread(self, values: Scores) -> Scores:
        """For each candidate in the pool, the value of its message, or 0."""
        spread = np.zeros(len(self.pool.rows))
        spread[self.positions] = values[self.groups.numbers]
        return spread

    @cached_property
    def _as_stored(self) -> Vectors:
        return unit(np.add.reduceat(self.pool.vectors[self.positions], self.groups.starts))

    def _distinctive(self, vectors: Vectors) -> Vectors:
        """Without the direction that all messages share: who speaks, and the embedder's bias."""
        shared = unit(self._as_stored.sum(axis=0))
        rest = vectors - np.einsum("...d,d->...", vectors, shared)[..., None] * shared
        # What is left of vectors that are all alike is rounding error.
        return unit(rest.round(5))


def as_wholes(messages: Messages, log_odds: Scores, weights: Weights) -> Scores:
    """What to add to each candidate's log-odds. The best message stays as probable as it was."""
    odds = relative_odds(log_odds)
    before = np.log(messages.total(odds))
    after = (
        _SCORER * before
        + _MEANING * weights.meaning * messages.nearness
        + _OWN_TERMS * weights.keywords * (messages.shares @ messages.held)
        + _TERMS_AROUND * weights.neighbours * (messages.shares @ _held_around(messages))
        + _ANOTHER_SPEAKER * weights.names * _by_another(messages)
        + _ASKING * messages.asking(odds)
    )
    return messages.spread((after - after.max()) - (before - before.max()))


def relative_odds(log_odds: Scores) -> Scores:
    """As shares of the best's. None is 0, however large a caller's weights are."""
    odds: Scores = np.exp(np.maximum(log_odds - log_odds.max(), -100))
    return odds


def speakers_asked(pool: Pool) -> list[str]:
    """The speakers whom the query names, in its order."""
    names = {speaker: words(speaker) for speaker in {row.speaker or "" for row in pool.rows} - {""}}
    asked = words(pool.query) if names else []
    return [speaker for word in asked for speaker in sorted(names) if word in names[speaker]]


def _is_speech(row: Occurrence, capture: Capture) -> bool:
    return row.type == "prose" and row.role != "tool" and not capture.is_log


def _by_another(messages: Messages) -> NDArray[np.bool_]:
    """Whether its speaker is not the first whom the query names. People tell their own news."""
    if asked := speakers_asked(messages.pool):
        return ~np.isin(messages.speakers, [asked[0], ""])
    return np.zeros(len(messages.speakers), bool)


def _held_around(messages: Messages) -> Scores:
    """For each term that a message lacks, how shortly before it was said.

    What follows counts too if the same speaker goes on, as people do in several short messages.
    """
    pool = messages.pool
    firsts, lasts = np.array([(each[0].id, each[-1].id) for each in messages.sentences]).T
    voices = np.unique(messages.speakers, return_inverse=True)[1].astype(float) + 1
    goes_on = at_ids(firsts, lasts + 1, voices) == voices
    between = np.empty(messages.held.shape)
    for term, postings in enumerate(pool.keywords.postings):
        ids = np.concatenate([[-SAME_CAPTURE], postings, [2**62]])
        before = firsts - ids[ids.searchsorted(firsts) - 1]
        after = ids[ids.searchsorted(lasts, "right")] - lasts
        between[term] = np.where(goes_on, np.minimum(before, after), before) - 1
    return np.where(messages.held, 0, _FADING_PER_SENTENCE ** between.clip(0, 100))
