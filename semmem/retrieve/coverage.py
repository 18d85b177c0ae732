"""For a question about several things ("A, B and C"): find evidence on each, or report the gap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from semmem.present import Notice, Say
from semmem.retrieve.passages import Passage
from semmem.retrieve.scorer import Ranking
from semmem.store.ids import POSITION_BITS
from semmem.text.terms import whole_terms
from semmem.text.things import things_in

# A source is about a thing if it has this share of the facts that name it.
_MOSTLY = 0.6


@dataclass(frozen=True)
class Coverage:
    # For each thing, the ids of the candidates that are about it, best first.
    about: dict[str, list[int]]

    @classmethod
    def of(cls, ranked: Ranking) -> Self:
        things = {thing: set(whole_terms(thing)) for thing in things_in(ranked.pool.query)}
        things = {thing: own for thing, own in things.items() if own}
        # "Model A" and "Model B" differ only in their last words.
        shared = set.intersection(*things.values()) if len(things) > 1 else set()
        homes = {thing: _home(ranked, own - shared or own) for thing, own in things.items()}
        rows = ranked.pool.rows
        about = {}
        for thing, own in things.items():
            is_alone = [*homes.values()].count(homes[thing]) == 1
            about[thing] = [
                rows[at].id
                for at in ranked.order
                if (is_alone and rows[at].capture == homes[thing])
                or (own - shared or own).issubset(rows[at].terms.split())
            ]
        return cls(about)

    def first(self) -> list[int]:
        """The best fact about each thing."""
        return [ids[0] for ids in self.about.values() if ids]

    def notices(self, shown: Sequence[Passage]) -> list[Notice]:
        ids = {passage.row.id for passage in shown}
        # A fact of an earlier run, or a heading, may mention what no candidate's own words do.
        said = " ".join(f"{each.row.heading or ''} {each.row.text}" for each in shown)
        unknown = [
            thing
            for thing, found in self.about.items()
            if not found and not set(whole_terms(thing)) <= set(whole_terms(said))
        ]
        left_out = [thing for thing, found in self.about.items() if found and ids.isdisjoint(found)]
        return [
            say(", ".join(things))
            for say, things in ((Say.UNMENTIONED, unknown), (Say.NO_ROOM_FOR, left_out))
            if things and shown
        ]


def _home(ranked: Ranking, own: set[str]) -> int | None:
    """The capture that has most of the mentions of a thing's terms (`own`), if there is one."""
    found = ranked.pool.keywords.only(own)
    if len(found.terms) < len(own):
        return None
    named = found.common() >> POSITION_BITS
    captures, counts = np.unique(named, return_counts=True)
    is_clear = len(named) > 2 and counts.max() >= _MOSTLY * len(named)
    return int(captures[counts.argmax()]) if is_clear else None
