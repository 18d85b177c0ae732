"""A result's lines as they came, as a view from which a digest shows some."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

from semmem.context.digests.matching import best_matches
from semmem.context.digests.plan import Choice, Picks, Stored
from semmem.present import Lines, Notice, Run, Say, Source, shortened
from semmem.text.terms import terms

LINE_WIDTH = 200


class Cut(NamedTuple):
    """The part of one line that is shown, and how many more lines are like it."""

    at: int
    start: int
    end: int
    alike: int = 0


@dataclass(eq=False)
class Output:
    """The lines that are not blank. A pick is a tuple of cuts, and a wider cut replaces another."""

    source: Source
    asked: set[str]
    texts: list[str] = field(default_factory=list)
    # The number that `read` takes for each line, and the file of a diff that it belongs to.
    numbers: list[int] = field(default_factory=list)
    sections: list[str | None] = field(default_factory=list)
    rank: int = 1

    @classmethod
    def of(cls, stored: Stored, asked: set[str]) -> Self:
        output, clean = cls(stored.source, asked), stored.document.clean_text()
        number, counted_to = 1, 0
        for offset, block in stored.document.placed_blocks():
            if block.type == "line" and block.text.strip():
                # Lines from inside JSON have no number of their own, so `read` counts them.
                number, counted_to = number + clean.count("\n", counted_to, offset), offset
                output.texts.append(block.text)
                output.numbers.append(block.line or number)
                output.sections.append(block.section)
        return output

    @cached_property
    def matching(self) -> list[int]:
        """The positions of the lines that match the query, best first."""
        return best_matches(self.asked, self.texts, (terms(text[:2_000]) for text in self.texts))

    def cut(self, at: int, start: int = 0, width: int = LINE_WIDTH) -> Cut:
        """A line from `start`, ending after about `width` characters."""
        text = self.texts[at]
        if len(text) <= start + width + 10:
            return Cut(at, start, len(text))
        space = text.rfind(" ", start + width // 2, start + width)
        return Cut(at, start, space if space > 0 else start + width)

    def choice(self, *cuts: Cut) -> Choice:
        return Choice(self, cuts)

    def lines(self, positions: Iterable[int]) -> Iterator[Choice]:
        return (self.choice(self.cut(at)) for at in positions)

    def head_and_tail(self) -> Iterator[int]:
        """Positions from both ends inwards."""
        last = len(self.texts) - 1
        for step in range(last // 2 + 1):
            yield from dict.fromkeys((step, last - step))

    def show(self, picks: Sequence[Sequence[Cut]]) -> Iterator[Lines]:
        cuts = _widest(picks)
        for section, members in groupby(cuts, lambda cut: self.sections[cut.at]):
            group = [*members]
            yield Lines(
                source=self.source,
                place=section or "",
                runs=tuple(self._runs(group)),
                starts_late=group[0] is cuts[0] and group[0].at > 0,
                ends_early=group[-1] is cuts[-1] and group[-1].at < len(self.texts) - 1,
            )

    def tell(self, picks: Picks) -> Notice:
        return Say.LINES_SHOWN(len(_widest(picks.get(self, ()))), len(self.texts))

    def _runs(self, cuts: Sequence[Cut]) -> Iterator[Run]:
        first, text = cuts[0], ""
        for cut, following in zip(cuts, [*cuts[1:], None], strict=True):
            text += shortened(self.texts[cut.at], cut.start, cut.end)
            breaks = self.numbers[following.at] - self.numbers[cut.at] if following else 0
            if following and following.at == cut.at + 1 and 0 < breaks <= 3 and not cut.alike:
                text += "\n" * breaks
                continue
            yield Run(text, self.numbers[first.at], cut.alike)
            first, text = following or cut, ""


def _widest(picks: Iterable[Sequence[Cut]]) -> list[Cut]:
    """One cut for each line, in order, which spans all that were picked of it."""
    cuts: dict[int, Cut] = {}
    for cut in (cut for pick in picks for cut in pick):
        old = cuts.get(cut.at, cut)
        span = min(old.start, cut.start), max(old.end, cut.end)
        cuts[cut.at] = Cut(cut.at, *span, max(old.alike, cut.alike))
    return sorted(cuts.values())
