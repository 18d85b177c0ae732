"""Counting the tokens that were kept out of prompts, and those that were read back."""

import threading
from collections.abc import Collection

from semmem import present
from semmem.records import Page
from semmem.runtime.scope import Scope
from semmem.runtime.worker import Worker
from semmem.store.db.protocol import Sql
from semmem.store.ids import fingerprint
from semmem.store.tables import checksums, results, settings

_KEPT_OUT, _READ_BACK = "tokens kept out", "tokens read back"


def keep_out(sql: Sql, namespace: int, tokens: int) -> None:
    settings.add_to_counter(sql, namespace, _KEPT_OUT, tokens)


def totals(sql: Sql, namespace: int) -> tuple[int, int]:
    """The tokens kept out, and those read back."""
    return settings.counter(sql, namespace, _KEPT_OUT), settings.counter(sql, namespace, _READ_BACK)


class ReadBack:
    """Counts what is read from tool results. A thread saves it, so no read waits for a writer."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._unsaved: list[int] = []
        self._unsaved_replies: list[str] = []
        self._saver = Worker(threading.Event(), self._save)

    def may_count(self) -> bool:
        """Whether there is any tool result to read from."""
        with self._scope.read() as sql:
            return results.any_in(sql, self._scope.namespace)

    def add(self, sources: Collection[str], text: str) -> None:
        """Count a reply if any of its `sources` came from a tool's result."""
        scope = self._scope
        with scope.read() as sql:
            if sources and results.came_from_a_tool(sql, scope.namespace, sources):
                self._count(text)

    def add_page(self, asked_for: object, page: Page, text: str) -> None:
        # The page of a result with several sources names none of them.
        if page.matches is not None:
            self.note_as_ours(text)
        if present.numbered(str(asked_for))[0] == "R":
            self._count(text)
        else:
            self.add([page.source], text)

    def add_answer(self, text: str) -> None:
        """Count a reply that semmem worked out, and that is therefore in no stored text."""
        self.note_as_ours(text)
        self._count(text)

    def note_as_ours(self, text: str) -> None:
        """Remember a reply, so that it is not stored as a fact if it comes back."""
        sections = [present.squashed(section.text) for section in present.sections(text)]
        self._scope.store.replies.extend(map(fingerprint, sections))
        if not self._scope.store.is_read_only:
            self._unsaved_replies += sections
            self._saver.wake()

    def wait(self) -> None:
        self._saver.wait()

    def _count(self, text: str) -> None:
        if not self._scope.store.is_read_only:
            self._unsaved.append(self._scope.count(text))
            self._saver.wake()

    def _save(self) -> None:
        sizes, replies = self._unsaved[:], self._unsaved_replies[:]
        with self._scope.write() as sql:
            settings.add_to_counter(sql, self._scope.namespace.id, _READ_BACK, sum(sizes))
            checksums.add(sql, self._scope.namespace.id, replies)
        del self._unsaved[: len(sizes)], self._unsaved_replies[: len(replies)]
