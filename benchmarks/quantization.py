"""Recall against quantization, on real sentences and real questions."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from benchmarks import peers, reporting, suites
from benchmarks.cached import CachedEmbedder
from benchmarks.corpus import Corpus
from semmem import AgentMemory
from semmem.admin import quantization
from semmem.admin.quantization_engines import Setting, installed_settings

SUITES = ("hotpotqa", "squad", "locomo")
SCANNED = 19_000


def evidence(
    corpora: Sequence[Corpus], settings: Sequence[Setting], embedder: CachedEmbedder
) -> tuple[dict[Setting, float], list[str]]:
    """The evidence found at 500 tokens under each setting, and the sentences of all corpora."""
    scores: dict[Setting, list[float]] = {setting: [] for setting in settings if setting.backend()}
    texts = []
    for corpus in corpora:
        with (
            tempfile.TemporaryDirectory() as folder,
            AgentMemory(folder, embedder=embedder) as memory,
        ):
            corpus.fill(memory)
            texts += peers.Sentences(memory).texts
            for setting, found in scores.items():
                memory.reindex(backend=setting.backend(), quantization=setting.codes)
                found += (q.score(memory.recall(q.text).text) for q in corpus.questions)
    return {setting: float(np.mean(found)) for setting, found in scores.items()}, texts


def main() -> None:
    options = reporting.arguments(__doc__).parse_args()
    corpora = [corpus for name in SUITES for corpus in suites.load(options.data, name)]
    settings, embedder = installed_settings(), CachedEmbedder()
    if options.quick:
        corpora, settings = [corpora[0].shrunk(15_000, 2)], settings[3:5] + settings[-3:]
    found, texts = evidence(corpora, settings, embedder)
    asked = [question.text for corpus in corpora for question in corpus.questions]
    queries = embedder.embed(asked[:: max(len(asked) // 450, 1)])
    vectors = embedder.embed([*dict.fromkeys(texts)][:SCANNED])

    scanned = [
        replace(m, evidence=found.get(m.setting))
        for m in quantization.compare(vectors, queries, settings)
    ]
    reporting.print_table(
        f"{len(vectors):,} vectors, {len(queries)} questions", *quantization.table(scanned)
    )
    print(f"\n{quantization.recommend(scanned)}")
    results = {"scan": [*map(asdict, scanned)]}
    reporting.write_json(options.out, "quantization", results)
    quantization.plot(scanned, Path(options.out, "quantization.png"))


if __name__ == "__main__":
    main()
