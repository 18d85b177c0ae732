"""A conversation's records."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from semmem.records.facts import Fact, Hit


@dataclass(frozen=True, kw_only=True)
class Message:
    """One message of a thread. `number` counts from 1."""

    thread: str
    number: int
    role: str
    speaker: str | None
    type: str
    time: datetime
    content: str
    metadata: Mapping[str, Any] = field(hash=False)


@dataclass(frozen=True)
class ThreadInfo:
    """`messages` counts the whole transcript. `ended` means that all of it has become facts."""

    id: str
    messages: int
    started_at: datetime
    updated_at: datetime
    ended: bool


@dataclass(frozen=True, kw_only=True)
class ThreadPrompt:
    """A thread as a prompt. `skipped` lists recalled facts already in the summary or the turns."""

    text: str
    tokens: int
    summary: str
    messages: list[Message]
    hits: list[Hit]
    skipped: list[Fact]
    omitted_messages: int
    omitted_facts: int

    def __str__(self) -> str:
        return self.text
