"""A result's lines as they came, as a view from which a digest shows some."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby, pairwise
from typing import NamedTuple, Self

from semmem.context.digests.diff_lines import DiffLines
from semmem.context.digests.matching import matching_lines
from semmem.context.digests.plan import Choice, Picks, Stored
from semmem.ingest.blocks import Block, Document
from semmem.present import ELLIPSIS, Lines, Notice, Run, Say, Source, marked
from semmem.text.templates import skeletons, stamp_length

LINE_WIDTH = 200
# So few characters cost no more than the mark that says they are left out.
_NOT_WORTH_A_GAP = 4
# After a gap of so few lines, the number of the next would say little and cost as much as they do.
_SHORT_GAP = 2
_MOST_BLANK_LINES = 2


class Cut(NamedTuple):
    """A part of one line, and the positions of all lines of its kind if they are to be counted."""

    at: int
    start: int
    end: int
    kind: frozenset[int] = frozenset()


@dataclass(eq=False)
class Output:
    """The lines that are not blank. A pick is a tuple of cuts, and the cuts of a line add up."""

    source: Source
    asked: set[str]
    texts: list[str] = field(default_factory=list)
    # The number that `read` takes for each line, and the file of a diff that it belongs to.
    numbers: list[int] = field(default_factory=list)
    sections: list[str | None] = field(default_factory=list)
    rank: int = 1

    @classmethod
    def of(cls, stored: Stored, asked: set[str]) -> Self:
        output = cls(stored.source, asked)
        for number, text, block in _numbered(stored.document):
            output.texts.append(text)
            output.numbers.append(number)
            output.sections.append(block.section if block.line is None else None)
        for at, file in output.diff.files.items():
            output.sections[at] = file
        return output

    @cached_property
    def diff(self) -> DiffLines:
        return DiffLines(self.texts, self.numbers)

    @cached_property
    def skeletons(self) -> list[bytes]:
        return skeletons(self.texts)

    @cached_property
    def alike(self) -> dict[bytes, list[int]]:
        """The positions of the lines that have each skeleton."""
        groups: dict[bytes, list[int]] = {}
        for at, skeleton in enumerate(self.skeletons):
            groups.setdefault(skeleton, []).append(at)
        return groups

    @cached_property
    def matches(self) -> dict[int, int]:
        """The positions of the lines that match the query, best first, and where each does."""
        return matching_lines(self.asked, self.texts)

    @property
    def matching(self) -> list[int]:
        return [*self.matches]

    def body(self, at: int, width: int = LINE_WIDTH) -> str:
        """The opening of a line, without its timestamp."""
        start = stamp_length(self.texts[at])
        return self.texts[at][start : start + width].rstrip()

    def cut(self, at: int, start: int | None = None, width: int = LINE_WIDTH) -> Cut:
        """About `width` characters of a line, from `start` or else from after its timestamp."""
        text = self.texts[at]
        if start is None:
            start = stamp_length(text) if self.body(at) else 0
        if len(text) <= start + width + 10:
            return Cut(at, start, len(text))
        space = text.rfind(" ", start + width * 3 // 4, start + width)
        return Cut(at, start, space if space > 0 else start + width)

    def around(self, at: int, offset: int) -> tuple[Cut, ...]:
        """The opening of a line, and what surrounds `offset` if that comes later."""
        opening = self.cut(at)
        if offset + LINE_WIDTH // 8 < opening.end or opening.end == len(self.texts[at]):
            return (opening,)
        start = max(offset - LINE_WIDTH // 3, opening.start)
        return self.cut(at, width=LINE_WIDTH // 2), self.cut(at, start)

    def choice(self, *cuts: Cut) -> Choice:
        return Choice(self, cuts)

    def lines(self, positions: Iterable[int]) -> Iterator[Choice]:
        return (self.choice(*self.around(at, self.matches.get(at, 0))) for at in positions)

    def show(self, picks: Sequence[Sequence[Cut]]) -> Iterator[Lines]:
        shown = {at: _joined(self.texts[at], cuts) for at, cuts in self._shown(picks).items()}
        examples = {cut.kind: cut.at for cut in sorted(chain(*picks)) if cut.kind}
        unseen = {at: len(kind) - len(kind.intersection(shown)) for kind, at in examples.items()}
        for section, members in groupby(shown, self.sections.__getitem__):
            group = [*members]
            yield Lines(
                source=self.source,
                place=section or "",
                runs=tuple(self._runs(group, shown, unseen)),
                starts_late=0 < group[0] == min(shown),
                ends_early=len(self.texts) - 1 > group[-1] == max(shown),
            )

    def tell(self, picks: Picks) -> Notice:
        return Say.LINES_SHOWN(len(self._shown(picks.get(self, ()))), len(self.texts))

    def _shown(self, picks: Iterable[Sequence[Cut]]) -> dict[int, list[Cut]]:
        """The cuts of each line that is shown, in order."""
        cuts: dict[int, list[Cut]] = {}
        for cut in chain(*picks):
            cuts.setdefault(cut.at, []).append(cut)
        for before, after in pairwise(sorted(cuts)):
            between = range(before + 1, after)
            sizes = (len(self.body(at) or self.texts[at]) for at in between)
            if len(between) <= _SHORT_GAP and sum(sizes) <= _NOT_WORTH_A_GAP:
                cuts |= {at: [self.cut(at)] for at in between}
        return {at: cuts[at] for at in sorted(cuts)}

    def _runs(
        self, group: Sequence[int], shown: dict[int, str], unseen: dict[int, int]
    ) -> Iterator[Run]:
        number: int | None = self.numbers[group[0]]
        text = ""
        for at, following in pairwise([*group, -1]):
            text += shown[at]
            breaks = self.numbers[following] - self.numbers[at]
            if following == at + 1 and 0 < breaks <= _MOST_BLANK_LINES + 1 and not unseen.get(at):
                text += "\n" * breaks
                continue
            yield Run(text, number, unseen.get(at, 0))
            is_near = 0 < following - at - 1 <= _SHORT_GAP and 0 < breaks <= 2 * _SHORT_GAP + 1
            number, text = None if is_near else self.numbers[following], ""


def _numbered(document: Document) -> Iterator[tuple[int, str, Block]]:
    """Each line that is not blank. In a very long log, a block holds several."""
    # Lines from inside JSON have no number of their own, so `read` counts them.
    number = 1
    for lead, block in document.with_leads():
        number += lead.count("\n")
        lines = block.text.split("\n")
        if block.type == "line":
            for own, text in enumerate(lines, block.line or number):
                if text.strip():
                    yield own, text, block
        number += len(lines) - 1


def _joined(line: str, cuts: Iterable[Cut]) -> str:
    """All that `cuts` show of a line, with a mark wherever some of it is left out."""
    spans: list[list[int]] = []
    for start, end in sorted((cut.start, cut.end) for cut in cuts):
        if spans and start <= spans[-1][1] + _NOT_WORTH_A_GAP:
            spans[-1][1] = max(spans[-1][1], end)
        else:
            spans.append([start, end])
    text = f" {ELLIPSIS} ".join(line[start:end] for start, end in spans)
    return marked(text, spans[0][0] > 0, spans[-1][1] < len(line))
