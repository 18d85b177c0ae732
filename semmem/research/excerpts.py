"""The quotes that a report cites, each with its place in its source."""

from collections.abc import Iterable
from dataclasses import dataclass

from semmem.records import FactType, Hit


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """One piece of evidence. `number` counts from 1 through its report.

    A file's `source` is its path within the folder that was read; `label` finds it in the store.
    """

    number: int
    label: str
    source: str
    text: str
    title: str | None = None
    heading: str | None = None
    page: int | None = None
    line: int | None = None
    date: str | None = None
    speaker: str | None = None
    type: FactType = "prose"
    # Whether it was saved with `remember`, and so is not its source's own words.
    is_note: bool = False
    # Such a note's name, as in "N12".
    note: str | None = None
    # What the writer was shown in its place, if a model had distilled it.
    gist: str | None = None
    # The fact's id, and where `text` starts in `read(capture).text`.
    fact: str | None = None
    capture: str | None = None
    start: int | None = None

    @property
    def name(self) -> str:
        """Its source's title, or else its name."""
        return self.title or self.source

    @property
    def spoken(self) -> str:
        """Its text, after its speaker's name if it has one."""
        return f"{self.speaker}: {self.text}" if self.speaker else self.text

    @property
    def voice(self) -> str:
        """What opens it, if it is a note."""
        return f"Note {self.note}:" if self.note else "Note:"

    @property
    def position(self) -> str:
        """Its page or line, where the source has them."""
        return f"p. {self.page}" if self.page else f"line {self.line}" if self.line else ""

    @property
    def place(self) -> str:
        """Its heading, and its page or line."""
        return ", ".join(filter(None, (self.heading, self.position)))


def excerpts_of(hits: Iterable[Hit], first: int) -> list[Excerpt]:
    return [
        Excerpt(
            number=number,
            label=hit.label,
            source=hit.source,
            text=hit.quote.text,
            title=hit.title,
            heading=hit.heading,
            page=hit.quote.page,
            line=hit.quote.line,
            date=_day(hit),
            speaker=hit.speaker,
            type=hit.type,
            is_note=hit.origin == "note",
            note=hit.note,
            gist=hit.text if hit.origin == "model" else None,
            fact=hit.id,
            capture=hit.quote.capture,
            start=hit.quote.start,
        )
        for number, hit in enumerate(hits, first)
    ]


def _day(hit: Hit) -> str | None:
    date = hit.date or (hit.valid_from if hit.note else None)
    return date.date().isoformat() if date else None
