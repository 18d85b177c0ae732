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
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import psutil

import semmem
from benchmarks import exact, peers, reporting, synthetic
from benchmarks.corpus import Question, Source
from benchmarks.float_minilm import FloatMiniLM
from semmem import AgentMemory
from semmem.admin.quantization import Measurement, compare, disk_bytes, table
from semmem.admin.quantization_engines import Setting
from semmem.models.embedders.fast import Fast
from semmem.models.embedders.minilm import MiniLM
from semmem.models.embedders.protocol import Vectors
from semmem.store.tables import vectors
from semmem_backends.qdrant_codes import DATATYPES

# A shared machine's speed drifts, so whatever is compared takes turns, this many items at a time.
_QUESTIONS_PER_TURN = 20
_SOURCES_PER_TURN = 100
BARE = f"Bare embedder, {_SOURCES_PER_TURN} sources a call"
IN_LISTS = f"semmem, {_SOURCES_PER_TURN} sources a call"
BARE_ONE_BY_ONE = "Bare embedder, one source a call"
ONE_BY_ONE = "semmem, one source a call"
FAST = f'semmem with `embedder="fast"`, {_SOURCES_PER_TURN} sources a call'
FAST_ONE_BY_ONE = 'semmem with `embedder="fast"`, one source a call'
_BUILD_PROCESS = "import sys; from benchmarks.speed import build; build(*sys.argv[1:])"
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
        each_ms(memory.recall, questions)
        resident = peak_resident_mb()  # before the yardstick is loaded
        embed, recall = in_turns(questions, FloatMiniLM().embed_query, memory.recall)
    result = {"embed_ms": statistics.median(embed), "recall_ms": statistics.median(recall)}
    result["recall_p95_ms"] = statistics.quantiles(recall, n=20)[-1]
    print(json.dumps(result | {"resident_mb": resident}))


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


def measure_store(folder: Path, asked: list[Question], runs: int) -> dict[str, Any]:
    questions = [each.text for each in asked]
    with AgentMemory(folder) as memory:
        facts, index_recall = memory.stats().facts, exact.index_recall(memory, questions)
        evidence = statistics.mean(each.score(memory.recall(each.text).text) for each in asked)
    command = [sys.executable, "-c", _QUERY_PROCESS, str(folder)]
    queries = subprocess.run(
        command, input=json.dumps(questions), stdout=subprocess.PIPE, text=True, check=True
    )
    return {
        "facts": facts,
        "evidence": evidence,
        "index_recall": index_recall,
        **json.loads(queries.stdout),
        **cold_seconds(folder, questions[0], runs),
        "disk_mb": disk_bytes(folder) / 1e6,
    }


def times_as_long(large: Path, small: Path, questions: list[str]) -> float:
    """The median `recall` in one store over that in another."""
    with AgentMemory(large) as first, AgentMemory(small) as second:
        warm_up(first)
        warm_up(second)
        slow, quick = map(statistics.median, in_turns(questions, first.recall, second.recall))
    return slow / quick


class _RecordingEmbedder(MiniLM):
    def __init__(self) -> None:
        self.calls: list[Sequence[str]] = []

    def embed(self, texts: Sequence[str]) -> Vectors:
        self.calls.append(texts)
        return super().embed(texts)


def _one_by_one(memory: AgentMemory, sources: list[Source]) -> None:
    for source in sources:
        memory.ingest(source.content, source=source.name, title=source.title)


def measure_ingest(folder: Path, sources: list[Source]) -> tuple[dict[str, float], list[str]]:
    """Sentences a second, really embedded, through `flush`. Also returns the sentences."""
    embedder, bare = _RecordingEmbedder(), FloatMiniLM()
    bare.embed(["The model loads", "before the clock starts."])
    spent: dict[str, float] = defaultdict(float)
    with (
        AgentMemory(folder, embedder=embedder) as memory,
        AgentMemory(folder.with_suffix(".lists")) as other,
        AgentMemory(folder.with_suffix(".fast"), embedder="fast") as fast,
        AgentMemory(folder.with_suffix(".fast-single"), embedder="fast") as fast_single,
    ):
        fast.remember("Its table loads before the clock starts.")
        for start in range(0, len(sources), _SOURCES_PER_TURN):
            batch, embedder.calls = sources[start : start + _SOURCES_PER_TURN], []
            results = synthetic.as_results(batch)
            # It goes first, since it would gain most from the words that another has cached.
            spent[FAST_ONE_BY_ONE] += seconds(partial(_one_by_one, fast_single, batch))
            spent[ONE_BY_ONE] += seconds(partial(_one_by_one, memory, batch))
            spent[BARE_ONE_BY_ONE] += sum(seconds(partial(bare.embed, c)) for c in embedder.calls)
            spent[IN_LISTS] += seconds(partial(other.ingest, results))
            spent[BARE] += seconds(partial(bare.embed, [*chain(*embedder.calls)]))
            spent[FAST] += seconds(partial(fast.ingest, results))
        spent[ONE_BY_ONE] += seconds(memory.flush)
        spent[IN_LISTS] += seconds(other.flush)
        spent[FAST_ONE_BY_ONE] += seconds(fast_single.flush)
        spent[FAST] += seconds(fast.flush)
        texts = peers.Sentences(memory).texts
    return {way: len(texts) / total for way, total in spent.items()}, texts


def measure_folder(scratch: Path, data: Path, files: int) -> dict[str, float]:
    """The whole command, against the embedder on the same texts: half before, and half after."""
    synthetic.write_files(folder := scratch / "files", data, files)
    with AgentMemory(":memory:", embedder="fast") as memory:
        memory.sync(folder)
        texts = peers.Sentences(memory).texts
    command = [sys.executable, "-m", "semmem", "ingest", folder, "--store", scratch / "of files"]
    embed = FloatMiniLM().embed
    bare = seconds(partial(embed, texts[::2]))
    ours = seconds(partial(subprocess.run, command, check=True, capture_output=True))
    bare += seconds(partial(embed, texts[1::2]))
    return {"files": files, "seconds": ours, "bare_seconds": bare}


def build(folder: str, data: str, sources: str, facts: str) -> None:
    real = synthetic.real_sources(Path(data))[: int(sources)]
    synthetic.build(Path(folder), Path(data), real, int(facts))


def peak_mb_of(command: list[str]) -> float:
    """The most that a command and its children hold at one time, sampled ten times a second."""
    peak = 0
    with psutil.Popen(command) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):  # it ended during this sample
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1e6


def measure_index(folder: Path, questions: list[str], settings: list[Setting]) -> list[Measurement]:
    with AgentMemory(folder) as memory, memory._scope.read() as sql:
        stored = vectors.decode(vectors.distinct(sql, memory._scope.namespace.id, 2**62))
    return compare(stored, Fast().embed(questions), settings)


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
            "Embedder",
            "Facts",
            "Evidence found",
            "`recall` ms, median / p95",
            "× bare embedding",
            "× smallest store",
            "Cold search, s",
            "× `import chromadb`",
            "Resident MB",
            "MB to build",
            "Disk MB",
            "Index recall@10",
        ],
        [
            [
                "default" if s is first else "fast",
                f"{s['facts']:,}",
                f"{s['evidence']:.3f}",
                f"{s['recall_ms']:.1f} / {s['recall_p95_ms']:.1f}",
                f"{s['recall_ms'] / s['embed_ms']:.2f}",
                f"{s['times_smallest']:.2f}" if "times_smallest" in s else "",
                f"{s['cold_s']:.2f}",
                f"{s['cold_s'] / s['import_chromadb_s']:.2f}",
                f"{s['resident_mb']:,.0f}",
                f"{s['build_mb']:,.0f}" if "build_mb" in s else "",
                f"{s['disk_mb']:,.0f}",
                f"{s['index_recall']:.4f}",
            ]
            for s in stores
        ],
    )


def main() -> None:
    parser = reporting.arguments(__doc__)
    parser.add_argument("--sizes", default="100000,1000000", help="facts in each large store")
    parser.add_argument("--peers", help="any of chroma,bm25,mem0; empty for none")
    parser.add_argument(
        "--keep", type=Path, help="a folder where large stores are kept for next time"
    )
    options = parser.parse_args()
    sources, asked = synthetic.real_sources(options.data), synthetic.real_questions(options.data)
    sizes, runs, files = [int(each) for each in options.sizes.split(",") if each], 7, 2_000
    settings = [Setting("qdrant", codes, codes != "none") for codes in DATATYPES]
    if options.quick:
        sources, asked, sizes, runs, files = sources[:10], asked[:2], [150], 1, 3
        settings = settings[:1]
    questions = [each.text for each in asked]
    with tempfile.TemporaryDirectory() as scratch:
        small = Path(scratch, "real")
        ingest, texts = measure_ingest(small, sources)
        of_files = measure_folder(Path(scratch), options.data, files)
        fast = small.with_suffix(".fast")
        stores = [measure_store(each, asked, runs) for each in (small, fast)]
        large = [Path(options.keep or scratch, f"{size}") for size in sizes]
        for size, folder in zip(sizes, large, strict=True):
            if not (built := folder / "built.json").exists():
                given = map(str, (folder, options.data, len(sources), size))
                peak = peak_mb_of([sys.executable, "-c", _BUILD_PROCESS, *given])
                built.write_text(json.dumps({"build_mb": peak}))
            stores.append(measure_store(folder, asked, runs) | json.loads(built.read_text()))
            stores[-1]["times_smallest"] = times_as_long(folder, fast, questions)
        indexes = measure_index(large[0], questions, settings) if large else []
        others = {
            name: measure_peer(peer, texts, questions, small)
            for name, peer in peers.chosen(options.peers, options.quick).items()
        }
    report(ingest, stores, others)
    ours, bare = of_files["seconds"], of_files["bare_seconds"]
    row = [f"{files:,}", f"{ours:.1f}", f"{bare:.1f}", f"{bare / ours:.2f}"]
    header = ["Files", "Seconds", "Bare embedder's seconds", "× bare embedder"]
    reporting.print_table("`semmem ingest` of a folder", header, [row])
    reporting.print_table("The index alone, of the first large store", *table(indexes))
    found = {"ingest": ingest, "folder": of_files, "stores": stores, "peers": others}
    reporting.write_json(options.out, "speed", found | {"indexes": [*map(asdict, indexes)]})


if __name__ == "__main__":
    main()
