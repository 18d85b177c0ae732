"""Threads and their messages."""

import json
from typing import NamedTuple

from semmem.records import Message, ThreadInfo
from semmem.store.db.protocol import Sql
from semmem.store.ids import fingerprint
from semmem.text.times import to_datetime

PREFIX = "thread:"


class ThreadRow(NamedTuple):
    id: int
    namespace: int
    name: str
    size_limit: int
    length: int
    cleared_to: int
    ingested_to: int
    started_at: int
    updated_at: int

    @property
    def source(self) -> str:
        return PREFIX + self.name

    @property
    def left_to(self) -> int:
        """Number of the last message that has left the active window. The transcript keeps it."""
        return max(self.cleared_to, self.length - self.size_limit)

    def info(self) -> ThreadInfo:
        times = to_datetime(self.started_at), to_datetime(self.updated_at)
        return ThreadInfo(self.name, self.length, *times, self.ingested_to == self.length)


class MessageRow(NamedTuple):
    thread: int
    number: int
    namespace: int
    role: str
    speaker: str | None
    type: str
    time: int
    content: str
    metadata: str
    span_start: int
    span_end: int
    salience: float

    def record(self, thread: str) -> Message:
        return Message(
            thread=thread,
            number=self.number,
            role=self.role,
            speaker=self.speaker,
            type=self.type,
            time=to_datetime(self.time),
            content=self.content,
            metadata=json.loads(self.metadata),
        )


_THREADS = f"SELECT {', '.join(ThreadRow._fields)} FROM threads"
_MESSAGES = f"SELECT {', '.join(MessageRow._fields)} FROM messages"


def thread_id(namespace: int, name: str) -> int:
    return fingerprint("thread", namespace, name)


def find(sql: Sql, namespace: int, name: str) -> ThreadRow | None:
    row = sql.one(f"{_THREADS} WHERE id = ?", thread_id(namespace, name))
    return ThreadRow._make(row) if row else None


def of_namespace(sql: Sql, namespace: int, limit: int = 2**62, skip: int = 0) -> list[ThreadRow]:
    statement = f"{_THREADS} WHERE namespace = ? ORDER BY updated_at DESC, id LIMIT ? OFFSET ?"
    return [ThreadRow._make(row) for row in sql.all(statement, namespace, limit, skip)]


def save(sql: Sql, thread: ThreadRow) -> None:
    sql.run("DELETE FROM threads WHERE id = ?", thread.id)
    sql.insert("threads", **thread._asdict())


def append(sql: Sql, thread: ThreadRow, message: MessageRow, now: int) -> None:
    save(sql, thread._replace(length=message.number, updated_at=now))
    sql.insert("messages", **message._asdict())


def messages(sql: Sql, thread: ThreadRow, after: int = 0, limit: int = 2**62) -> list[MessageRow]:
    statement = f"{_MESSAGES} WHERE thread = ? AND number > ? ORDER BY number LIMIT ?"
    return [MessageRow._make(row) for row in sql.all(statement, thread.id, after, limit)]


def not_ended(sql: Sql, namespace: int) -> list[ThreadRow]:
    statement = f"{_THREADS} WHERE namespace = ? AND ingested_to < length"
    return [*map(ThreadRow._make, sql.all(statement, namespace))]


def most_salient(sql: Sql, thread: ThreadRow, before: int, limit: int) -> list[MessageRow]:
    rows = sql.all(
        f"""{_MESSAGES} WHERE thread = ? AND number > ? AND number < ? AND salience > 0
        ORDER BY salience DESC, number DESC LIMIT ?""",
        *(thread.id, thread.cleared_to, before, limit),
    )
    return [*map(MessageRow._make, rows)]


def newest(sql: Sql, namespace: int, since: int, limit: int, skip: int) -> list[MessageRow]:
    rows = sql.all(
        f"""{_MESSAGES} WHERE namespace = ? AND time >= ?
        ORDER BY time DESC, thread, number DESC LIMIT ? OFFSET ?""",
        *(namespace, since, limit, skip),
    )
    return [*map(MessageRow._make, rows)]


def rewrite(sql: Sql, message: MessageRow) -> None:
    sql.run(
        "UPDATE messages SET content = ?, metadata = ? WHERE thread = ? AND number = ?",
        *(message.content, message.metadata, message.thread, message.number),
    )


def of_source(sql: Sql, namespace: int, source: str) -> ThreadRow | None:
    """The thread that `source` names, if it names one."""
    return find(sql, namespace, source.removeprefix(PREFIX)) if source.startswith(PREFIX) else None


def remove(sql: Sql, thread: ThreadRow) -> None:
    sql.run("DELETE FROM messages WHERE thread = ?", thread.id)
    sql.run("DELETE FROM threads WHERE id = ?", thread.id)
