"""`erase`: destroy a fact, a source or a namespace, and every copy that the store has made."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from semmem.errors import InputError, NotFoundError
from semmem.records import Fact
from semmem.retrieval.facts import find_fact
from semmem.retrieval.reading import captures_named, source_name
from semmem.scope import Scope
from semmem.store import captures, occurrences, settings, threads
from semmem.store.captures import LOG_SOURCE, Capture
from semmem.store.database import Sql
from semmem.store.ids import Namespace, id_range
from semmem.store.occurrences import Occurrence
from semmem.upkeep import files
from semmem.upkeep.blanking import Needles, blank
from semmem.upkeep.consolidation import rename_after_erasure

# The ledger holds no text, and stays.
_REST_OF_A_NAMESPACE = ("threads", "messages", "topics", "topic_facts", "runs")


def erase(
    scope: Scope, fact: str | Fact | None, source: str | Path | None, everything: bool
) -> int:
    """Returns how many facts are gone."""
    if [fact is not None, source is not None, everything is True].count(True) != 1:
        raise InputError("erase takes exactly one of fact=, source= and everything=True.")
    name = None if source is None else source_name(scope, source)
    with scope.write() as sql:
        erasure = _Erasure(sql, scope.namespace)
        if fact is not None:
            erasure.facts(find_fact(sql, scope.namespace, fact))
        elif name is not None:
            erasure.source(name)
        else:
            erasure.everything()
        erasure.finish()
        files.delete_files(scope)
    try:
        scope.store.tidy(threading.Event())  # scrubs the files, and catches the index up
    finally:
        files.write_files(scope)
    return len(erasure.gone)


class _Erasure:
    def __init__(self, sql: Sql, namespace: Namespace) -> None:
        self._sql = sql
        self._namespace = namespace
        self._removed: list[Occurrence] = []
        self._touched: dict[int, Capture] = {}
        # The sources that are gone altogether.
        self._names: set[str] = set()
        self.gone: set[int] = set()

    def facts(self, rows: Sequence[Occurrence]) -> None:
        """A sentence and a model's wording of it say the same, so each takes the other along."""
        rows = [*rows, *self._repeats_in_their_sources(rows)]
        doomed: dict[int, Occurrence] = {}
        while new := [row for row in rows if row.id not in doomed]:
            doomed |= {row.id: row for row in new}
            linked = {row.fact for row in occurrences.overlapping(self._sql, new)}
            rows = occurrences.select(self._sql, "fact IN [?]", [*linked])
        self._remove([*doomed.values()])
        spans: dict[int, list[tuple[int, int]]] = {}
        for row in doomed.values():
            spans.setdefault(row.capture, []).append((row.span_start, row.span_end))
        emptied = [capture for capture in spans if self._is_empty(capture)]
        for capture in spans.keys() - emptied:
            self._rewrite(capture, blank(captures.text(self._sql, capture), spans[capture]))
        self._drop(emptied)

    def source(self, name: str) -> None:
        found = captures_named(self._sql, self._namespace, name)
        names = {name, *(capture.source for capture in found)}
        said = [threads.remove(self._sql, self._namespace.id, each) for each in names]
        if not found and not any(said):
            raise NotFoundError(f"There is no source {name!r} here; take its name from a search.")
        self._drop([capture.id for capture in found])

    def everything(self) -> None:
        sql, namespace = self._sql, self._namespace.id
        for table in _REST_OF_A_NAMESPACE:
            sql.run(f"DELETE FROM {table} WHERE namespace = ?", namespace)
        self._drop(sql.column("SELECT id FROM captures WHERE namespace = ?", namespace))
        sql.run("DELETE FROM namespaces WHERE id = ?", namespace)
        for name in ("endings", "consolidated_at"):
            settings.set_counter(sql, namespace, name, 0)

    def finish(self) -> None:
        """Erase what was made from the facts that no source states any longer."""
        sql, namespace = self._sql, self._namespace.id
        self._clean_logs(self._needles())
        needles = self._needles()
        self._clean_threads(needles)
        self._drop_runs(needles)
        rename_after_erasure(sql, namespace, [*self.gone])
        sql.run(
            """UPDATE occurrences SET replaced_by = NULL
            WHERE replaced_by IN [?] AND replaced_by IS NOT NULL""",
            [*self.gone],
        )
        sql.run("DELETE FROM replies WHERE namespace = ?", namespace)
        settings.add_to_counter(sql, namespace, "erasures")
        settings.add_to_counter(sql, settings.WHOLE_STORE, "erasures")

    def _repeats_in_their_sources(self, rows: Sequence[Occurrence]) -> Iterator[Occurrence]:
        """After another sentence or heading, the same words are another fact."""
        found = captures.by_id(self._sql, {row.capture for row in rows})
        for source, text in {(found[row.capture].source, row.text) for row in rows}:
            for capture in captures.of_source(self._sql, self._namespace, source):
                same = "id BETWEEN ? AND ? AND text = ? AND COALESCE(speaker, '') = ?"
                yield from occurrences.select(
                    self._sql, same, *id_range(capture.id), text, rows[0].speaker or ""
                )

    def _needles(self) -> Needles:
        facts = {row.fact for row in self._removed}
        left = self._sql.column("SELECT DISTINCT fact FROM occurrences WHERE fact IN [?]", [*facts])
        self.gone = facts.difference(left)
        if not self._sql.one("SELECT 1 FROM namespaces WHERE id = ?", self._namespace.id):
            return Needles([])
        titles = {each.title or "" for each in self._touched.values() if each.source in self._names}
        texts = {row.text for row in self._removed if row.fact in self.gone}
        return Needles(texts | titles | self._names)

    def _remove(self, rows: list[Occurrence]) -> None:
        self._touched |= captures.by_id(self._sql, {row.capture for row in rows})
        occurrences.remove(self._sql, rows)
        self._removed += rows

    def _is_empty(self, capture: int) -> bool:
        statement = "SELECT 1 FROM occurrences WHERE id BETWEEN ? AND ? LIMIT 1"
        return self._sql.one(statement, *id_range(capture)) is None

    def _drop(self, ids: list[int]) -> None:
        found = captures.by_id(self._sql, ids)
        self._touched |= found
        self._remove([row for id_ in ids for row in occurrences.of_capture(self._sql, id_)])
        self._drop_raw_results(ids)
        captures.remove(self._sql, self._namespace, ids)
        for name in {capture.source for capture in found.values()}:
            if not captures.of_source(self._sql, self._namespace, name):
                self._names.add(name)

    def _rewrite(self, capture: int, clean: str) -> None:
        """Markup can hide words from any search, so the raw text goes altogether."""
        self._sql.run("UPDATE texts SET raw = NULL, clean = ? WHERE capture = ?", clean, capture)
        self._sql.run("UPDATE captures SET digest = 0 WHERE id = ?", capture)
        self._drop_raw_results([capture])

    def _drop_raw_results(self, ids: list[int]) -> None:
        self._sql.run(
            """UPDATE results SET raw = NULL WHERE namespace = ?
            AND number IN (SELECT number FROM result_captures WHERE capture IN [?])""",
            *(self._namespace.id, ids),
        )

    def _clean_logs(self, needles: Needles) -> None:
        """Folded rounds hold digests, and what a model said about them."""
        for log in captures.of_source(self._sql, self._namespace, LOG_SOURCE):
            rows = [r for r in occurrences.of_capture(self._sql, log.id) if needles.are_in(r.text)]
            self._remove(rows)
            text = needles.blank(captures.text(self._sql, log.id))
            self._rewrite(log.id, blank(text, ((row.span_start, row.span_end) for row in rows)))

    def _clean_threads(self, needles: Needles) -> None:
        said: dict[str, list[str]] = {}
        for row in self._removed:
            if row.fact in self.gone:
                said.setdefault(self._touched[row.capture].source, []).append(row.text)
        for thread in threads.of_namespace(self._sql, self._namespace.id):
            own = Needles(said.get(thread.source, ()), however_short=True)
            for message in threads.messages(self._sql, thread):
                content = own.blank(needles.blank(message.content))
                metadata = "{}" if needles.are_in(message.metadata) else message.metadata
                if (content, metadata) != (message.content, message.metadata):
                    threads.rewrite(self._sql, message, content, metadata)

    def _drop_runs(self, needles: Needles) -> None:
        """An answer can reword what it cites, and a plan anything that was stored."""
        labels = {capture.label for capture in self._touched.values()}
        saved = "SELECT number, ended_at, state FROM runs WHERE namespace = ?"
        for number, ended_at, state in self._sql.all(saved, self._namespace.id):
            report = json.loads(state) if ended_at is not None else None
            if (
                report is None
                or any(citation["label"] in labels for citation in report["citations"])
                or any(step["action"] == "plan" for step in report["steps"])
                or any(Path(name).name in state for name in self._names)
                or needles.are_in(state)
            ):
                statement = "DELETE FROM runs WHERE namespace = ? AND number = ?"
                self._sql.run(statement, self._namespace.id, number)
