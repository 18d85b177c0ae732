"""An occurrence: one place where a fact is stated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from semmem.records import FactType, Kind, Origin
from semmem.store.ids import POSITION_BITS, occurrence_id
from semmem.text.cells import Cell, Extent, cells_in
from semmem.text.kinds import Role, role_of

REREAD = "reread"
_LONGEST_REMARK = 8
_SMALL_TABLE = 12


class Occurrence(NamedTuple):
    id: int
    namespace: int
    fact: int
    origin: Origin
    text: str
    # The source's words, when they are not `text` itself.
    quote: str | None
    span_start: int
    span_end: int
    # Position of the first fact in this paragraph, row or message, and its number of facts.
    block: int
    block_size: int
    # How many sentences earlier this one's subject is named; 0 if it is self-contained.
    antecedent: int
    heading: str | None
    page: int | None
    speaker: str | None
    kind: Kind
    importance: float
    key: str | None
    # The names mentioned, separated by newlines.
    names: str | None
    terms: str
    claim: int | None
    valid_to: int | None = None
    closed_at: int | None = None
    closed_because: str | None = None
    replaced_by: int | None = None
    role: Role | None = None
    type: FactType = "prose"
    line: int | None = None
    # For a row or record, the `layout_of` its cells and any `Extent`. Otherwise a `LineLayout`.
    layout: str | None = None
    # A line or record that shares another's vector uses that of id - twin. 0 if it has its own.
    twin: int = 0
    # When it was appended to its capture, unless it was there from the start.
    appended_at: int | None = None
    # The time of the message that it is from, if that has one of its own.
    said_at: int | None = None

    def moved(self, by: int) -> Occurrence:
        """It with its id raised by so much. `_replace` takes four times as long."""
        return Occurrence._make((self.id + by, *self[1:]))

    @property
    def is_verbatim(self) -> bool:
        return self.type in ("code", "line")

    @property
    def was_reread(self) -> bool:
        """Whether its source's text has since been read again, and cut into other facts."""
        return self.closed_because == REREAD

    @property
    def reading(self) -> tuple[str, str | None, str]:
        """What a reader made of its words."""
        return self.type, self.heading, self.text

    def cells(self) -> list[Cell]:
        return cells_in(self.text, self.layout) if self.layout and not self.is_verbatim else []

    def table(self) -> Extent | None:
        return Extent.of(self.layout) if self.layout and self.type == "row" else None

    def small_table(self) -> range:
        """The ids of all rows of its table, if that is small enough to show whole."""
        table = self.table()
        if not table or table.last - table.first >= _SMALL_TABLE:
            return range(0)
        return range(*(occurrence_id(self.capture, at) for at in (table.first, table.last + 1)))

    @property
    def is_a_persons(self) -> bool:
        """Whether a person said it, and not a model, a tool or a document."""
        return self.speaker is not None and (self.role or role_of(self.speaker)) == "user"

    def holds_at(self, now: int) -> bool:
        """Whether it is valid at `now`: open, or closed with effect from a future date."""
        return self.valid_to is None or self.valid_to > max(now, self.closed_at or now)

    @property
    def capture(self) -> int:
        return self.id >> POSITION_BITS

    def overlaps(self, other: Occurrence) -> bool:
        in_turn = self.span_end <= other.span_start or other.span_end <= self.span_start
        return self.capture == other.capture and not in_turn

    def message(self) -> range | None:
        """The ids of all sentences in its chat message, if that is short enough to show whole."""
        if (
            not self.speaker
            or self.origin == "model"
            or self.is_verbatim
            or self.block_size > _LONGEST_REMARK
        ):
            return None
        first = occurrence_id(self.capture, self.block)
        return range(first, first + self.block_size)

    def companions(self) -> Sequence[int]:
        """Its own id, and those needed to understand it: its message, or a pronoun's referent."""
        if self.type == "line":  # a stack trace or a hunk is shown a few lines at a time
            first = occurrence_id(self.capture, self.block)
            start = self.id - (self.id - first) % _LONGEST_REMARK
            return range(start, min(start + _LONGEST_REMARK, first + self.block_size))
        return self.message() or sorted({self.id - self.antecedent, self.id})
