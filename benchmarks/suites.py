"""The public data sets, as documents to ingest and questions with their evidence."""

from __future__ import annotations

import json
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from dateutil import parser

from semmem import AgentMemory

_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_SHORTEST_FRAGMENT = 15
_SAMPLED_QUESTIONS = 400


@dataclass(frozen=True)
class Source:
    name: str
    content: Any
    title: str
    date: str | None = None


@dataclass(frozen=True)
class Question:
    text: str
    evidence: Sequence[str]
    # How the evidence items make a score: all, any, or the share of them.
    combine: Callable[[list[bool]], float]
    source: str = ""

    def score(self, context: str) -> float:
        shown = letters(context)
        items = filter(None, map(_fragments, self.evidence))
        return float(self.combine([all(part in shown for part in item) for item in items]))

    @property
    def is_scorable(self) -> bool:
        return any(map(_fragments, self.evidence))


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
        answerable = [question for question in self.questions if question.score(text) == 1]
        return replace(self, sources=kept, questions=answerable[:questions])


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def load(data: Path, suite: str) -> list[Corpus]:
    corpora = SUITES[suite](data)
    return [replace(c, questions=[q for q in c.questions if q.is_scorable]) for c in corpora]


def squad_articles(path: Path) -> Iterator[tuple[Source, list[Question]]]:
    for article in _json(path)["data"]:
        title = article["title"].replace("_", " ")
        text = "\n\n".join(paragraph["context"] for paragraph in article["paragraphs"])
        questions = [
            Question(
                asked["question"], _holding(paragraph["context"], asked["answers"]), any, title
            )
            for paragraph in article["paragraphs"]
            for asked in paragraph["qas"]
        ]
        yield Source(title, text, title), [each for each in questions if each.is_scorable]


def _squad(path: Path) -> list[Corpus]:
    articles = list(squad_articles(path))
    questions = [question for _, asked in articles for question in asked]
    sample = random.Random(0).sample(questions, min(_SAMPLED_QUESTIONS, len(questions)))
    return [Corpus([source for source, _ in articles], sample)]


def _holding(paragraph: str, answers: list[dict[str, str]]) -> list[str]:
    sentences = _SENTENCE_BREAK.split(paragraph)
    return [each for each in sentences if any(answer["text"] in each for answer in answers)]


def _hotpotqa(data: Path) -> list[Corpus]:
    pages: dict[str, list[str]] = {}
    questions = []
    for item in _json(_only(data / "hotpotqa"))[:200]:
        own = dict(item["context"])
        pages = pages | own
        evidence = [
            own[title][at] for title, at in item["supporting_facts"] if at < len(own[title])
        ]
        questions.append(Question(item["question"], evidence, all))
    return [
        Corpus([Source(title, "".join(text), title) for title, text in pages.items()], questions)
    ]


def _locomo(data: Path) -> list[Corpus]:
    loaded = [_json(path) for path in sorted((data / "locomo").glob("*.json"))]
    items = [item for each in loaded for item in (each if isinstance(each, list) else [each])]
    return [_conversation(item.get("conversation", item), item["qa"]) for item in items]


def _conversation(sittings: dict[str, Any], asked: list[dict[str, Any]]) -> Corpus:
    sources = []
    turns: dict[str, str] = {}
    for key, sitting in sittings.items():
        if re.fullmatch(r"session_\d+", key):
            messages = [
                {"role": "user", "name": t["speaker"], "content": t["text"]} for t in sitting
            ]
            date = parser.parse(sittings[f"{key}_date_time"]).isoformat()
            sources.append(Source(key, messages, key.replace("_", " "), date))
            turns |= {turn["dia_id"]: turn["text"] for turn in sitting}
    questions = [
        Question(
            item["question"],
            [turns[id_] for id_ in re.findall(r"D\d+:\d+", str(item["evidence"])) if id_ in turns],
            _share,
        )
        for item in asked
        if item["category"] != 5
    ]
    return Corpus(sources, questions)


def _share(found: list[bool]) -> float:
    return sum(found) / len(found)


def _fragments(item: str) -> list[str]:
    parts = map(letters, _SENTENCE_BREAK.split(item))
    return [part for part in parts if len(part) >= _SHORTEST_FRAGMENT]


def squad_file(data: Path) -> Path:
    return _only(data / "squad")


def _only(folder: Path) -> Path:
    found = sorted(folder.glob("*.json"))
    if not found:
        raise SystemExit(f"{folder} holds no JSON file; docs/benchmarks.md says what goes there.")
    return found[0]


def _json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


SUITES: dict[str, Callable[[Path], list[Corpus]]] = {
    "hotpotqa": _hotpotqa,
    "squad": lambda data: _squad(squad_file(data)),
    "locomo": _locomo,
    "xquad-de": lambda data: _squad(data / "xquad" / "xquad.de.json"),
    "xquad-zh": lambda data: _squad(data / "xquad" / "xquad.zh.json"),
}
