"""A year of changes and corrections, told only through threads and the tool `remember`.

No statement has a key, so nothing is closed. The stories and the talk are model-written.
"""

from __future__ import annotations

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from benchmarks.cached import CachedEmbedder
from benchmarks.corpus import SENTENCE_BREAK, letters
from semmem import AgentMemory

BUDGET = 200
_STORIES = Path(__file__).with_name("stories")
_START, _DAYS = datetime(2025, 1, 1, 9, tzinfo=UTC), 365


class Step(NamedTuple):
    text: str
    value: str

    def is_in(self, context: str) -> bool:
        """Whether its own sentence with the value is shown: other talk may have the same word."""
        own = (each for each in SENTENCE_BREAK.split(self.text) if self.value in each)
        return letters(next(own, self.text)) in letters(context)


@dataclass(frozen=True)
class Story:
    via: str
    questions: list[str]
    steps: list[Step]


@dataclass(frozen=True)
class Outcome:
    """Shares of the questions."""

    questions: int
    current_shown: float
    # An earlier value is shown, and the current one is not.
    outdated_alone: float
    best_hit_current: float
    best_hit_outdated: float


@dataclass
class Clock:
    now: datetime = _START

    def __call__(self) -> datetime:
        return self.now


def stories_in(half: str) -> list[Story]:
    return [
        Story(each["via"], each["questions"], [Step(**step) for step in each["steps"]])
        for each in _read(half)
    ]


def live_a_year(
    memory: AgentMemory, clock: Clock, stories: Sequence[Story], talk: int | None, seed: int = 0
) -> None:
    """Each story's steps fall on random days, in order. A day's messages are one thread."""
    chance, tools = random.Random(seed), memory.tools()
    exchanges: list[list[Sequence[str]]] = [[] for _ in range(_DAYS)]
    notes: list[list[str]] = [[] for _ in range(_DAYS)]
    for exchange in _read("talk")[:talk]:
        chance.choice(exchanges).append(exchange)
    for story in stories:
        days = sorted(chance.sample(range(_DAYS), len(story.steps)))
        for day, step in zip(days, story.steps, strict=True):
            if story.via == "note":
                notes[day].append(step.text)
            else:
                exchanges[day].append((step.text, "Got it."))
    for day in range(_DAYS):
        clock.now = _START + timedelta(days=day)
        for text in notes[day]:
            tools.call("remember", {"text": text})
        if not exchanges[day]:
            continue
        thread = memory.thread(f"chat-{day}")
        for said, reply in chance.sample(exchanges[day], len(exchanges[day])):
            thread.add("user", said)
            thread.add("assistant", reply)
        thread.end()
    memory.flush()


def answers(memory: AgentMemory, stories: Sequence[Story]) -> Iterator[tuple[bool, ...]]:
    """For each question, the fields of an `Outcome`."""
    tools = memory.tools()
    for story in stories:
        *earlier, current = story.steps
        for question in story.questions:
            context = tools.call("search", {"query": question, "budget": BUDGET})
            best = letters(memory.search(question)[0].text)
            yield (
                current.is_in(context),
                not current.is_in(context) and any(step.is_in(context) for step in earlier),
                best in letters(current.text),
                any(best in letters(step.text) for step in earlier),
            )


def simulate(half: str, embedder: CachedEmbedder, *, quick: bool) -> Outcome:
    """Each half has a memory of its own."""
    stories, clock = stories_in(half)[: 8 if quick else None], Clock()
    with AgentMemory(":memory:", embedder=embedder, clock=clock) as memory:
        live_a_year(memory, clock, stories, 20 if quick else None)
        found = [*answers(memory, stories)]
    return Outcome(len(found), *map(mean, zip(*found, strict=True)))


def _read(name: str) -> Any:
    return json.loads((_STORIES / f"{name}.json").read_text(encoding="utf-8"))
