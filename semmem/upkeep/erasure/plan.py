"""Everything that one erasure will change. Planning is read-only, so dry runs use it too."""

from dataclasses import dataclass, field
from typing import Any

from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.store.tables.runs import SavedRun
from semmem.store.tables.threads import MessageRow, ThreadRow
from semmem.upkeep.erasure.blanking import Texts
from semmem.upkeep.erasure.matching import Span


@dataclass
class Plan:
    # The occurrences that the caller named, as opposed to those made from them.
    named: list[Occurrence] = field(default_factory=list)
    # The occurrences to delete, by id, and the facts left with no occurrence.
    rows: dict[int, Occurrence] = field(default_factory=dict)
    facts: dict[int, str] = field(default_factory=dict)
    # The occurrences that stay, under a heading or title that has lost words.
    reworded: dict[int, Occurrence] = field(default_factory=dict)
    # Every capture to edit or delete, by id.
    captures: dict[int, Capture] = field(default_factory=dict)
    dropped: set[int] = field(default_factory=set)
    # The sources left with no capture, and the new names of those whose name has lost words.
    sources: set[str] = field(default_factory=set)
    renamed: dict[str, str] = field(default_factory=dict)
    # What is blanked in each capture's clean text, and the texts, title and metadata that result.
    spans: dict[int, list[Span]] = field(default_factory=dict)
    texts: dict[int, Texts] = field(default_factory=dict)
    titles: dict[int, str | None] = field(default_factory=dict)
    metadata: dict[int, dict[str, Any]] = field(default_factory=dict)
    # The addresses that the blanked words linked to.
    addresses: set[str] = field(default_factory=set)
    # The tool results that were named by their handle.
    results: set[int] = field(default_factory=set)
    threads: list[ThreadRow] = field(default_factory=list)
    edited_messages: list[tuple[ThreadRow, MessageRow]] = field(default_factory=list)
    runs: list[int] = field(default_factory=list)
    edited_runs: list[SavedRun] = field(default_factory=list)
    replies: list[int] = field(default_factory=list)
    # Erased sentences and labels. Their checksums keep old output from being stored again.
    shown: set[str] = field(default_factory=set)

    def edited(self, capture: Capture) -> Capture:
        """`capture` with the name and title that it will have."""
        return capture._replace(
            source=self.renamed.get(capture.source, capture.source),
            title=self.titles.get(capture.id, capture.title),
        )
