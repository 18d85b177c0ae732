"""What all digests share: a tool's result, and the choices of what to show of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from semmem.ingest.blocks import Document
from semmem.present import Notice, Part, Say, Source, Table, gaps_between
from semmem.retrieve.passages import Passage
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.tables import Table as TypedTable
from semmem.tables import tables_of
from semmem.text.printing import shorten
from semmem.text.terms import terms

_LONGEST_CELL = 200


class Stored(NamedTuple):
    """One source of a result: its blocks as they were read, and its facts as they are stored."""

    source: Source
    document: Document
    capture: Capture
    rows: Sequence[Occurrence]


@dataclass(frozen=True)
class Result:
    """A tool's result, and what the model was looking for."""

    handle: str
    raw: str
    sources: Sequence[Stored]
    query: str | None
    # A command's exit status, if it is known. Negative for the signal that killed it.
    status: int | None = None
    # The run that this one repeats.
    earlier: "Result | None" = None

    @property
    def source(self) -> Source:
        """What stands for all of it."""
        if len(self.sources) == 1:
            return self.sources[0].source
        return Source(self.handle, f"{len(self.sources)} sources")

    @cached_property
    def rows(self) -> list[Occurrence]:
        return [row for each in self.sources for row in each.rows]

    @cached_property
    def passages(self) -> list[Passage]:
        return [Passage(row, each.capture) for each in self.sources for row in each.rows]

    @cached_property
    def tables(self) -> list[TypedTable]:
        return tables_of(self.handle, self.raw, self.rows)

    @cached_property
    def asked(self) -> set[str]:
        return set(terms(self.query or ""))


def ending(status: int | None) -> Notice | None:
    """How a command ended, unless it ended well."""
    if not status:
        return None
    return Say.EXITED(status) if status > 0 else Say.KILLED(-status)


class View(Protocol):
    """One region of a digest, such as its lines or a table, which is shown in part."""

    @property
    def rank(self) -> int:
        """Its place among the views of the same source, the lowest first."""

    def show(self, picks: Sequence[Any]) -> Iterable[Part]: ...


class Choice(NamedTuple):
    """Something that is shown whole or not at all. Only its view knows what `pick` means."""

    view: View
    pick: Any


# What was chosen, by view.
Picks = dict[View, list[Any]]


class Plan(NamedTuple):
    """What to show of one kind of content, the most needed first."""

    # Errors, identifiers and cursors. These come before the `rest` of any plan.
    urgent: Iterable[Choice]
    rest: Iterable[Choice]
    # Says how much of it is shown, if this is the result's main content.
    tell: Callable[[Picks], Notice]
    failed: bool = False
    advice: Notice = Say.SEARCH_OR_READ()


@dataclass(eq=False)
class Summary:
    """A view of a table that a digest makes, such as of files and their counts."""

    source: Source
    header: tuple[str, ...]
    rows: list[Sequence[object]] = field(default_factory=list)
    place: str = ""
    rank: int = 0

    def choices(self, order: Iterable[int] | None = None) -> Iterator[Choice]:
        return (Choice(self, row) for row in (range(len(self.rows)) if order is None else order))

    def show(self, picks: Sequence[int]) -> Iterator[Table]:
        shown = sorted(set(picks))
        yield Table(
            source=self.source,
            place=self.place,
            header=self.header,
            rows=tuple(
                tuple(shorten(str(v), _LONGEST_CELL) for v in self.rows[at]) for at in shown
            ),
            gaps=gaps_between(shown),
        )

    def tell(self, picks: Picks, unit: str) -> Notice:
        return Say.SHOWN(len(set(picks.get(self, ()))), len(self.rows), unit)


def in_turns(*choices: Iterable[Choice]) -> Iterator[Choice]:
    """Interleave the lists round-robin, so that a long one does not crowd out the others."""
    waiting = [*map(iter, choices)]
    while waiting:
        if (choice := next(waiting[0], None)) is not None:
            yield choice
            waiting.append(waiting[0])
        del waiting[0]
