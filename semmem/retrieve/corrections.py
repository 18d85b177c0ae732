"""What a person said later comes along with what it may correct. Nothing is closed by this.

Each statement either is the last on its subject, or has one later statement as its successor. A
match hands its probability along such links, so most of it arrives at the end of a chain.

The amounts are log-odds of a link, chosen on LoCoMo and the tuning half of `benchmarks.ageing`.
"""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semmem.retrieve.conversation import Messages, relative_odds
from semmem.retrieve.keywords import Keywords, Scores
from semmem.store.tables.occurrences import Occurrence
from semmem.text.periods import period_in
from semmem.text.terms import terms, whole_terms

_ANY_LINK = -1.4
_NEAR_THE_QUERY, _NEAR_EACH_OTHER = 11.0, 11.0
_RARE_TERM, _RARE_ENOUGH = 3.0, 0.2
_ONLY_ASKS = -6.0
_LACKS_A_NAME = -1.5
# A subject that comes up all the time is talk, and no chain of changes. It is crowded by as much
# as the mean cosine of a statement's nearest few exceeds the usual.
_CROWDED, _NEAREST_FEW, _USUAL_COSINE = -24.0, 8, 0.25
# Where vectors say nothing, sharing the rarest of terms stands for this cosine.
_COSINE_OF_A_RARE_TERM = 0.3
_UNRELATED_COSINE = 0.05
# A successor gets ahead of a statement if it is more probably than not the last word.
_GAIN = 2.0
# A successor that is only a guess stays behind the best match, with this share of its odds.
_GUESS = 0.9
# A statement with a lower share of the best candidate's odds is not followed.
_LEAST_FOLLOWED = 0.05
# The size of a usual pool. More candidates than that are further off, and make no link less likely.
_USUAL_MESSAGES = 80
_FEW_POSTINGS = 8


class Statement(NamedTuple):
    """One whose successors should be looked up: the id of its last sentence, and its terms."""

    id: int
    terms: list[str]

    def later(self, keywords: Keywords) -> Keywords:
        """Its terms in what was stored after it. Rare ones count anywhere: dates may be given."""
        own = keywords.only(set(self.terms))
        postings = [ids[ids > self.id] if len(ids) > _FEW_POSTINGS else ids for ids in own.postings]
        found = {term for term, ids in zip(own.terms, postings, strict=True) if len(ids)}
        return replace(own, postings=postings).only(found)


class _Flow(NamedTuple):
    """For each message, as a share of the best candidate's odds."""

    own: Scores
    handed_on: Scores
    # The part of that which came by plain links only.
    handed_on_plainly: Scores
    # The probability that it has no successor.
    is_last: Scores


@dataclass(frozen=True)
class Successors:
    messages: Messages

    def lift(self, log_odds: Scores) -> Scores:
        """What to add to each candidate's log-odds for being a later word on a match."""
        own, handed_on, plainly, is_last = self._flow(log_odds)
        # Hits are sentences, so it is its best sentence that must stay behind the best of all.
        odds = relative_odds(log_odds)[self.messages.positions]
        best = np.maximum.reduceat(odds, self.messages.groups.starts)
        guessed = np.minimum(own + _GAIN * handed_on * is_last, _GUESS * own * best.max() / best)
        lifted = np.maximum(guessed, own + _GAIN * plainly * is_last)
        return self.messages.spread(np.log(lifted / own))

    def to_follow(self, log_odds: Scores, count: int, done: Container[int]) -> list[Statement]:
        """Of the `count` statements that matter most, those whose id is not in `done`."""
        flow, messages = self._flow(log_odds), self.messages
        reach = np.where(self._is_own_voice, flow.own + flow.handed_on, 0)
        return [
            Statement(id_, self._terms(at))
            for at in np.argsort(-reach, kind="stable")[:count].tolist()
            if reach[at] >= _LEAST_FOLLOWED and (id_ := messages.sentences[at][-1].id) not in done
        ]

    def _flow(self, log_odds: Scores) -> _Flow:
        own = self.messages.total(relative_odds(log_odds))
        flow = _Flow(own, np.zeros_like(own), np.zeros_like(own), np.ones_like(own))
        for at in self._turns.argsort().tolist():
            reach = own[at] + flow.handed_on[at]
            if reach >= _LEAST_FOLLOWED and self._is_own_voice[at]:
                odds, is_plain = self._links(at)
                flow.is_last[at] = 1 / (1 + odds.sum())
                chances = odds * flow.is_last[at]
                flow.handed_on[:] += reach * chances
                plainly = own[at] + flow.handed_on_plainly[at]
                flow.handed_on_plainly[:] += plainly * np.where(is_plain, chances, 0)
        return flow

    def _links(self, at: int) -> tuple[Scores, NDArray[np.bool_]]:
        """The odds that each message is this one's successor, and whether that link is plain.

        A plain link is by the value, or by all that the query names. Two statements that only look
        alike, such as where Maya lives and where Tomas does, have none.
        """
        messages, speakers = self.messages, self.messages.speakers
        rarest = self._rarities[self._rarities[:, at] > 0].max(axis=0, initial=0)
        trust = np.minimum(messages.trust[at], messages.trust)
        cosines = trust * np.einsum("nd,d->n", messages.vectors, messages.vectors[at]).clip(0)
        cosines += (1 - trust) * _COSINE_OF_A_RARE_TERM * rarest
        matched = messages.held[:, at] & (messages.shares > 0)
        lacks_a_name = ~messages.held[matched & self._is_name].all(axis=0)
        log_odds = (
            self._prior
            + _NEAR_EACH_OTHER * cosines
            + _RARE_TERM * rarest
            + _LACKS_A_NAME * lacks_a_name
            + _CROWDED * self._crowding[at]
        )
        may_follow = self._may_follow & (self._turns > self._turns[at])
        if speakers[at]:
            may_follow &= (speakers == speakers[at]) | (speakers == "")
        # A statement has other rare words than its value, and later talk takes those up too.
        to_the_point = (messages.nearness > _UNRELATED_COSINE) | messages.held[matched].any(axis=0)
        by_value = (rarest > _RARE_ENOUGH) & to_the_point
        is_plain = by_value | (messages.held[matched].all(axis=0) & matched.any())
        # A note with a key is known to be current.
        is_plain &= ~lacks_a_name & (messages.sentences[at][0].key is None)
        if self._is_among_people:
            may_follow &= is_plain | (rarest > _RARE_ENOUGH)
        return np.where(may_follow & (cosines > _UNRELATED_COSINE), np.exp(log_odds), 0), is_plain

    @cached_property
    def _prior(self) -> Scores:
        """The log-odds that each is a successor, whatever it follows."""
        messages = self.messages
        only_asks = messages.asking(np.ones(len(messages.pool.rows))) == 1
        prior: Scores = (
            _ANY_LINK
            - np.log(min(len(only_asks), _USUAL_MESSAGES))
            + _NEAR_THE_QUERY * messages.nearness
            + _ONLY_ASKS * only_asks
            + _CROWDED * self._crowding
        )
        return prior

    @cached_property
    def _crowding(self) -> Scores:
        messages = self.messages
        nearest = np.argsort(-messages.nearness, kind="stable")[: 2 * _USUAL_MESSAGES]
        cosines = messages.vectors @ messages.vectors[nearest].T
        cosines[nearest, np.arange(len(nearest))] = 0
        mean = np.sort(cosines)[:, -_NEAREST_FEW:].sum(axis=1) / _NEAREST_FEW
        crowding: Scores = np.maximum(mean * messages.trust - _USUAL_COSINE, 0)
        return crowding

    @cached_property
    def _firsts(self) -> list[Occurrence]:
        return [sentences[0] for sentences in self.messages.sentences]

    @cached_property
    def _times(self) -> NDArray[np.int64]:
        owners = ((self.messages.pool.captures[row.capture], row) for row in self._firsts)
        return np.array([capture.told_at(row) or capture.valid_from for capture, row in owners])

    @cached_property
    def _turns(self) -> NDArray[np.intp]:
        """Each one's place in the order of time."""
        return self._times.argsort(kind="stable").argsort()

    @cached_property
    def _is_own_voice(self) -> NDArray[np.bool_]:
        return np.array([row.is_a_persons or row.origin == "note" for row in self._firsts])

    @cached_property
    def _is_among_people(self) -> bool:
        """People who chat come back to a subject all the time, so meaning alone links nothing."""
        return len({row.speaker for row in self._firsts if row.is_a_persons}) > 1

    @cached_property
    def _may_follow(self) -> NDArray[np.bool_]:
        """A closed statement corrects nothing, and nor does one after the period asked about."""
        pool = self.messages.pool
        is_open = np.array([(row.valid_to or 2**62) > pool.now for row in self._firsts])
        _, end = period_in(pool.query, pool.now) or (0, 2**62)
        may_follow: NDArray[np.bool_] = self._is_own_voice & is_open & (self._times < end)
        return may_follow

    def _terms(self, at: int) -> list[str]:
        """With the speaker's name, so that documents on the subject crowd out no statement."""
        said = (row.text for row in self.messages.sentences[at])
        return whole_terms(" ".join([*said, self.messages.speakers[at]]))

    @cached_property
    def _rarities(self) -> Scores:
        """For each term that was looked up and each message: how rare it is, if that has it.

        1 is for a term that only two facts have. The query's terms are no values, and get 0.
        """
        messages, pool = self.messages, self.messages.pool
        values = pool.said.only(
            {*pool.said.terms} - {*pool.keywords.terms, *messages.speakers_terms}
        )
        if not values.terms:
            return np.zeros((0, len(messages.speakers)))
        held = values.distances(pool.ids[messages.positions]) == 0
        rarities = np.minimum(values.weights / np.log(1 + pool.facts / 2.5), 1) ** 3
        holds = np.logical_or.reduceat(held, messages.groups.starts, axis=1)
        return np.where(holds, rarities[:, None], 0)

    @cached_property
    def _is_name(self) -> NDArray[np.bool_]:
        """For each term of the query, whether it is from a capitalised word."""
        pool = self.messages.pool
        names = terms(" ".join(word for word in pool.query.split() if word[0].isupper()))
        return np.array([term in names for term in pool.keywords.terms], bool)
