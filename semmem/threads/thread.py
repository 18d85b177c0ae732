"""`Thread`: one stored conversation."""

import json
import math
from collections.abc import Mapping
from itertools import count
from typing import Any

from semmem import checks, limits
from semmem.errors import InputError
from semmem.ingest.readers.content import as_text
from semmem.ingest.session import Session
from semmem.records import Message, Receipt, ThreadPrompt
from semmem.runtime.scope import Scope
from semmem.runtime.worker import in_thread
from semmem.store.db.protocol import Sql
from semmem.store.tables import catalog, threads
from semmem.store.tables.threads import MessageRow, ThreadRow
from semmem.text import times
from semmem.text.policy import redact_data
from semmem.text.salience import salient_span
from semmem.threads.ending import Ending
from semmem.threads.prompt import render

_DEFAULT_LIMIT = 1_000
_LONGEST_NAME = 200
_SEARCHED_AT_ONCE = 2_000


class Thread:
    """A stored conversation, from `AgentMemory.thread`. Messages are listed oldest first.

    Its active window is the latest `limit` messages. Older and cleared ones stay in its transcript.
    """

    def __init__(self, session: Session, id: str, limit: int | None) -> None:
        self.id = session.scope.policy.redact(checks.text(id, "id", _LONGEST_NAME))
        self._session = session
        self._limit = None if limit is None else checks.number(limit, "limit", 1)

    def add(
        self,
        role: str,
        content: object,
        *,
        speaker: str | None = None,
        type: str | None = None,
        time: times.When | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Message:
        """Store a message, with its secrets redacted, and return it.

        Args:
            role: Such as "user", "assistant" or "tool".
            content: Text, or JSON data.
            speaker: Who said it.
            type: Any label. Default: "tool_result" for the role "tool", else "message".
            time: Default: now.
            metadata: JSON data.
        """
        scope = self._session.scope
        redact = scope.policy.redact
        role = redact(checks.text(role, "role", _LONGEST_NAME))
        speaker = checks.optional_text(speaker, "speaker")
        usual = "tool_result" if role == "tool" else "message"
        kind = redact(checks.optional_text(type, "type") or usual)
        text = as_text("" if content is None else content)
        checks.text(text, "content", limits.SOURCE_BYTES)
        text = redact(checks.storable(text))
        when = scope.now() if time is None else times.span(time, "time")[0]
        details = json.dumps(
            redact_data(scope.policy, checks.metadata(metadata)), ensure_ascii=False
        )
        said = (role, speaker and redact(speaker), kind, when, text, details)
        span = salient_span("tool" if kind == "tool_result" else role, text)
        with scope.write() as sql:
            thread = self._row(sql)
            row = MessageRow(thread.id, thread.length + 1, thread.namespace, *said, *span)
            catalog.ensure_namespace(sql, scope.namespace)
            threads.append(sql, thread, row, scope.now())
        return row.record(self.id)

    def messages(self, *, type: str | None = None, last: int | None = None) -> list[Message]:
        """Return the messages in the active window, or only the `last` few of one `type`."""
        with self._session.scope.read() as sql:
            thread = self._row(sql)
            rows = threads.messages(sql, thread, thread.left_to)
        return _last([row.record(self.id) for row in rows if type in (None, row.type)], last)

    def tool_results(self, last: int = 5) -> list[Message]:
        """Return the `last` few tool results."""
        return self.messages(type="tool_result", last=last)

    def exchanges(self, last: int = 5) -> list[tuple[Message, Message]]:
        """Return the `last` few user's messages, each with the assistant's final reply."""
        pairs: dict[int, tuple[Message, Message]] = {}
        question = None
        for message in self.messages():
            if message.role == "user" and message.type != "tool_result":
                question = message
            elif question and message.role == "assistant" and not message.type.startswith("tool"):
                pairs[question.number] = question, message
        return _last([*pairs.values()], last)

    def transcript(self) -> list[Message]:
        """Return every message, including cleared ones."""
        with self._session.scope.read() as sql:
            return [row.record(self.id) for row in threads.messages(sql, self._row(sql))]

    def clear(self) -> None:
        """Empty the active window. To delete the transcript too, erase the source "thread:ID"."""
        with self._session.scope.write() as sql:
            if (thread := self._row(sql)).length:
                threads.save(sql, thread._replace(cleared_to=thread.length))

    def render(self, *, budget: int = 2_000, query: str | None = None) -> ThreadPrompt:
        """Return a prompt of a summary, recalled facts and the latest turns.

        Args:
            budget: The most tokens in it.
            query: What to recall facts for. Default: the user's last message.

        Raises:
            BudgetError: None of the last message fits.
        """
        scope = self._session.scope
        with scope.read() as sql:
            thread = self._row(sql)
        return render(scope, thread, budget, query)

    def end(self) -> Receipt:
        """Store the messages added since the last `end` as facts, and return the counts."""
        scope = self._session.scope
        with scope.read() as sql:
            thread = self._row(sql)
            rows = threads.messages(sql, thread, thread.ingested_to)
        if not rows:
            return Receipt()
        ending = Ending.of(scope, thread, rows)
        with scope.write() as sql:
            written = ending.write(sql, scope, self._row(sql))
        return self._session.finish(written) if written else self.end()

    def __repr__(self) -> str:
        return f"Thread({self.id!r})"

    def _row(self, sql: Sql) -> ThreadRow:
        """The thread's stored row, or an unsaved default if it has no messages yet."""
        scope = self._session.scope
        namespace, now = scope.namespace.id, scope.now()
        identity = threads.thread_id(namespace, self.id), namespace, self.id
        row = threads.find(sql, namespace, self.id)
        row = row or ThreadRow(*identity, _DEFAULT_LIMIT, 0, 0, 0, now, now)
        return row._replace(size_limit=self._limit or row.size_limit)


def search_transcripts(
    scope: Scope, text: str | None, days: float | None, limit: int
) -> list[Message]:
    """Search all threads. Case is folded in Python, since SQL engines differ in how they do it."""
    wanted = [] if text is None else checks.query(text).casefold().split()
    checks.number(limit, "limit", 1)
    if days is not None and not (isinstance(days, int | float) and 0 <= days < math.inf):
        raise InputError(f"days must be a number of 0 or more, not {days!r}.")
    since = -(2**62) if days is None else max(scope.now() - int(days * times.DAY), -(2**62))
    found: list[MessageRow] = []
    with scope.read() as sql:
        names = {row.id: row.name for row in threads.of_namespace(sql, scope.namespace.id)}
        for skip in count(0, _SEARCHED_AT_ONCE):
            rows = threads.newest(sql, scope.namespace.id, since, _SEARCHED_AT_ONCE, skip)
            found += (row for row in rows if all(map(row.content.casefold().__contains__, wanted)))
            if not rows or len(found) >= limit:
                break
    return [row.record(names[row.thread]) for row in found[:limit]]


def _last(items: list[Any], last: int | None) -> list[Any]:
    return items if last is None else items[max(len(items) - checks.number(last, "last"), 0) :]


class AsyncThread:
    """A `Thread` whose calls are awaitable."""

    def __init__(self, thread: Thread) -> None:
        self.id = thread.id
        self.add = in_thread(thread.add)
        self.messages = in_thread(thread.messages)
        self.tool_results = in_thread(thread.tool_results)
        self.exchanges = in_thread(thread.exchanges)
        self.transcript = in_thread(thread.transcript)
        self.clear = in_thread(thread.clear)
        self.render = in_thread(thread.render)
        self.end = in_thread(thread.end)
