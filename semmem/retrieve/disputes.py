"""Candidates from different sources that contradict each other."""

from collections import Counter
from itertools import permutations

from semmem.retrieve.pool import Pool
from semmem.store.tables.occurrences import Occurrence
from semmem.text.claims import disagree
from semmem.text.names import words
from semmem.text.pronouns import lacks_subject, points_elsewhere
from semmem.text.terms import STOP_WORDS

_MOST_COMPARED = 12
_MOST_RIVALS = 3


def rivals_in(pool: Pool) -> dict[int, list[Occurrence]]:
    """For each disputed occurrence's id, one occurrence of each fact that disputes it."""
    counts = Counter(row.claim for row in pool.rows)
    by_claim: dict[int, list[Occurrence]] = {}
    for row in pool.rows:
        # Output and records are no claims: two that differ in a number are two readings or things.
        is_a_claim = row.type == "prose" and row.valid_to is None
        if is_a_claim and row.claim is not None and counts[row.claim] > 1:
            by_claim.setdefault(row.claim, []).append(row)
    rivals: dict[int, dict[int, Occurrence]] = {}
    for rows in by_claim.values():
        for row, other in permutations(rows[-_MOST_COMPARED:], 2):
            if _are_comparable(pool, row, other) and disagree(row.text, other.text):
                rivals.setdefault(row.id, {}).setdefault(other.fact, other)
    return {id_: [*found.values()][:_MOST_RIVALS] for id_, found in rivals.items()}


def _are_comparable(pool: Pool, row: Occurrence, other: Occurrence) -> bool:
    ours, theirs = pool.captures[row.capture], pool.captures[other.capture]
    if row.fact == other.fact or ours.source == theirs.source:
        return False
    if points_elsewhere(row.text):
        return ours.subject is not None and ours.subject == theirs.subject
    if not (lacks_subject(row.text) and ours.title and theirs.title):
        return True
    # "The museum opened in 1998." is about whichever museum the title names.
    one, two = (
        set(words(each.subject or each.title or "")) - STOP_WORDS for each in (ours, theirs)
    )
    return one <= two or two <= one
