"""What a run has done so far. It is saved after every step, so that the run can be resumed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from semmem import checks, limits, present
from semmem.records import SourceInfo
from semmem.research.names import without_folders, without_home
from semmem.research.outline import Part
from semmem.runtime.scope import Scope
from semmem.store import browsing
from semmem.store.tables import links, runs, settings
from semmem.text import printing


@dataclass
class State:
    # The queries of each round.
    rounds: list[list[str]] = field(default_factory=list)
    done: list[str] = field(default_factory=list)
    steps: list[tuple[str, str, int, int]] = field(default_factory=list)
    tokens_read: int = 0
    parts: list[Part] = field(default_factory=list)
    # The sections that a model has written, by their part's position, as plain data.
    written: dict[str, dict[str, Any]] = field(default_factory=dict)
    # `prune` keeps the results that came in between the run's start and this time.
    saved_at: int = 0


class Journal:
    def __init__(
        self,
        scope: Scope,
        question: str,
        key: int,
        cap: float | None,
        status: Callable[[str], None] | None,
        documents: Mapping[Path | str, str],
    ) -> None:
        with scope.write() as sql:
            self.number, saved = runs.resume_or_start(sql, scope.namespace.id, key, scope.now())
            # The occurrences that were in the run's prompts.
            self.shown = links.occurrences_of(sql, scope.namespace.id, "run", self.number)
        saved = saved or {}
        self.state = State(**saved | {"parts": [Part(**part) for part in saved.get("parts", ())]})
        self.scope = replace(scope, meter=replace(scope.meter, run=self.number, cap=cap))
        self.question = question
        self.warnings: list[str] = []
        self.skipped: list[str] = []
        self._status = status
        self._relative = {
            self.storable(str(place)): self.storable(name) for place, name in documents.items()
        }

    def name_of(self, source: str) -> str:
        """A file's path within the folder that was read, or else its own name."""
        return self._relative.get(source) or without_folders(source)

    def show_titles(self, sources: Sequence[SourceInfo]) -> None:
        """Link the run to each source's first fact, so that erasing the source erases the run."""
        namespace = self.scope.namespace
        with self.scope.write() as sql:
            owners = (namespace.source_id(source.name) for source in sources)
            ids = {
                row.id for each in owners for row in browsing.facts_of(sql, each, browsing.END, 1)
            }
            runs.link(sql, namespace.id, self.number, ids)
        self.shown |= ids

    def announce(self, work: str) -> None:
        if self._status:
            self._status(printing.shorten(present.one_line(self.storable(work)), 120))

    def step(self, action: str, subject: str, carried: int) -> None:
        subject = printing.shorten(self.storable(subject), limits.NAME_CHARACTERS)
        self.state.steps.append((action, subject, self.state.tokens_read, carried))
        self.save()

    def warn(self, warning: str) -> None:
        # Such as the folder of the store or of a model, in the reason for a failure.
        warning = without_home(warning)
        if warning not in self.warnings:
            self.warnings.append(warning)

    def storable(self, text: str) -> str:
        return self.scope.policy.redact(checks.storable(text))

    def save(self) -> None:
        self.state.saved_at = self.scope.now()
        with self.scope.write() as sql:
            runs.save(sql, self.scope.namespace.id, self.number, asdict(self.state))

    def end(self, report: dict[str, Any]) -> None:
        namespace = self.scope.namespace.id
        with self.scope.write() as sql:
            runs.save(sql, namespace, self.number, report, self.scope.now())
            settings.add_to_counter(sql, namespace, "endings")
