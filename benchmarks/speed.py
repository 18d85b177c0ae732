"""Ingest, query, start-up, memory and disk, as ratios to yardsticks measured in the same run."""

from __future__ import annotations

import compileall
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import semmem
from benchmarks import exact, peers, reporting, synthetic
from benchmarks.corpus import Source
from semmem import AgentMemory
from semmem.admin.quantization import disk_bytes
from semmem.models.embedders.minilm import MiniLM
from semmem.models.embedders.protocol import Vectors

# A shared machine's speed drifts, so whatever is compared takes turns, this many items at a time.
_QUESTIONS_PER_TURN = 20
_SOURCES_PER_TURN = 100
BARE = f"Bare embedder, {_SOURCES_PER_TURN} sources a call"
IN_LISTS = f"semmem, {_SOURCES_PER_TURN} sources a call"
BARE_ONE_BY_ONE = "Bare embedder, one source a call"
ONE_BY_ONE = "semmem, one source a call"
_QUERY_PROCESS = "import sys; from benchmarks.speed import time_queries; time_queries(sys.argv[1])"


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def each_ms(ask: Callable[[str], object], questions: Sequence[str]) -> list[float]:
    return [1000 * seconds(partial(ask, question)) for question in questions]


def in_turns(questions: Sequence[str], *ways: Callable[[str], object]) -> list[list[float]]:
    """Not one question at a time: other work between its calls makes the embedder seem slow."""
    spent: list[list[float]] = [[] for _ in ways]
    for start in range(0, len(questions), _QUESTIONS_PER_TURN):
        for ask, times in zip(ways, spent, strict=True):
            times += each_ms(ask, questions[start : start + _QUESTIONS_PER_TURN])
    return spent


def warm_up(memory: AgentMemory) -> None:
    each_ms(memory.recall, ["A first question loads the index.", "A second loads the model."])


def time_queries(folder: str) -> None:
    """In a process of its own, so that its peak memory is that of searching alone."""
    questions = json.load(sys.stdin)
    with AgentMemory(folder) as memory:
        warm_up(memory)
        embed, recall = in_turns(questions, MiniLM().embed_query, memory.recall)
    result = {"embed_ms": statistics.median(embed), "recall_ms": statistics.median(recall)}
    result["recall_p95_ms"] = statistics.quantiles(recall, n=20)[-1]
    print(json.dumps(result | {"resident_mb": peak_resident_mb()}))


def peak_resident_mb() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage reports the parent's peak if that was higher
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1000
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def cold_seconds(folder: Path, question: str, runs: int) -> dict[str, float]:
    # As pip does for an installed package; a clone may have no bytecode.
    compileall.compile_dir(Path(semmem.__file__).parent, quiet=1)
    commands = {
        "cold_s": [sys.executable, "-m", "semmem", "search", question, "--store", str(folder)],
        "import_chromadb_s": [sys.executable, "-c", "import chromadb"],
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    turns = [{n: seconds(partial(run, c)) for n, c in commands.items()} for _ in range(runs + 1)]
    return {name: statistics.median(turn[name] for turn in turns[1:]) for name in commands}


def measure_store(folder: Path, questions: list[str], runs: int) -> dict[str, Any]:
    with AgentMemory(folder) as memory:
        facts, index_recall = memory.stats().facts, exact.index_recall(memory, questions)
    command = [sys.executable, "-c", _QUERY_PROCESS, str(folder)]
    queries = subprocess.run(
        command, input=json.dumps(questions), stdout=subprocess.PIPE, text=True, check=True
    )
    return {
        "facts": facts,
        "index_recall": index_recall,
        **json.loads(queries.stdout),
        **cold_seconds(folder, questions[0], runs),
        "disk_mb": disk_bytes(folder) / 1e6,
    }


class _RecordingEmbedder(MiniLM):
    def __init__(self) -> None:
        self.calls: list[Sequence[str]] = []

    def embed(self, texts: Sequence[str]) -> Vectors:
        self.calls.append(texts)
        return super().embed(texts)


def measure_ingest(folder: Path, sources: list[Source]) -> tuple[dict[str, float], list[str]]:
    """Sentences a second, really embedded, through `flush`. Also returns the sentences."""
    embedder, bare = _RecordingEmbedder(), MiniLM()
    bare.embed(["The model loads", "before the clock starts."])
    spent: dict[str, float] = defaultdict(float)
    with (
        AgentMemory(folder, embedder=embedder) as memory,
        AgentMemory(folder.with_suffix(".lists")) as other,
    ):

        def one_by_one(batch: list[Source]) -> None:
            for source in batch:
                memory.ingest(source.content, source=source.name, title=source.title)

        for start in range(0, len(sources), _SOURCES_PER_TURN):
            batch, embedder.calls = sources[start : start + _SOURCES_PER_TURN], []
            results = [{"url": s.name, "title": s.title, "content": s.content} for s in batch]
            spent[ONE_BY_ONE] += seconds(partial(one_by_one, batch))
            spent[BARE_ONE_BY_ONE] += sum(seconds(partial(bare.embed, c)) for c in embedder.calls)
            spent[IN_LISTS] += seconds(partial(other.ingest, results))
            spent[BARE] += seconds(partial(bare.embed, [*chain(*embedder.calls)]))
        spent[ONE_BY_ONE] += seconds(memory.flush)
        spent[IN_LISTS] += seconds(other.flush)
        texts = peers.Sentences(memory).texts
    return {way: len(texts) / total for way, total in spent.items()}, texts


def measure_peer(
    peer: peers.Peer, texts: list[str], questions: list[str], folder: Path
) -> dict[str, float]:
    start = time.perf_counter()
    with peer(texts, MiniLM()) as rank:
        rate = len(texts) / (time.perf_counter() - start)
        with AgentMemory(folder) as memory:
            warm_up(memory)
            theirs, ours = map(statistics.median, in_turns(questions, rank, memory.recall))
    return {"per_second": rate, "query_ms": theirs, "recall_ms": ours}


def report(ingest: dict[str, float], stores: list[dict[str, Any]], others: dict[str, Any]) -> None:
    first = stores[0]
    rates = ingest | {name: each["per_second"] for name, each in others.items()}
    reporting.print_table(
        "Ingest",
        ["", "Sentences a second", "× bare embedder"],
        [[name, f"{rate:,.0f}", f"{rate / ingest[BARE]:.2f}"] for name, rate in rates.items()],
    )
    queries = {"Bare embedder": (first["embed_ms"], first["recall_ms"])}
    queries |= {name: (each["query_ms"], each["recall_ms"]) for name, each in others.items()}
    reporting.print_table(
        f"A query at {first['facts']:,} facts",
        ["", "Median ms", "`recall` in turn with it", "× `recall`"],
        [
            [name, f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.2f}"]
            for name, (theirs, ours) in queries.items()
        ],
    )
    reporting.print_table(
        "As the store grows",
        [
            "Facts",
            "`recall` ms, median / p95",
            "× bare embedding",
            "× smallest store",
            "Cold search, s",
            "× `import chromadb`",
            "Resident MB",
            "Disk MB",
            "Index recall@10",
        ],
        [
            [
                f"{s['facts']:,}",
                f"{s['recall_ms']:.1f} / {s['recall_p95_ms']:.1f}",
                f"{s['recall_ms'] / s['embed_ms']:.2f}",
                f"{s['recall_ms'] / first['recall_ms']:.2f}",
                f"{s['cold_s']:.2f}",
                f"{s['cold_s'] / s['import_chromadb_s']:.2f}",
                f"{s['resident_mb']:,.0f}",
                f"{s['disk_mb']:,.0f}",
                f"{s['index_recall']:.4f}",
            ]
            for s in stores
        ],
    )


def main() -> None:
    parser = reporting.arguments(__doc__)
    parser.add_argument("--copies", default="11,106", help="of the small store, in each large one")
    parser.add_argument("--peers", help="any of chroma,bm25,mem0; empty for none")
    parser.add_argument(
        "--keep", type=Path, help="a folder where large stores are kept for next time"
    )
    options = parser.parse_args()
    sources, questions = (
        synthetic.real_sources(options.data),
        synthetic.real_questions(options.data),
    )
    copies, runs = [int(each) for each in options.copies.split(",") if each], 11
    if options.quick:
        sources, questions, copies, runs = sources[:40], questions[:10], [2], 1
    with tempfile.TemporaryDirectory() as scratch:
        small = Path(scratch, "real")
        ingest, texts = measure_ingest(small, sources)
        stores = [measure_store(small, questions, runs)]
        for count in copies:
            folder = Path(options.keep or scratch, f"{len(sources)}x{count}")
            if not folder.exists():
                synthetic.build(folder.with_suffix(".partial"), sources, count)
                folder.with_suffix(".partial").rename(folder)
            stores.append(measure_store(folder, questions, runs))
        others = {
            name: measure_peer(peer, texts, questions, small)
            for name, peer in peers.chosen(options.peers, options.quick).items()
        }
    report(ingest, stores, others)
    reporting.write_json(
        options.out, "speed", {"ingest": ingest, "stores": stores, "peers": others}
    )


if __name__ == "__main__":
    main()
