"""The training sets, as memories with questions. None of them is a file that is measured."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import suites
from benchmarks.code_suite import code
from benchmarks.corpus import SENTENCE_BREAK, Corpus, Question, Source, letters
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
_SMALL_MEMORIES = 60
_QUESTION_WORDS = ("What is", "What did", "Which", "Who", "When did", "How many", "Where was")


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


def _cloze(data: Path) -> list[Corpus]:
    """Simple questions about long texts, made by a program from some words of one sentence."""
    rng, corpora = random.Random(0), list[Corpus]()
    (wiki,) = suites.musique(data / "musique/train.json")
    by_title: dict[str | None, list[str]] = {}
    for source in wiki.sources:
        by_title.setdefault(source.title, []).append(source.content)
    articles = [Source(str(t), "\n\n".join(each), t) for t, each in by_title.items() if each[1:]]
    for corpus in (Corpus(articles), *_covidqa(data)):
        sentences = [
            (source, sentence)
            for source in corpus.sources
            for sentence in SENTENCE_BREAK.split(source.content)
            if 14 < len(sentence.split()) < 50 and "\n" not in sentence
        ]
        vocabulary = [
            word for _, sentence in sentences for word in sentence.split() if word.islower()
        ]
        questions = []
        for source, sentence in rng.sample(sentences, min(60 if corpora else 500, len(sentences))):
            words, length = sentence.rstrip(".").split(), rng.randint(7, 14)
            start = rng.randint(0, len(words) - length)
            kept = [word for word in words[start : start + length] if rng.random() < 0.75]
            kept += rng.sample(vocabulary, rng.randint(0, 3))
            cut = rng.randint(0, len(kept))
            text = " ".join([rng.choice(_QUESTION_WORDS), *kept[cut:], *kept[:cut]])
            questions.append(Question(f"{text}?", [sentence], any, source.name))
        corpora.append(Corpus(corpus.sources, questions))
    return corpora


def _code(_: Path) -> list[Corpus]:
    return [corpus for part in range(5) for corpus in code(_MODULES.split()[part::5], 1_000)]


SETS: dict[str, Callable[[Path], list[Corpus]]] = {
    "hotpotqa": lambda data: _encyclopedia(suites.hotpotqa(data / "hotpotqa_train/train.json")),
    "2wiki": lambda data: _encyclopedia(suites.hotpotqa(data / "2wiki/train.json")),
    "musique": _musique,
    "qasper": lambda data: suites.qasper(data / "qasper/train.json", annotators=6),
    "covidqa": _covidqa,
    "cloze": _cloze,
    "tatqa": lambda data: suites.tatqa(data / "tatqa/train.json"),
    "code": _code,
}


def strangers(
    name: str, corpus: Corpus, every: dict[str, list[Corpus]]
) -> Iterator[tuple[str, Question]]:
    """Questions from other sets that this memory has no evidence for, each with its set."""
    rng = random.Random(f"{name} {corpus.sources[0].name} {len(corpus.sources)}")
    # A question about "the paper" or "the company" would fit any other too.
    others = [each for each in ("hotpotqa", "2wiki", "musique") for _ in range(2)]
    others += [each for each in ("covidqa", "tatqa", "code") if each != name]
    others = [each for each in others if name != "cloze" or each not in ("covidqa", "musique")]
    text = letters(" ".join(str(source.content) for source in corpus.sources))
    for _ in range(
        max(len(corpus.questions) // 2, 1) * (2 if name in ("hotpotqa", "2wiki", "musique") else 1)
    ):
        question = rng.choice(every[other := rng.choice(others)][0].questions)
        if not any(part in text for item in question.items for way in item for part in way):
            yield other, question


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
