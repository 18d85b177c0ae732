"""The public data sets, as documents to ingest and questions with their evidence."""

from __future__ import annotations

import json
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import Any

from dateutil import parser

from benchmarks.code_suite import MEASURED_MODULES, code
from benchmarks.corpus import SENTENCE_BREAK, Corpus, Question, Source, letters, share

_SAMPLED_QUESTIONS, _SAMPLED_ACROSS = 400, 200


@cache
def load(data: Path, suite: str) -> list[Corpus]:
    corpora = SUITES[suite](data)
    return [replace(c, questions=[q for q in c.questions if q.is_scorable]) for c in corpora]


def squad_articles(
    path: Path, wordings: Mapping[str, str] | None = None
) -> Iterator[tuple[Source, list[Question]]]:
    """`wordings` has what to ask in place of each question, by its id."""
    for article in read_json(path)["data"]:
        title = (
            article.get("title") or article["paragraphs"][0]["context"].partition("\n")[0]
        ).replace("_", " ")
        text = "\n\n".join(paragraph["context"] for paragraph in article["paragraphs"])
        questions = [
            Question(
                wordings[asked["id"]] if wordings else asked["question"],
                holding(paragraph["context"], [a["text"] for a in asked["answers"]]),
                any,
                title,
            )
            for paragraph in article["paragraphs"]
            for asked in paragraph["qas"]
        ]
        yield Source(title, text, title), [each for each in questions if each.is_scorable]


def _squad(
    path: Path, count: int = _SAMPLED_QUESTIONS, wordings: Mapping[str, str] | None = None
) -> list[Corpus]:
    articles = list(squad_articles(path, wordings))
    questions = [question for _, asked in articles for question in asked]
    sample = random.Random(0).sample(questions, min(count, len(questions)))
    return [Corpus([source for source, _ in articles], sample)]


def _across(data: Path, language: str) -> list[Corpus]:
    """XQuAD's English questions, asked of its articles in another language."""
    english = {
        asked["id"]: asked["question"]
        for article in read_json(data / "xquad" / "xquad.en.json")["data"]
        for paragraph in article["paragraphs"]
        for asked in paragraph["qas"]
    }
    return _squad(data / "xquad" / f"xquad.{language}.json", _SAMPLED_ACROSS, english)


def _excerpts(data: Path) -> list[Corpus]:
    text = (data / "excerpts" / "finance.txt").read_text(encoding="utf-8")
    questions = [
        Question(
            item["question"],
            [part for each in item["excerpts"] for part in SENTENCE_BREAK.split(each)],
            share,
        )
        for item in read_json(data / "excerpts" / "questions.json")
    ]
    return [Corpus([Source("finance.txt", text, None)], questions)]


def holding(paragraph: str, answers: Sequence[str]) -> list[str]:
    sentences = SENTENCE_BREAK.split(paragraph)
    return [each for each in sentences if any(answer in each for answer in answers)]


def hotpotqa(path: Path, limit: int | None = None) -> list[Corpus]:
    """2WikiMultihopQA has the same format."""
    pages: dict[str, list[str]] = {}
    questions = []
    for item in read_json(path)[:limit]:
        own = dict(item["context"])
        pages = pages | own
        evidence = [
            own[title][at] for title, at in item["supporting_facts"] if at < len(own[title])
        ]
        questions.append(Question(item["question"], evidence, all))
    # HotpotQA's sentences begin with their space, and 2Wiki's do not.
    texts = {
        title: ("" if any(s.startswith(" ") for s in each) else " ").join(each)
        for title, each in pages.items()
    }
    return [Corpus([Source(title, text, title) for title, text in texts.items()], questions)]


def _twenty_facts(data: Path) -> list[Corpus]:
    """A memory for each HotpotQA question: its two pages, and others up to twenty sentences."""
    items = read_json(path := _only(data / "hotpotqa"))[:100]
    corpora = []
    for item, question in zip(items, hotpotqa(path, 100)[0].questions, strict=True):
        needed = {title for title, _ in item["supporting_facts"]}
        pages = sorted(item["context"], key=lambda page: page[0] not in needed)
        kept = max(sum(size <= 20 for size in accumulate(len(each) for _, each in pages)), 2)
        sources = [Source(title, "".join(each), title) for title, each in sorted(pages[:kept])]
        corpora.append(Corpus(sources, [question]))
    return corpora


def musique(path: Path) -> list[Corpus]:
    sources: dict[str, Source] = {}
    titles = Counter[str]()
    questions = []
    for item in read_json(path):
        paragraphs = {each["idx"]: each for each in item["paragraphs"]}
        for each in paragraphs.values():
            text, title = each["paragraph_text"], each["title"]
            if text not in sources:
                titles[title] += 1
                name = title if titles[title] == 1 else f"{title} #{titles[title]}"
                sources[text] = Source(name, text, title)
        hops = [
            holding(paragraphs[hop["paragraph_support_idx"]]["paragraph_text"], [hop["answer"]])
            for hop in item["question_decomposition"]
        ]
        questions.append(Question(item["question"], hops, share))
    return [Corpus([*sources.values()], questions)]


def qasper(path: Path, annotators: int = 1) -> list[Corpus]:
    """The evidence is what the first `annotators` highlighted, of those who quote the text."""
    corpora = []
    for name, paper in read_json(path).items():
        parts = [f"# {paper['title']}", "## Abstract", paper["abstract"]]
        for section in paper["full_text"]:
            path_to = (section["section_name"] or "Text").split(" ::: ")
            parts += [f"#{'#' * len(path_to)} {path_to[-1]}", *section["paragraphs"]]
        text = "\n\n".join(parts)
        held, questions = letters(text), []
        for asked in paper["qas"]:
            marked = (answer["answer"]["highlighted_evidence"] for answer in asked["answers"])
            usable = (each for each in marked if each and all(letters(h) in held for h in each))
            highlights = chain(*islice(usable, annotators))
            evidence = [part for each in highlights for part in SENTENCE_BREAK.split(each)]
            questions.append(Question(asked["question"], evidence, share))
        corpora.append(Corpus([Source(f"{name}.md", text, paper["title"])], questions))
    return corpora


def tatqa(path: Path) -> list[Corpus]:
    reports = [_report(number, each) for number, each in enumerate(read_json(path))]
    groups = (reports[start : start + 10] for start in range(0, len(reports), 10))
    return [Corpus([s for s, _ in each], [q for _, qs in each for q in qs]) for each in groups]


def _report(number: int, report: dict[str, Any]) -> tuple[Source, list[Question]]:
    table, paragraphs = report["table"]["table"], [p["text"] for p in report["paragraphs"]]
    lines = [f"| {' | '.join(row)} |" for row in (table[0], ["---"] * len(table[0]), *table[1:])]
    # Header rows end at the first row that has a label and a figure other than a year.
    figure = re.compile(r"(?!(?:19|20)\d\d$)[$(\s-]*\d[\d,.]*[)%\s]*")
    is_data = (row[0] and any(map(figure.fullmatch, row[1:])) for row in table)
    headers = table[: next((at for at, found in enumerate(is_data) if found), 1)]
    name, questions = f"report-{number}.md", []
    for asked in report["questions"]:
        sentences, cells = [], []
        for kind, (first, second) in (
            p for each in asked.get("mappings", []) for p in each.items()
        ):
            if kind == "table":
                above = [row[second] for row in headers[:first]]
                cells += [table[first][0], table[first][second], *above]
            elif (at := int(kind.rpartition("_")[2]) - 1) < len(paragraphs):
                sentences += holding(paragraphs[at], [paragraphs[at][first:second]])[:1]
        questions.append(Question(asked["question"], sentences, all, name, cells))
    return Source(name, "\n\n".join(["\n".join(lines), *paragraphs]), None), questions


def _chats(folder: Path, text_key: str) -> list[Corpus]:
    """LoCoMo and REALTALK differ in the key of a turn's text."""
    loaded = [read_json(path) for path in sorted(folder.glob("*.json"))]
    items = [item for each in loaded for item in (each if isinstance(each, list) else [each])]
    return [_conversation(item.get("conversation", item), item["qa"], text_key) for item in items]


def _conversation(sittings: dict[str, Any], asked: list[dict[str, Any]], text_key: str) -> Corpus:
    sources = []
    turns: dict[str, str] = {}
    for key, sitting in sittings.items():
        if re.fullmatch(r"session_\d+", key):
            messages = [
                {"role": "user", "name": t["speaker"], "content": t[text_key]} for t in sitting
            ]
            date = parser.parse(sittings[f"{key}_date_time"], dayfirst=True).isoformat()
            sources.append(Source(key, messages, key.replace("_", " "), date))
            turns |= {turn["dia_id"]: turn[text_key] for turn in sitting}
    questions = [
        Question(
            item["question"],
            [turns[id_] for id_ in re.findall(r"D\d+:\d+", str(item["evidence"])) if id_ in turns],
            share,
        )
        for item in asked
        if item["category"] != 5
    ]
    return Corpus(sources, questions)


def squad_file(data: Path) -> Path:
    return _only(data / "squad")


def _only(folder: Path) -> Path:
    found = sorted(folder.glob("*.json"))
    if not found:
        raise SystemExit(f"{folder} holds no JSON file; docs/benchmarks.md says what goes there.")
    return found[0]


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


SUITES: dict[str, Callable[[Path], list[Corpus]]] = {
    "hotpotqa": lambda data: hotpotqa(_only(data / "hotpotqa"), 200),
    "musique": lambda data: musique(data / "musique" / "measure.json"),
    "2wiki": lambda data: hotpotqa(data / "2wiki" / "measure.json"),
    "qasper": lambda data: qasper(data / "qasper" / "measure.json"),
    "tatqa": lambda data: tatqa(data / "tatqa" / "measure.json"),
    "code": lambda _: code(MEASURED_MODULES, 200),
    "squad": lambda data: _squad(squad_file(data)),
    "excerpts": _excerpts,
    "locomo": lambda data: _chats(data / "locomo", "text"),
    "realtalk": lambda data: _chats(data / "realtalk", "clean_text"),
    "xquad-de": lambda data: _squad(data / "xquad" / "xquad.de.json"),
    "xquad-zh": lambda data: _squad(data / "xquad" / "xquad.zh.json"),
    "across-de": lambda data: _across(data, "de"),
    "across-zh": lambda data: _across(data, "zh"),
    # A check on small memories, which is run only if it is named.
    "twenty": _twenty_facts,
}
