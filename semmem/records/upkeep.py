"""What listing a store, and looking after it, give."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from semmem.records.bills import Bill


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
