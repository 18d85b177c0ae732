"""Sources to ingest, and questions with the evidence that should reach the prompt."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from semmem import AgentMemory

SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_SHORTEST_FRAGMENT = 15
_FIRST_PARAGRAPHS = 4


@dataclass(frozen=True)
class Source:
    name: str
    content: Any
    title: str | None
    date: str | None = None


@dataclass(frozen=True)
class Question:
    text: str
    # Each item is a passage, or a list of passages of which any one will do.
    evidence: Sequence[str | list[str]]
    # How the evidence items make a score: all, any, or the share of them.
    combine: Callable[[list[bool]], float]
    source: str = ""
    # A table's cells that must be shown too, however short they are.
    cells: Sequence[str] = ()

    @cached_property
    def items(self) -> list[list[list[str]]]:
        """For each item and each passage that would do, the fragments to look for."""
        passages = ([item] if isinstance(item, str) else item for item in self.evidence)
        found = ([*filter(None, map(fragments, each))] for each in passages)
        cells = ([[letters(cell)]] for cell in self.cells if letters(cell))
        return [*filter(None, found), *cells]

    def score(self, context: str) -> float:
        shown = letters(context)
        found = [any(all(part in shown for part in way) for way in item) for item in self.items]
        return float(self.combine(found))

    @property
    def is_scorable(self) -> bool:
        return bool(self.items)


@dataclass(frozen=True)
class Corpus:
    """What goes into one memory, and what is asked of it."""

    sources: list[Source]
    questions: list[Question] = field(default_factory=list)

    def fill(self, memory: AgentMemory) -> None:
        for source in self.sources:
            memory.ingest(source.content, source=source.name, title=source.title, date=source.date)
        memory.flush()

    def shrunk(self, characters: int, questions: int) -> Corpus:
        sizes = accumulate(len(str(source.content)) for source in self.sources)
        kept = self.sources[: 1 + sum(size < characters for size in sizes)]
        text = letters(
            json.dumps([source.content for source in kept], ensure_ascii=False).replace("\\n", "")
        )
        answerable = [each for each in self.questions if each.is_scorable and each.score(text) == 1]
        asked = answerable[:questions]
        needed = [part for each in asked for item in each.items for way in item for part in way]
        return Corpus([_abridged(source, needed) for source in kept], asked)


def _abridged(source: Source, needed: Sequence[str]) -> Source:
    """A text's first paragraphs, and those that hold a needed fragment."""
    if not isinstance(source.content, str):
        return source
    paragraphs = source.content.split("\n\n")
    first, rest = paragraphs[:_FIRST_PARAGRAPHS], paragraphs[_FIRST_PARAGRAPHS:]
    held = zip(rest, map(letters, rest), strict=True)
    holding = [each for each, text in held if any(part in text for part in needed)]
    return replace(source, content="\n\n".join(first + holding))


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def share(found: list[bool]) -> float:
    return sum(found) / len(found)


def fragments(item: str) -> list[str]:
    parts = map(letters, SENTENCE_BREAK.split(item))
    return [part for part in parts if len(part) >= _SHORTEST_FRAGMENT]
