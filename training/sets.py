"""The training sets, as memories with questions. None of them is a file that is measured."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks import suites
from benchmarks.code_suite import code
from benchmarks.corpus import SENTENCE_BREAK, Corpus, Question, Source, letters, share
from semmem.store.tables.occurrences import Occurrence

_MODULES = (
    "argparse ast base64 bdb cmd codecs contextlib dataclasses difflib dis doctest enum filecmp "
    "fractions functools http/client http/cookiejar http/server inspect logging/__init__ "
    "logging/handlers optparse os pathlib pdb platform poplib posixpath queue random socket "
    "socketserver subprocess tempfile threading traceback uuid zipfile asyncio/base_events "
    "asyncio/locks asyncio/streams asyncio/tasks bz2 collections/__init__ compileall "
    "datetime email/header email/message email/utils fileinput importlib/abc lzma "
    "mimetypes pkgutil pydoc runpy selectors ssl sysconfig typing unittest/case unittest/loader "
    "unittest/mock urllib/parse urllib/request warnings weakref xmlrpc/server _pyio"
)
_ENCYCLOPEDIAS = ("hotpotqa", "2wiki", "musique")
_MADE_FROM = {"cloze": ("covidqa", "musique"), "definitions": ("code",)}
_SMALL_MEMORIES = 60
_QUESTION_WORDS = ("What is", "What did", "Which", "Who", "When did", "How many", "Where was")
_ABOUT_A_NAME = ("{}", "{}", "What does {} do?", "How does {} work?", "Where is {} defined?")


def _encyclopedia(large: list[Corpus]) -> list[Corpus]:
    """One large memory, and small ones that hold a question's sources and a few others."""
    (corpus,), rng = large, random.Random(0)
    texts = [(source, letters(source.content)) for source in corpus.sources]
    small = []
    for question in rng.sample(corpus.questions, _SMALL_MEMORIES):
        parts = [part for item in question.items for way in item for part in way]
        needed = [source for source, text in texts if any(part in text for part in parts)]
        others = rng.sample(corpus.sources, rng.choice([0, 2, 6, 30]))
        small.append(Corpus([*dict.fromkeys([*needed, *others])], [question]))
    return [corpus, *small]


def _musique(data: Path) -> list[Corpus]:
    """Each hop is a simple question too, once the earlier answers are filled in."""
    (corpus,) = suites.musique(path := data / "musique/train.json")
    hops = []
    for item, whole in zip(suites.read_json(path), corpus.questions, strict=True):
        steps = item["question_decomposition"]
        for step, evidence in zip(steps, whole.evidence, strict=True):
            text = step["question"].replace(" >>", "")
            for number, earlier in enumerate(steps, 1):
                text = text.replace(f"#{number}", earlier["answer"])
            hops.append(Question(text, [evidence], any))
    return _encyclopedia([replace(corpus, questions=corpus.questions + hops)])


def _covidqa(data: Path) -> list[Corpus]:
    """A short answer that stands in many sentences says nothing of which is meant."""
    papers = [*suites.squad_articles(data / "covidqa/train.json")]
    groups = (papers[start : start + 10] for start in range(0, len(papers), 10))
    return [
        Corpus([s for s, _ in each], [q for _, qs in each for q in qs if len(q.evidence) < 3])
        for each in groups
    ]


def _qasper(data: Path) -> list[Corpus]:
    files = (data / "qasper" / name for name in ("train.json", "train_more.json"))
    return [corpus for path in files for corpus in suites.qasper(path, annotators=6)]


def _cloze(data: Path) -> list[Corpus]:
    """Simple questions about long texts, made by a program from some words of a short passage."""
    rng, corpora = random.Random(0), list[Corpus]()
    (wiki,) = suites.musique(data / "musique/train.json")
    by_title: dict[str | None, list[str]] = {}
    for source in wiki.sources:
        by_title.setdefault(source.title, []).append(source.content)
    articles = [Source(str(t), "\n\n".join(each), t) for t, each in by_title.items() if each[1:]]
    for corpus in (Corpus(articles), *_covidqa(data)):
        passages = [(source, each) for source in corpus.sources for each in _passages(source, rng)]
        vocabulary = [word for _, each in passages for word in each[0].split() if word.islower()]
        questions = []
        for source, passage in rng.sample(passages, min(90 if corpora else 450, len(passages))):
            asked = [each for each in passage if rng.random() < 0.5] or passage[:1]
            kept = [word for each in asked for word in _some_words(each, rng, len(asked))]
            kept = kept or asked[0].split()
            kept += rng.sample(vocabulary, rng.randint(0, 3))
            cut = rng.randint(0, len(kept))
            text = " ".join([rng.choice(_QUESTION_WORDS), *kept[cut:], *kept[:cut]])
            questions.append(Question(f"{text}?", passage, share, source.name))
        corpora.append(Corpus(corpus.sources, questions))
    return corpora


def _passages(source: Source, rng: random.Random) -> Iterator[list[str]]:
    """Runs of one to three sentences of a paragraph."""
    for paragraph in source.content.split("\n"):
        sentences = SENTENCE_BREAK.split(paragraph)
        for start in range(len(sentences)):
            run = sentences[start : start + rng.choice((1, 1, 2, 3))]
            if all(4 < len(each.split()) < 50 and len(letters(each)) > 20 for each in run):
                yield run


def _some_words(sentence: str, rng: random.Random, sentences: int) -> list[str]:
    words, length = sentence.rstrip(".").split(), rng.randint(7, 14) // sentences + sentences - 1
    start = rng.randint(0, max(len(words) - length, 0))
    return [word for word in words[start : start + length] if rng.random() < 0.75]


def _code(_: Path) -> list[Corpus]:
    return [corpus for part in range(5) for corpus in code(_MODULES.split()[part::5], 1_000)]


def _definitions(_: Path) -> list[Corpus]:
    """Questions that name a function. A docstring, which asks the others, seldom does."""
    rng, corpora = random.Random(0), []
    for part in range(2):
        (corpus,) = code(_MODULES.split()[part::5], 1_000)
        names = [re.findall(r"def (\w+)", str(each.evidence[0]))[0] for each in corpus.questions]
        questions = [
            replace(question, text=rng.choice(_ABOUT_A_NAME).format(name))
            for name, question in zip(names, corpus.questions, strict=True)
            if names.count(name) == 1 and "_" in name.strip("_")
        ]
        corpora.append(Corpus(corpus.sources, questions))
    return corpora


SETS: dict[str, Callable[[Path], list[Corpus]]] = {
    "hotpotqa": lambda data: _encyclopedia(suites.hotpotqa(data / "hotpotqa_train/train.json")),
    "2wiki": lambda data: _encyclopedia(suites.hotpotqa(data / "2wiki/train.json")),
    "musique": _musique,
    "qasper": _qasper,
    "covidqa": _covidqa,
    "cloze": _cloze,
    "tatqa": lambda data: suites.tatqa(data / "tatqa/train.json"),
    "code": _code,
    "definitions": _definitions,
}


@cache
def corpora_of(data: Path, name: str) -> list[Corpus]:
    return SETS[name](data)


def strangers(data: Path, name: str, corpus: Corpus) -> Iterator[Question]:
    """Questions from other sets that this memory has no evidence for."""
    rng = random.Random(f"{name} {corpus.sources[0].name} {len(corpus.sources)}")
    # A question about "the paper" or "the company" would fit any other too.
    others = [*_ENCYCLOPEDIAS, *_ENCYCLOPEDIAS]
    others += [each for each in ("covidqa", "tatqa", "code") if each != name]
    others = [each for each in others if each not in _MADE_FROM.get(name, ())]
    text = letters(" ".join(str(source.content) for source in corpus.sources))
    # A small memory has one question of its own, and few chance matches to learn from.
    least = 4 if name in _ENCYCLOPEDIAS else 1
    for _ in range(max(len(corpus.questions) * (2 if name in _ENCYCLOPEDIAS else 1) // 3, least)):
        question = rng.choice(corpora_of(data, rng.choice(others))[0].questions)
        if not any(part in text for item in question.items for way in item for part in way):
            yield question


def is_evidence(question: Question, row: Occurrence, source: str) -> bool:
    if question.source and question.source != source:
        return False
    if row.type == "code":
        return question.score(row.text) == 1
    if cells := row.cells():
        wanted = set(map(letters, question.cells)) - {""}
        return any(
            re.search(r"\d", c.value) and letters(c.value) in wanted for c in cells[1:]
        ) and (cells[0].column > 0 or letters(cells[0].value) in wanted)
    own = letters(row.text)
    parts = (
        part for item in question.items[: len(question.evidence)] for way in item for part in way
    )
    return any(
        len(part) > 14 and (part in own or (len(own) > 24 and own in part)) for part in parts
    )
