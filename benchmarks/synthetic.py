"""Text for the benchmarks of speed: real sources, small files, and stores of any size."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from benchmarks import suites
from benchmarks.corpus import SENTENCE_BREAK, Question, Source
from semmem import AgentMemory

_SOURCES_PER_CALL = 200
_SENTENCES_A_SOURCE = 5


def real_sources(data: Path) -> list[Source]:
    """About 10,000 sentences: HotpotQA's pages, then SQuAD's first articles."""
    return [*suites.load(data, "hotpotqa")[0].sources, *suites.load(data, "squad")[0].sources[:10]]


def write_files(folder: Path, data: Path, count: int) -> None:
    """Small Markdown files, each a different paragraph from Wikipedia, a hundred to a folder."""
    paragraphs = {
        paragraph: source.title
        for name in ("hotpotqa", "2wiki", "musique", "squad")
        for source in suites.load(data, name)[0].sources
        for paragraph in source.content.split("\n\n")
    }
    for number, paragraph in zip(range(count), list(paragraphs)[:count], strict=True):
        (place := folder / f"{number // 100}").mkdir(parents=True, exist_ok=True)
        text = f"# {paragraphs[paragraph]}\n\n{paragraph}"
        (place / f"{number}.md").write_text(text, encoding="utf-8")


def real_questions(data: Path) -> list[Question]:
    return suites.load(data, "hotpotqa")[0].questions


def as_results(sources: Sequence[Source]) -> list[dict[str, str | None]]:
    return [{"url": s.name, "title": s.title, "content": s.content} for s in sources]


def build(folder: Path, data: Path, sources: Sequence[Source], facts: int) -> None:
    """A store of the real `sources` and spliced ones, all really embedded by the fast embedder."""
    with AgentMemory(folder, embedder="fast", background=False) as memory:
        stored, spliced = memory.ingest(as_results(sources)).stored, _spliced(data, sources)
        while stored < facts:
            wanted = min(_SOURCES_PER_CALL, (facts - stored) // _SENTENCES_A_SOURCE + 1)
            stored += memory.ingest(as_results([next(spliced) for _ in range(wanted)])).stored
        memory.flush()


def _spliced(data: Path, stored: Sequence[Source]) -> Iterator[Source]:
    """Each sentence and title is the first half of one real one, and the second half of another.

    None comes from a page that is `stored`: a question's evidence would get dozens of half copies.
    """
    corpora = [
        *chain(*(suites.load(data, name) for name in ("2wiki", "musique", "squad", "qasper"))),
        *suites.hotpotqa(data / "hotpotqa_train" / "train.json"),
        *suites.hotpotqa(data / "2wiki" / "train.json"),
        *suites.musique(data / "musique" / "train.json"),
    ]
    taken = {source.title for source in stored}
    real = [each for corpus in corpora for each in corpus.sources if each.title not in taken]
    titles = [source.title.split() for source in real if source.title]
    every = (each.split() for source in real for each in SENTENCE_BREAK.split(source.content))
    sentences, rng = [words for words in every if 8 <= len(words) <= 50], random.Random(0)

    def splice(among: list[list[str]]) -> str:
        first, second = rng.choice(among), rng.choice(among)
        return " ".join((*first[: (len(first) + 1) // 2], *second[len(second) // 2 :]))

    for number in range(10**9):
        text = " ".join(splice(sentences) for _ in range(_SENTENCES_A_SOURCE))
        yield Source(f"https://example.org/{number}", text, splice(titles))
