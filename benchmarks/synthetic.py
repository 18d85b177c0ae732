"""Large stores, made of the real sentences of a small one and altered copies of them.

A copy keeps its documents' shape and common words, so that those words grow as common as in a
real store. Its names and numbers are its own. Its vectors are the originals turned by a rotation
that grows with the copy's number, so the first copies are near rivals and later ones are not.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import suites
from benchmarks.cached import CachedEmbedder
from benchmarks.corpus import Source
from semmem import AgentMemory
from semmem.models.embedders.protocol import Vectors

_NAME_OR_NUMBER = re.compile(r"(?<![.!?] )(?<!^)\b(?:[A-Z][a-z]{2,}|\d{3,})\b")
_SOURCES_PER_CALL = 200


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


def real_questions(data: Path) -> list[str]:
    return [question.text for question in suites.load(data, "hotpotqa")[0].questions]


def rotated(vectors: Vectors, copy: int) -> Vectors:
    """Turn random pairs of dimensions through one angle: 35 degrees at first, 90 from copy 12."""
    if copy == 0:
        return vectors
    angle = np.radians(min(30 + 5 * copy, 90))
    first, second = np.random.default_rng(copy).permutation(vectors.shape[1]).reshape(2, -1)
    turned = np.empty_like(vectors)
    turned[:, first] = np.cos(angle) * vectors[:, first] - np.sin(angle) * vectors[:, second]
    turned[:, second] = np.sin(angle) * vectors[:, first] + np.cos(angle) * vectors[:, second]
    return turned


class _CopyEmbedder(CachedEmbedder):
    copy = 0

    def embed(self, texts: Sequence[str]) -> Vectors:
        mark = _mark(self.copy)
        originals = [text.replace(mark, "") for text in texts] if self.copy else texts
        return rotated(super().embed(originals), self.copy)


def build(folder: Path, sources: Sequence[Source], copies: int) -> None:
    embedder = _CopyEmbedder()
    with AgentMemory(folder, embedder=embedder) as memory:
        for embedder.copy in range(copies):
            for batch in _batches(sources, embedder.copy):
                memory.ingest(batch, whole=True)
        memory.flush()


def _batches(sources: Sequence[Source], copy: int) -> Iterator[list[dict[str, str]]]:
    mark = _mark(copy) if copy else ""
    for start in range(0, len(sources), _SOURCES_PER_CALL):
        yield [
            {
                "url": source.name + mark,
                "title": (source.title or "") + mark,
                "content": _NAME_OR_NUMBER.sub(
                    lambda match: match[0][0] + mark + match[0][1:], source.content
                ),
            }
            for source in sources[start : start + _SOURCES_PER_CALL]
        ]


def _mark(copy: int) -> str:
    return "zq" + "".join(chr(ord("a") + int(digit)) for digit in f"{copy:02}")
