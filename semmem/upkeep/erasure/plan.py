"""Everything that one erasure will change. Planning is read-only, so dry runs use it too."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.store.tables.runs import SavedRun
from semmem.store.tables.threads import MessageRow, ThreadRow
from semmem.upkeep.erasure.matching import Span


class Texts(NamedTuple):
    clean: str
    raw: str | None


@dataclass
class Plan:
    # The occurrences to delete, by id, and the facts left with no occurrence.
    rows: dict[int, Occurrence] = field(default_factory=dict)
    facts: dict[int, str] = field(default_factory=dict)
    # Every capture to edit or delete, by id.
    captures: dict[int, Capture] = field(default_factory=dict)
    dropped: set[int] = field(default_factory=set)
    # The sources left with no capture.
    sources: set[str] = field(default_factory=set)
    # What is blanked in each capture's clean text, and the texts and metadata that result.
    spans: dict[int, list[Span]] = field(default_factory=dict)
    texts: dict[int, Texts] = field(default_factory=dict)
    metadata: dict[int, dict[str, Any]] = field(default_factory=dict)
    # A tool result's new raw text, by its number.
    raw_results: dict[int, str | None] = field(default_factory=dict)
    threads: list[ThreadRow] = field(default_factory=list)
    edited_messages: list[tuple[ThreadRow, MessageRow]] = field(default_factory=list)
    runs: list[int] = field(default_factory=list)
    edited_runs: list[SavedRun] = field(default_factory=list)
    replies: list[int] = field(default_factory=list)
    # Erased sentences and labels. Their checksums keep old output from being stored again.
    shown: set[str] = field(default_factory=set)
