"""`Thread`: one conversation on record."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping, Sequence
from itertools import count, groupby
from operator import itemgetter
from typing import Any

from semmem import checks, limits, markup, times
from semmem.errors import InputError
from semmem.history import prompting
from semmem.history.summaries import salient_span
from semmem.ingestion.readers.content import as_text
from semmem.ingestion.writing import Draft, Then, Written
from semmem.policy import redact_data
from semmem.records import Message, Receipt, ThreadPrompt
from semmem.scope import Scope
from semmem.store import captures, links, settings, threads
from semmem.store.database import Sql
from semmem.store.ids import occurrence_id
from semmem.store.threads import MessageRow, ThreadRow

_DEFAULT_LIMIT = 1_000
_LONGEST_NAME = 200
_SEARCHED_AT_ONCE = 2_000


class _ErasedMeanwhileError(Exception):
    """Rolls back a write whose messages were erased after they were read."""


class Thread:
    """It holds its newest `limit` messages. Older and cleared ones stay in its transcript."""

    def __init__(
        self,
        scope: Callable[[], Scope],
        ingest: Callable[[list[dict[str, str]], str, times.When, Then], Receipt],
        id: str,
        limit: int | None,
    ) -> None:
        self.id = scope().policy.redact(checks.text(id, "id", _LONGEST_NAME))
        self._scope = scope
        self._ingest = ingest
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
        """`type` is any label; by default "tool_result" for the role "tool", else "message"."""
        scope = self._scope()
        redact = scope.policy.redact
        role = redact(checks.text(role, "role", _LONGEST_NAME))
        speaker = checks.optional_text(speaker, "speaker")
        kind = checks.optional_text(type, "type") or (
            "tool_result" if role == "tool" else "message"
        )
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
            captures.ensure_namespace(sql, scope.namespace)
            threads.save(sql, thread._replace(length=row.number, updated_at=scope.now()))
            sql.insert("messages", **row._asdict())
        return row.record(self.id)

    def messages(self, *, type: str | None = None, last: int | None = None) -> list[Message]:
        """Oldest first, as are all a thread's lists."""
        with self._scope().read() as sql:
            thread = self._row(sql)
            rows = threads.messages(sql, thread, thread.left_to)
        return _last([row.record(self.id) for row in rows if type in (None, row.type)], last)

    def tool_results(self, last: int = 5) -> list[Message]:
        return self.messages(type="tool_result", last=last)

    def exchanges(self, last: int = 5) -> list[tuple[Message, Message]]:
        """Each user's message with the assistant's final reply to it."""
        pairs: dict[int, tuple[Message, Message]] = {}
        question = None
        for message in self.messages():
            if message.role == "user" and message.type != "tool_result":
                question = message
            elif question and message.role == "assistant" and not message.type.startswith("tool"):
                pairs[question.number] = question, message
        return _last([*pairs.values()], last)

    def transcript(self) -> list[Message]:
        with self._scope().read() as sql:
            return [row.record(self.id) for row in threads.messages(sql, self._row(sql))]

    def clear(self) -> None:
        """Start afresh. To destroy the transcript too, erase the source "thread:ID"."""
        with self._scope().write() as sql:
            if (thread := self._row(sql)).length:
                threads.save(sql, thread._replace(cleared_to=thread.length))

    def render(self, *, budget: int = 2_000, query: str | None = None) -> ThreadPrompt:
        """Facts are recalled for `query`, which is by default the user's last message."""
        scope = self._scope()
        with scope.read() as sql:
            thread = self._row(sql)
        return prompting.render(scope, thread, budget, query)

    def end(self) -> Receipt:
        """Turn what was said since the last end into facts. The thread can still be added to."""
        scope = self._scope()
        with scope.read() as sql:
            thread = self._row(sql)
            rows = threads.messages(sql, thread, thread.ingested_to)
        if not rows:
            return Receipt()

        def record_ending(sql: Sql, drafts: Sequence[Draft], written: Sequence[Written]) -> None:
            now = self._row(sql)
            if threads.messages(sql, now, thread.ingested_to, len(rows)) != rows:
                raise _ErasedMeanwhileError
            for draft, each in zip(drafts, written, strict=True):
                for turn, group in groupby(enumerate(draft.turns), key=itemgetter(1)):
                    if turn is not None:
                        ids = (occurrence_id(each.capture.id, position) for position, _ in group)
                        links.add(sql, now.namespace, "message", now.id, ids, rows[turn].number)
            if now.ingested_to < rows[-1].number:
                threads.save(sql, now._replace(ingested_to=rows[-1].number))
                settings.add_to_counter(sql, thread.namespace, "endings")

        said = [
            {
                "role": "tool" if row.type == "tool_result" else row.role,
                "speaker": row.speaker or row.role,
                "content": row.content.replace(markup.ERASED, ""),
            }
            for row in rows
        ]
        try:
            return self._ingest(
                said, thread.source, times.to_datetime(rows[-1].time), record_ending
            )
        except _ErasedMeanwhileError:
            return self.end()

    def __repr__(self) -> str:
        return f"Thread({self.id!r})"

    def _row(self, sql: Sql) -> ThreadRow:
        """A thread is stored with its first message."""
        scope = self._scope()
        namespace, now = scope.namespace.id, scope.now()
        identity = threads.thread_id(namespace, self.id), namespace, self.id
        row = threads.find(sql, namespace, self.id)
        row = row or ThreadRow(*identity, _DEFAULT_LIMIT, 0, 0, 0, now, now)
        return row._replace(size_limit=self._limit or row.size_limit)


def search_transcripts(
    scope: Scope, text: str | None, days: float | None, limit: int
) -> list[Message]:
    """Case is folded here, since each SQL engine would do it differently."""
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
