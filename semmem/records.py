"""The record types that the public API returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, is_dataclass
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
class Page:
    """A stretch of stored text. `next_offset` is `None` on the last page."""

    text: str
    offset: int
    next_offset: int | None
    source: str
    label: str
    title: str | None
    origin: Origin
    # Whether it holds code or lines, whose white space matters, and the number of its first line.
    verbatim: bool = False
    line: int | None = None
    # With `rows` or `columns`: the total number of matching rows. The offsets then count rows.
    matches: int | None = None
    # As for a `Hit`.
    earlier: bool = False
    project: str | None = None
    # For a PDF: where in `text` each of its pages starts, and that page's number.
    pages: tuple[tuple[int, int], ...] = ()

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Rows:
    """A query's answer. `rows` are those that `text` has room for, and `total` counts them all."""

    columns: list[str]
    rows: list[tuple[Any, ...]]
    total: int
    text: str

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


@dataclass(frozen=True, kw_only=True)
class Sync:
    """What `sync` did. A renamed file is added under its new name and deleted under its old."""

    added: tuple[str, ...]
    changed: tuple[str, ...]
    deleted: tuple[str, ...]
    unchanged: int
    # One sentence for each file that could not be read. What it said before stays open.
    failed: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class SourceInfo:
    """A stored source, with its numbers of open and closed facts."""

    label: str
    name: str
    title: str | None
    facts: int
    closed: int
    updated_at: datetime


@dataclass(frozen=True)
class NamespaceInfo:
    """A namespace of the store, with its numbers of sources and open facts."""

    name: str
    sources: int
    facts: int


@dataclass(frozen=True, kw_only=True)
class Message:
    """One message of a thread. `number` counts from 1."""

    thread: str
    number: int
    role: str
    speaker: str | None
    type: str
    time: datetime
    content: str
    metadata: Mapping[str, Any] = field(hash=False)


@dataclass(frozen=True)
class ThreadInfo:
    """`messages` counts the whole transcript. `ended` means that all of it has become facts."""

    id: str
    messages: int
    started_at: datetime
    updated_at: datetime
    ended: bool


@dataclass(frozen=True, kw_only=True)
class ThreadPrompt:
    """A thread as a prompt. `skipped` lists recalled facts already in the summary or the turns."""

    text: str
    tokens: int
    summary: str
    messages: list[Message]
    hits: list[Hit]
    skipped: list[Fact]
    omitted_messages: int
    omitted_facts: int

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Consolidation:
    """What `consolidate` did. Unless it is "done", nothing changed and `detail` says why."""

    status: Literal["done", "not due", "locked", "model error", "parse error"]
    detail: str = ""
    topics: int = 0
    expired: int = 0


class Erasure(int):
    """The number of facts erased (or that a dry run would erase), with details as attributes.

    Attributes:
        facts: The text of each of those facts.
        sources, threads, runs: The names or numbers of those that are deleted entirely.
        edited_sources, edited_runs: Those that stay, with some words blanked.
        edited_messages: Likewise, each as its thread and its number.
        topics: Those that are renamed or deleted.
        replies: How many cached model replies are deleted.
        also_in: What else holds the same words, and is left as it is. `erase` takes each of these
            names as its `source`.
        scrubbed: Whether the store's files have been cleared of every trace. If not, the rest goes
            with the next `flush` of each process that has the store open, or its next opening.
    """

    facts: tuple[str, ...]
    sources: tuple[str, ...]
    threads: tuple[str, ...]
    runs: tuple[int, ...]
    edited_sources: tuple[str, ...]
    edited_messages: tuple[tuple[str, int], ...]
    edited_runs: tuple[int, ...]
    topics: tuple[str, ...]
    replies: int
    also_in: tuple[str, ...]
    scrubbed: bool

    def to_dict(self) -> dict[str, Any]:
        return {"erased": int(self), **vars(self)}


@dataclass(frozen=True)
class Diagnosis:
    """What `doctor` repaired, and what is still wrong."""

    repaired: list[str]
    problems: list[str]


@dataclass(frozen=True)
class BillLine:
    """The calls to one model for one purpose. `input_tokens` excludes cache reads and writes.

    An unconfirmed call got no usage report from the provider, as after a timeout. `cost` counts it
    at its worst case, which is `unconfirmed_cost`. An unpriced call is missing from `cost`.
    """

    purpose: str
    model: str
    cost: float | None
    calls: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    unconfirmed: int
    unpriced: int
    unconfirmed_cost: float = 0.0


@dataclass(frozen=True)
class Bill:
    """US dollars, computed from the tokens that providers reported."""

    lines: tuple[BillLine, ...] = ()

    @property
    def known_cost(self) -> float:
        return sum(line.cost or 0.0 for line in self.lines)

    @property
    def confirmed_cost(self) -> float:
        """What the reported usage cost. `known_cost` adds the worst case of the other calls."""
        return round(self.known_cost - sum(line.unconfirmed_cost for line in self.lines), 12)

    @property
    def cost(self) -> float | None:
        """The most that it cost in all, or `None` if any call has no known price."""
        return None if any(line.unpriced for line in self.lines) else self.known_cost

    def total(self) -> str:
        """Return the cost as text."""
        return " plus ".join(self.parts())

    def parts(self) -> list[str]:
        """Return as text what was spent, and then what may come on top of it."""
        parts = [_dollars(self.confirmed_cost)]
        if worst := sum(line.unconfirmed_cost for line in self.lines):
            calls = sum(line.unconfirmed for line in self.lines if line.unconfirmed_cost)
            parts.append(f"up to ${max(worst, _LEAST_SHOWN):.4f} for {calls} unconfirmed call(s)")
        if unpriced := sum(line.unpriced for line in self.lines):
            parts.append(f"{unpriced} call(s) of unknown price")
        return parts

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Return a header, and a row of text for each line."""
        counted = ["calls", "input", "cache read", "cache write", "output"]
        return ["purpose", "model", *counted, "cost"], [*map(_row, self.lines)]

    def to_dict(self) -> dict[str, Any]:
        lines = [asdict(line) for line in self.lines]
        return {"cost": self.cost, "confirmed_cost": self.confirmed_cost, "lines": lines}


_LEAST_SHOWN = 0.0001


def _dollars(cost: float) -> str:
    return f"<${_LEAST_SHOWN}" if 0 < cost < _LEAST_SHOWN / 2 else f"${cost:.4f}"


def _row(line: BillLine) -> list[str]:
    cached = line.cache_read_tokens, line.cache_write_tokens
    counts = line.calls, line.input_tokens, *cached, line.output_tokens
    cost = "unknown" if line.unpriced else Bill((line,)).total()
    return [line.purpose, line.model, *(f"{count:,}" for count in counts), cost]


@dataclass(frozen=True)
class Stats:
    """The size of one namespace, and the settings of its store."""

    path: str
    namespace: str
    backend: str
    quantization: str
    embedder: str
    sources: int
    facts: int
    closed: int
    pending: int
    # How many model-extracted facts were dropped because their source did not support them.
    rejected: int
    threads: int
    topics: int
    consolidation_due: bool
    bill: Bill
    # The tokens of tool results, less their digests and stubs; those that searching and reading
    # the results brought back; and the difference. Each counts once, not on every turn.
    tokens_kept_out: int = 0
    tokens_read_back: int = 0
    tokens_saved: int = 0
    # This namespace's texts, facts and vectors as they are stored, so after any compression: those
    # of tool results, and those of all its other sources.
    results_bytes: int = 0
    documents_bytes: int = 0
    # The whole store: its two indexes, and all of it with them. `None` is an index on a server.
    keyword_index_bytes: int = 0
    vector_index_bytes: int | None = 0
    disk_bytes: int = 0


def json_form(value: Any) -> Any:
    """The `default` for writing records as JSON."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, datetime):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")
