"""What a person said later that may change a rule or a preference, however it is worded.

This is a guess, so nothing is closed. The amounts were chosen on model-written changes.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from semmem.retrieve.passages import Passage, in_time
from semmem.retrieve.restated import its_words
from semmem.store.db.protocol import Sql
from semmem.store.ids import partition
from semmem.store.tables import captures, notes, occurrences, validity, vectors
from semmem.text.kinds import is_question, without_stance
from semmem.text.terms import whole_terms
from semmem.upkeep.own_words import OwnWords

# So many sentences of messages, and so many notes, are compared. Older ones need a rare term.
_NEWEST = 3_000
# A term is rare if no more facts than this have it. Sharing one adds to the nearness.
_MOST_WITH_A_RARE_TERM, _RARE_TERM = 8, 0.1
# Unrelated statements have about this cosine. It counts for so many, and matters while few exist.
_USUAL_COSINE, _USUAL_WEIGHT = 0.3, 2
# Among more statements, more are near by chance, so the least nearness grows with their logarithm.
_LEAST_NEARNESS, _BY_CHANCE = 0.1, 0.02
_SHARE_OF_NEAREST = 0.7
_MOST_JUDGED, _NEAREST_KEPT = 8, 2


def second_thoughts(
    sql: Sql, stated: Sequence[Passage], own_words: OwnWords
) -> list[tuple[Passage, Passage]]:
    """Pairs of one of `stated` and a later statement, with each one's likeliest pair first."""
    if not stated:
        return []
    sharing = [*_sharing_a_rare_term(sql, stated)]
    said = _statements(sql, stated, set[int]().union(*sharing))
    ids = [each.row.id for each in said]
    nearness = _nearness(sql, [each.row.id for each in stated], ids)
    least = _LEAST_NEARNESS + _BY_CHANCE * np.log1p(len(said))
    ranked: list[tuple[int, Passage, Passage]] = []
    for earlier, near, shared in zip(stated, nearness, sharing, strict=True):
        scores = near + _RARE_TERM * np.isin(ids, [*shared])
        likely = (at for at in np.argsort(-scores).tolist() if scores[at] >= least)
        judged = [at for at in likely if _may_change(earlier, said[at])][:_MOST_JUDGED]
        own = [at for at in judged if said[at].capture.note or own_words.include(said[at].row)]
        kept = [said[at] for at in own if scores[at] >= _SHARE_OF_NEAREST * scores[own[0]]]
        # The last word on the subject may undo the nearest.
        chosen = [*kept[:_NEAREST_KEPT], max((said[at] for at in own), key=in_time)] if own else []
        ranked += ((rank, earlier, later) for rank, later in enumerate(chosen))
    return [(earlier, later) for _, earlier, later in sorted(ranked, key=lambda each: each[0])]


def _sharing_a_rare_term(sql: Sql, stated: Sequence[Passage]) -> Iterator[set[int]]:
    prefix = partition(stated[0].row.namespace, closed=False)
    for each in stated:
        tokens = [prefix + term for term in whole_terms(without_stance(each.row.text))]
        postings = sql.postings(tokens, 0, 2**62, _MOST_WITH_A_RARE_TERM + 1) if tokens else []
        yield {
            id_ for ids in postings if len(ids) <= _MOST_WITH_A_RARE_TERM for id_ in ids.tolist()
        }


def _statements(sql: Sql, stated: Sequence[Passage], also: set[int]) -> list[Passage]:
    """Open notes and persons' sentences, other than `stated`, each as it was last said."""
    namespace = stated[0].row.namespace
    noted = sorted(notes.open_by_fact(sql, namespace).values())[-_NEWEST:]
    rows = validity.last_said(sql, namespace, _NEWEST) + occurrences.by_id(sql, {*noted, *also})
    found = captures.by_id(sql, {row.capture for row in rows})
    told = (Passage(row, found[row.capture]) for row in rows if not is_question(row.text))
    own = (each for each in told if each.capture.note or each.row.is_a_persons)
    last = {its_words(each.row): each for each in sorted(own, key=in_time)}
    listed = {its_words(each.row) for each in stated}
    return [each for words, each in last.items() if words not in listed]


def _nearness(sql: Sql, earlier: list[int], later: list[int]) -> NDArray[np.float32]:
    """By how much each pair's cosine exceeds the mean that its two have with all the others.

    Short remarks, and all that one speaker says, are near each other whatever they are about.
    """
    ids = [*earlier, *later]
    stored = vectors.by_id(sql, ids)
    if len(stored) < 2:
        return np.zeros((len(earlier), len(later)), np.float32)
    decoded = vectors.decode([stored[id_] for id_ in ids if id_ in stored])
    is_embedded = np.array([id_ in stored for id_ in ids])
    every = np.zeros((len(ids), decoded.shape[1]), np.float32)
    every[is_embedded] = decoded
    split = len(earlier)
    cosines, totals = every[:split] @ every[split:].T, every @ every.sum(axis=0) - is_embedded
    others = (totals[:split, None] + totals[split:]) / 2 - cosines
    usual = (others + _USUAL_WEIGHT * _USUAL_COSINE) / (len(stored) - 2 + _USUAL_WEIGHT)
    nearness: NDArray[np.float32] = cosines - usual
    return nearness


def _may_change(earlier: Passage, later: Passage) -> bool:
    """A note may change anyone's message, and anyone's message a note."""
    a, b = earlier.row, later.row
    is_same_person = a.speaker == b.speaker or None in (a.speaker, b.speaker)
    is_same_paragraph = (a.capture, a.block) == (b.capture, b.block)
    return is_same_person and not is_same_paragraph and in_time(later) > in_time(earlier)
