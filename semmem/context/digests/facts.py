"""A result's stored facts, as a view from which a digest shows some."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from semmem.context.digests.matching import best_matches
from semmem.context.digests.plan import Choice, Picks
from semmem.present import Part
from semmem.retrieve.passages import Passage, parts_of


@dataclass(eq=False)
class Facts:
    """A pick maps positions to the form in which each is shown. A longer form replaces another."""

    passages: Sequence[Passage]
    asked: set[str]
    rank: int = 1

    @cached_property
    def matching(self) -> list[int]:
        """The positions of the facts that match the query, best first."""
        rows = [passage.row for passage in self.passages]
        return best_matches(self.asked, [row.text for row in rows], (r.terms.split() for r in rows))

    def whole(self, at: int) -> Choice:
        """A fact, with the sentence that names its subject if it needs one."""
        subject = max(at - self.passages[at].row.antecedent, 0)
        return Choice(self, {each: self.passages[each] for each in (subject, at)})

    def start(self, at: int, width: int) -> Choice:
        """About `width` characters of a fact, for when all of it has no room."""
        passage = self.passages[at]
        if len(passage.row.text) > width + 10:
            space = passage.row.text.rfind(" ", width // 2, width)
            passage = passage.cut(0, space if space > 0 else width)
        return Choice(self, {at: passage})

    def show(self, picks: Sequence[dict[int, Passage]]) -> list[Part]:
        forms = sorted((item for pick in picks for item in pick.items()), key=_place_and_length)
        return parts_of(dict(forms).values())

    def count(self, picks: Picks) -> int:
        return len({at for pick in picks.get(self, ()) for at in pick})


def _place_and_length(form: tuple[int, Passage]) -> tuple[int, int]:
    return form[0], len(form[1].row.text)
