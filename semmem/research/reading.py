"""A run's reading: its documents and search results go into the memory, each once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from semmem import checks
from semmem.context.provenance import describe
from semmem.errors import CostError, InputError, ModelError
from semmem.ingest.distil.queue import ExtractionPendingError
from semmem.ingest.readers.content import as_text
from semmem.memory import AgentMemory
from semmem.records import Progress, SourceInfo
from semmem.research.fetcher import Fetcher
from semmem.research.journal import Journal
from semmem.research.names import without_home
from semmem.research.sources import Search, Sources, WebSearch, name_of
from semmem.retrieve.read import Reading as Whole
from semmem.retrieve.read import read as read_source
from semmem.store.ids import fingerprint, occurrence_id
from semmem.store.tables import captures, jobs, runs

_MOST_LISTED = 200


@dataclass
class Reading:
    memory: AgentMemory
    journal: Journal
    sources: Sources
    fetcher: Fetcher
    progress: Progress | None
    # What failed is tried again when the run is resumed, but not before.
    _failed: set[str] = field(default_factory=set)

    def read_documents(self) -> None:
        for document in self.sources.documents:
            self._read_document(document)

    def search(self, queries: list[str]) -> None:
        for query in queries:
            for position, search in enumerate(self.sources.searches):
                self._search(position, search, query)

    def settle(self) -> None:
        """Finish the embedding and extraction of what was read."""
        journal = self.journal
        try:
            self.memory.flush(progress=self.progress)
        except (CostError, ModelError) as error:
            reason = error.__cause__ if isinstance(error, ExtractionPendingError) else error
            journal.warn(f"Some text was stored without being distilled or embedded. {reason}")
            with journal.scope.write() as sql:
                dropped = jobs.abandon_extractions(sql, journal.scope.namespace.id, journal.number)
                captures.mark_distilled(sql, dropped, done=False)

    def stored_sources(self) -> list[SourceInfo]:
        """The run's documents or, if it was given none, the newest sources in the memory."""
        names = [self.journal.storable(str(place)) for place in self.sources.documents]
        if not names or len(names) > _MOST_LISTED:
            return [each for each in self.memory.sources(limit=_MOST_LISTED)[::-1] if each.facts]
        found = (each for name in names for each in self.memory.sources(prefix=name))
        return [each for each in dict.fromkeys(found) if each.name in names and each.facts]

    def _read_document(self, place: Path | str) -> None:
        source = checks.storable(str(place))
        name = self.journal.name_of(self.journal.storable(source))

        def read() -> tuple[str, str]:
            content = place if isinstance(place, Path) else self.fetcher(place)
            try:
                digest = self.memory.offload(
                    content, source=source, query=self.journal.question, whole=True
                )
            except InputError as error:
                raise InputError(checks.storable(str(error)).replace(source, name)) from error
            self._link_step(source)
            return read_source(self.journal.scope, source, Whole()).text, digest

        self._once(str(place), "read", name, read)

    def _link_step(self, source: str) -> None:
        """Link the current step to its source, so that erasing the source blanks the step."""
        scope, step = self.journal.scope, len(self.journal.state.steps)
        with scope.write() as sql:
            found = captures.of_source(sql, scope.namespace, scope.policy.redact(source))
            openings = [occurrence_id(capture.id, 0) for capture in found]
            runs.link(sql, scope.namespace.id, self.journal.number, openings, step)

    def _search(self, position: int, search: Search, query: str) -> None:
        def read() -> tuple[str, str]:
            try:
                result = search(query)
            except Exception as error:  # the search may be the caller's own code
                raise InputError(f"{name_of(search)} failed for {query!r}: {error!r}") from error
            if not result:
                return "", ""
            source = describe(name_of(search), {"query": query})
            digest = self.memory.offload(result, source=source, query=query)
            if isinstance(search, WebSearch) and isinstance(result, list):
                for page in result[: search.pages]:
                    self._read_document(page["url"])
            return digest if isinstance(result, bytes | Path) else as_text(result), digest

        self._once(f"{position}:{query}", "search", query, read)

    def _once(
        self, key: str, action: str, subject: str, read: Callable[[], tuple[str, str]]
    ) -> None:
        journal, key = self.journal, f"{fingerprint(checks.storable(key)):x}"
        if key in journal.state.done or key in self._failed:
            return
        journal.announce(f"{action.capitalize()}ing: {subject}")
        try:
            text, digest = read()
        except InputError as error:
            self._failed.add(key)
            journal.skipped.append(without_home(journal.storable(str(error))))
            return
        journal.state.done.append(key)
        journal.state.tokens_read += journal.scope.count(text)
        journal.step(action, subject, journal.scope.count(digest))
