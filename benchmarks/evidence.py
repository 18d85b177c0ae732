"""How much of each question's evidence reaches the prompt within a token budget."""

from __future__ import annotations

import argparse
import os
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import peers, reporting, suites
from benchmarks.cached import CachedEmbedder, CachedReranker, OldStoreEmbedder
from benchmarks.corpus import Question
from semmem import AgentMemory
from semmem.retrieve import trees

BUDGETS = (250, 500, 1_000, 1_470, 2_000)
HEADLINE = (500, 1_470)
SIGNALS = ("meaning", "keywords", "neighbours", "source", "names")
# One for each way of reading a set, but for the excerpts, whose one long text takes a while.
QUICK_SUITES = ("hotpotqa", "musique", "qasper", "tatqa", "code", "squad", "locomo", "across-zh")
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# Questions that were written about other sources, and so have no evidence here.
STRANGERS = {
    "hotpotqa": "2wiki",
    "musique": "locomo",
    "2wiki": "locomo",
    "qasper": "hotpotqa",
    "tatqa": "hotpotqa",
    "code": "hotpotqa",
    "twenty": "2wiki",
    "squad": "locomo",
    "locomo": "hotpotqa",
    "xquad-de": "locomo",
    "xquad-zh": "hotpotqa",
    "excerpts": "hotpotqa",
    "realtalk": "hotpotqa",
    "across-de": "locomo",
    "across-zh": "locomo",
}


@dataclass
class Scores:
    """For each system and budget, the score of every question."""

    by_run: dict[tuple[str, int], list[float]] = field(default_factory=lambda: defaultdict(list))
    # The tokens of each context at the first headline budget, and whether it was marked weak.
    own: list[tuple[int, bool]] = field(default_factory=list)
    off_topic: list[tuple[int, bool]] = field(default_factory=list)

    def spending(self) -> dict[str, float]:
        tokens, weak = np.mean(self.own, axis=0)
        off_topic_tokens, off_topic_weak = np.mean(self.off_topic, axis=0)
        return {
            "Tokens spent": round(tokens),
            "Marked weak": round(weak, 2),
            "Off-topic questions: tokens spent": round(off_topic_tokens),
            "Off-topic questions: marked weak": round(off_topic_weak, 2),
        }

    def summary(self, system: str, budget: int) -> dict[str, Any]:
        scores = np.array(self.by_run[system, budget])
        resampled = np.random.default_rng(0).choice(scores, (2_000, len(scores))).mean(axis=1)
        return {"mean": scores.mean(), "interval": np.quantile(resampled, [0.025, 0.975]).tolist()}


class Variant(NamedTuple):
    system: str
    # Arguments for `AgentMemory`.
    settings: dict[str, Any]
    budgets: tuple[int, ...] = HEADLINE[:1]
    fill: bool = False


def variants(options: argparse.Namespace) -> Iterator[Variant]:
    yield Variant("semmem", {}, HEADLINE[:1] if options.brief else BUDGETS)
    yield Variant("filled", {}, fill=True)
    for name in () if options.brief else SIGNALS:
        yield Variant(f"without {name}", {"weights": {name: 0}})
    if options.reranker:
        yield Variant("reranked", {"reranker": CachedReranker(RERANKER)})


def peers_of(options: argparse.Namespace) -> dict[str, peers.Peer]:
    if options.brief and not options.peers:
        return {}
    return {peers.Chunks.name: peers.fused} | peers.chosen(options.peers, options.quick)


@contextmanager
def empty_store(postgres: str | None) -> Iterator[str]:
    if postgres is None:
        with tempfile.TemporaryDirectory() as folder:
            yield folder
        return
    import psycopg

    schema = f"benchmark_{os.urandom(6).hex()}"
    try:
        yield f"{postgres}{'&' if '?' in postgres else '?'}schema={schema}"
    finally:
        with psycopg.connect(postgres) as connection:
            connection.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")


def score_suite(name: str, options: argparse.Namespace, embedder: CachedEmbedder) -> Scores:
    scores = Scores()
    strangers = [
        q for corpus in suites.load(options.data, STRANGERS[name]) for q in corpus.questions
    ]
    corpora = suites.load(options.data, name)
    for corpus in [corpora[0].shrunk(10_000, 1)] if options.quick else corpora:
        questions = corpus.questions
        with (
            empty_store(options.postgres) as folder,
            AgentMemory(folder, embedder=embedder) as memory,
        ):
            corpus.fill(memory)
            for system, settings, budgets, fill in variants(options):
                with AgentMemory(folder, embedder=embedder, **settings) as variant:
                    for budget in budgets:
                        contexts = [
                            variant.recall(q.text, budget=budget, fill=fill) for q in questions
                        ]
                        texts = map(str, contexts)
                        scores.by_run[system, budget] += map(Question.score, questions, texts)
                        if (system, budget) == ("semmem", HEADLINE[0]):
                            scores.own += ((each.tokens, each.weak) for each in contexts)
            asked = random.Random(len(scores.own)).sample(strangers, min(len(questions), 100))
            contexts = [memory.recall(q.text, budget=HEADLINE[0]) for q in asked]
            scores.off_topic += ((each.tokens, each.weak) for each in contexts)
            if not (others := peers_of(options)):
                continue
            sentences = peers.Sentences(memory)
            chunks = peers.Chunks(corpus.sources, memory._scope.count)
        for system, peer in others.items():
            held = chunks if system == chunks.name else sentences
            with peer(held.texts, embedder) as rank:
                for question in questions:
                    ranking = rank(question.text)
                    for budget in HEADLINE[:1] if options.brief else BUDGETS:
                        score = question.score(held.packed(ranking, budget))
                        scores.by_run[system, budget].append(score)
    return scores


def report(results: dict[str, Scores], options: argparse.Namespace) -> None:
    systems = ["semmem", *peers_of(options)]

    def row(label: str, system: str, budgets: tuple[int, ...], part: str = "mean") -> list[str]:
        cells = ([each.summary(system, b)[part] for b in budgets] for each in results.values())
        if part == "interval":
            return [label, *(" / ".join(f"{low:.2f}–{high:.2f}" for low, high in c) for c in cells)]
        return [label, *(" / ".join(f"{value:.3f}" for value in cell) for cell in cells)]

    header = ["", *results]
    steps = [system for system, *_ in variants(options)]
    spending = {name: each.spending() for name, each in results.items()}
    columns = [*spending.values()]
    reporting.print_table(
        "semmem at 500 tokens",
        header,
        [
            *(row(step, step, HEADLINE[:1]) for step in steps),
            *([label, *(str(column[label]) for column in columns)] for label in columns[0]),
        ],
    )
    if options.brief:
        if systems[1:]:
            rows = [row(system, system, HEADLINE[:1]) for system in systems]
            reporting.print_table("Evidence found at 500 tokens", header, rows)
        return
    reporting.print_table(
        "Evidence found at 500 / 1,470 tokens",
        header,
        [row(system, system, HEADLINE) for system in systems]
        + [row("semmem, 95% interval", "semmem", HEADLINE, "interval")],
    )
    runs = [
        {"suite": name, "system": system, "budget": budget, **each.summary(system, budget)}
        for name, each in results.items()
        for system, budget in each.by_run
    ]
    reporting.write_json(options.out, "evidence", {"runs": runs, "spending": spending})
    with reporting.plot(
        options.out, "evidence", len(results), 2.6 * min(len(results), 5) + 1
    ) as panels:
        for axes, (name, each) in zip(panels, results.items(), strict=True):
            for system in systems:
                summaries = [each.summary(system, budget) for budget in BUDGETS]
                axes.plot(BUDGETS, [s["mean"] for s in summaries], ".-", label=system)
                axes.fill_between(
                    BUDGETS, *zip(*(s["interval"] for s in summaries), strict=True), alpha=0.12
                )
            axes.set(title=name, xlabel="Budget in tokens", ylim=(0.2, 1))
        panels[0].set_ylabel("Evidence found")
        panels[1 % len(panels)].legend(frameon=False, loc="lower right")


def main() -> None:
    parser = reporting.arguments(__doc__)
    parser.add_argument("--suites", help=f"any of {','.join(suites.SUITES)}")
    parser.add_argument("--peers", help="any of chroma,bm25,mem0; empty for none")
    parser.add_argument("--reranker", action="store_true", help=f"also with {RERANKER}; slow")
    parser.add_argument("--postgres", metavar="URL", help="keep the records there, not in SQLite")
    parser.add_argument("--brief", action="store_true", help="500 tokens; only the --peers named")
    vectors = parser.add_mutually_exclusive_group()
    vectors.add_argument("--embedder", help="another than the default")
    vectors.add_argument("--old-store", action="store_true", help="float vectors, int8 queries")
    parser.add_argument("--scorer", type=Path, help="a file written by python -m training")
    options = parser.parse_args()
    trees.SHIPPED = options.scorer or trees.SHIPPED
    embedder = OldStoreEmbedder() if options.old_store else CachedEmbedder(options.embedder)
    usual = QUICK_SUITES if options.quick else list(suites.SUITES)[:-1]
    names = options.suites.split(",") if options.suites else usual
    report({name: score_suite(name, options, embedder) for name in names}, options)


if __name__ == "__main__":
    main()
