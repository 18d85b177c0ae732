"""What writing and searching give."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal["fact", "preference", "rule", "event"]
# Who worded a fact: the source, a caller of `remember`, or an extracting model.
Origin: TypeAlias = Literal["source", "note", "model"]
# What a fact is: a sentence, a definition, a table's row, a JSON object, or a line of a log.
FactType: TypeAlias = Literal["prose", "code", "row", "record", "line"]
Where: TypeAlias = Mapping[str, Any]
RowTests: TypeAlias = str | Mapping[str, Any]
Columns: TypeAlias = str | Sequence[str]
# Called with the work done so far and the total.
Progress: TypeAlias = Callable[[int, int], None]


@dataclass(frozen=True)
class Quote:
    """The source text that supports a fact: `read(capture).text[start:end]`."""

    text: str
    source: str
    capture: str
    start: int
    end: int
    page: int | None = None
    # Its first line, where the source has lines.
    line: int | None = None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class Fact:
    """One statement. `source` is where `quote` is from; `sources` lists all that state the fact."""

    id: str
    text: str
    source: str
    sources: tuple[str, ...]
    label: str
    quote: Quote
    origin: Origin
    kind: Kind
    importance: float
    title: str | None
    heading: str | None
    speaker: str | None
    key: str | None
    names: tuple[str, ...]
    metadata: Mapping[str, Any] = field(hash=False)
    date: datetime | None
    recorded_at: datetime
    valid_from: datetime
    valid_to: datetime | None
    # When and why it was closed: "revised", "replaced", "forgotten", "expired" or "deleted".
    closed_at: datetime | None
    closed_because: str | None
    replaced_by: str | None
    type: FactType = "prose"
    # A note's short name, such as "N12".
    note: str | None = None

    @property
    def closed(self) -> bool:
        """Whether it has stopped being true. `valid_to` alone may lie in the future."""
        return self.closed_at is not None


@dataclass(frozen=True, kw_only=True)
class Hit(Fact):
    """A fact found by a query. `parts` add up to `score`; `similarity` is the plain cosine."""

    score: float
    parts: Mapping[str, float] = field(hash=False)
    similarity: float | None
    # The ids of other sources' facts that differ from it in a number or a negation.
    disputed_by: tuple[str, ...]
    # The trained scorer's estimate of the probability that this fact is evidence for the query.
    probability: float = 1.0
    # The tool result that it is from, and whether a later run has repeated that. If so, `label`
    # is the handle too. `project` is the folder of the project that the result belongs to.
    handle: str | None = None
    earlier: bool = False
    project: str | None = None


@dataclass(frozen=True)
class Context:
    """Cited evidence, ready for a prompt.

    `omitted` counts relevant facts that did not fit, and `pending` the sources with queued work.
    """

    text: str
    tokens: int
    hits: list[Hit]
    omitted: int
    pending: int
    # Why the search ran without part of its index, if it did. The text says so too.
    partial: str | None = None
    # Whether the hits are probably no evidence, or there are none. The text says so too.
    weak: bool = False

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Receipt:
    """What `ingest` did. `refused` counts secrets, `pending` sources, and the others facts."""

    sources: tuple[str, ...] = ()
    stored: int = 0
    merged: int = 0
    closed: int = 0
    refused: int = 0
    pending: int = 0
    # What could not be read, such as the scanned pages of a PDF.
    warnings: tuple[str, ...] = ()


def json_form(value: Any) -> Any:
    """The `default` for writing records as JSON."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, datetime):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")
