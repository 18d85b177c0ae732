"""What changed since the run that a result repeats: in its tests, or else its rows and lines."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Self

from semmem.context.digests.changes import outcomes, rows, texts
from semmem.context.digests.changes.kinds import Change, Kind
from semmem.context.digests.plan import Choice, Result, in_turns
from semmem.present import Notice, Say, Table, changed_since, joined
from semmem.text.printing import shorten

_MOST_OF_A_KIND = 12
_LONGEST = 200
# Comparing more, line by line, would keep the tool's caller waiting for seconds.
_MOST_CHARACTERS = 2_000_000


@dataclass(eq=False)
class Changes:
    """A view of the changes. A pick is the position of one, and `None` is their counts alone."""

    earlier: Result
    result: Result
    found: list[Change]
    still_failing: int
    rank: int = 2

    @classmethod
    def of(cls, result: Result) -> Self | None:
        if (earlier := result.earlier) is None:
            return None
        found, still_failing = outcomes.compare(earlier, result)
        if not found:
            if max(len(earlier.raw), len(result.raw)) > _MOST_CHARACTERS:
                return None
            found = [*rows.compare(earlier, result), *texts.compare(earlier, result)]
        return cls(earlier, result, found, still_failing)

    def urgent(self) -> Iterator[Choice]:
        """The counts, and the new failures where old ones could hide them."""
        new = self._choices(Kind.FAILS) if self.still_failing else ()
        return chain([Choice(self, None)], new)

    def rest(self) -> Iterator[Choice]:
        return in_turns(*map(self._choices, Kind))

    def show(self, picks: Sequence[int | None]) -> Iterator[Table]:
        shown = [self.found[at] for at in sorted({at for at in picks if at is not None})]
        for run in (self.result, self.earlier):
            own = (each for each in shown if each.kind.quotes_earlier == (run is self.earlier))
            if cells := tuple((each.kind.word, shorten(each.text, _LONGEST)) for each in own):
                yield Table(source=run.source, mark=changed_since(self.earlier.handle), rows=cells)

    def tell(self, chosen: Sequence[Choice]) -> Notice | None:
        return self.counts if any(view is self for view, _ in chosen) else None

    @cached_property
    def counts(self) -> Notice:
        counts = Counter(each.kind for each in self.found)
        return joined(
            Say.SINCE(self.earlier.handle),
            *(kind.counted(counts[kind]) for kind in Kind if counts[kind]),
            Say.STILL_FAILING(self.still_failing) if self.still_failing else None,
            None if self.found else texts.sameness(self.earlier, self.result),
        )

    def _choices(self, kind: Kind) -> Iterator[Choice]:
        distinct = {each.text: at for at, each in enumerate(self.found) if each.kind is kind}
        return (Choice(self, at) for at in islice(distinct.values(), _MOST_OF_A_KIND))
