"""Ingest, query, start-up, memory and disk, as ratios to yardsticks measured in the same run."""

from __future__ import annotations

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks import peers, reporting, suites, synthetic
from semmem import AgentMemory
from semmem.models.minilm import MiniLM
from semmem.planning.quantization import disk_bytes

_QUERY_PROCESS = "import sys; from benchmarks.speed import time_queries; time_queries(sys.argv[1])"


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_ms(ask: Callable[[str], object], questions: Sequence[str]) -> float:
    return 1000 * statistics.median(seconds(lambda: ask(each)) for each in questions)  # noqa: B023


def time_queries(folder: str) -> None:
    """In a process of its own, so that its peak memory is that of searching alone."""
    questions = json.load(sys.stdin)
    with AgentMemory(folder) as memory:
        memory.recall("A first question loads the model.")
        # Taking turns gives both the same share of whatever else the machine is doing.
        times = [
            (median_ms(MiniLM().embed_query, [q]), median_ms(memory.recall, [q])) for q in questions
        ]
    embed, recall = zip(*times, strict=True)
    result = {"embed_ms": statistics.median(embed), "recall_ms": statistics.median(recall)}
    result["recall_p95_ms"] = statistics.quantiles(recall, n=20)[-1]
    print(json.dumps(result | {"resident_mb": peak_resident_mb()}))


def peak_resident_mb() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage reports the parent's peak if that was higher
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1000
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def cold_seconds(arguments: Sequence[str], runs: int) -> float:
    command = [sys.executable, *arguments]
    run = [lambda: subprocess.run(command, check=True, capture_output=True)] * (runs + 1)
    return statistics.median([*map(seconds, run)][1:])


def measure_store(folder: Path, questions: list[str], runs: int) -> dict[str, Any]:
    with AgentMemory(folder) as memory:
        facts = memory.stats().facts
    command = [sys.executable, "-c", _QUERY_PROCESS, str(folder)]
    queries = subprocess.run(
        command, input=json.dumps(questions), stdout=subprocess.PIPE, text=True, check=True
    )
    return {
        "facts": facts,
        **json.loads(queries.stdout),
        "cold_s": cold_seconds(
            ["-m", "semmem", "search", questions[0], "--store", str(folder)], runs
        ),
        "import_chromadb_s": cold_seconds(["-c", "import chromadb"], runs),
        "disk_mb": disk_bytes(folder) / 1e6,
    }


def measure_ingest(
    folder: Path, sources: list[suites.Source]
) -> tuple[dict[str, float], list[str]]:
    """Real embedding, one call to `ingest` for each source, through `flush`."""
    MiniLM().embed(["The model loads before the clock starts."])
    with AgentMemory(folder) as memory:
        ours = seconds(lambda: suites.Corpus(sources).fill(memory))
        texts = peers.Sentences(memory).texts
    bare = seconds(lambda: MiniLM().embed(texts))
    return {"per_second": len(texts) / ours, "bare_per_second": len(texts) / bare}, texts


def measure_peer(peer: peers.Peer, texts: list[str], questions: list[str]) -> dict[str, float]:
    start = time.perf_counter()
    with peer(texts, MiniLM()) as rank:
        rate = len(texts) / (time.perf_counter() - start)
        return {"per_second": rate, "query_ms": median_ms(rank, questions[:60])}


def report(ingest: dict[str, float], stores: list[dict[str, Any]], others: dict[str, Any]) -> None:
    first = stores[0]
    ours = {"semmem": {"per_second": ingest["per_second"], "query_ms": first["recall_ms"]}}
    bare = {
        "Bare embedder": {"per_second": ingest["bare_per_second"], "query_ms": first["embed_ms"]}
    }
    reporting.print_table(
        f"At {first['facts']:,} facts",
        ["", "Ingest, facts a second", "× bare", "Query, median ms", "× semmem"],
        [
            [
                name,
                f"{each['per_second']:,.0f}",
                f"{each['per_second'] / ingest['bare_per_second']:.2f}",
                f"{each['query_ms']:.1f}",
                f"{each['query_ms'] / first['recall_ms']:.2f}",
            ]
            for name, each in (bare | ours | others).items()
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
            ]
            for s in stores
        ],
    )


def main() -> None:
    parser = reporting.arguments(__doc__)
    parser.add_argument("--copies", default="10,100", help="sizes of the large stores, in 10,000s")
    parser.add_argument("--peers", help="any of chroma,bm25,mem0; empty for none")
    parser.add_argument(
        "--keep", type=Path, help="a folder where large stores are kept for next time"
    )
    options = parser.parse_args()
    reporting.require_exact_tokens()
    sources, questions = (
        synthetic.real_sources(options.data),
        synthetic.real_questions(options.data),
    )
    copies, runs = [int(each) for each in options.copies.split(",") if each], 7
    if options.quick:
        sources, questions, copies, runs = sources[:40], questions[:10], [2], 1
    with tempfile.TemporaryDirectory() as scratch:
        ingest, texts = measure_ingest(Path(scratch, "real"), sources)
        stores = [measure_store(Path(scratch, "real"), questions, runs)]
        for count in copies:
            folder = Path(options.keep or scratch, f"{len(sources)}x{count}")
            if not folder.exists():
                synthetic.build(folder.with_suffix(".partial"), sources, count)
                folder.with_suffix(".partial").rename(folder)
            stores.append(measure_store(folder, questions, runs))
    chosen = peers.chosen(options.peers, options.quick)
    others = {name: measure_peer(peer, texts, questions) for name, peer in chosen.items()}
    report(ingest, stores, others)
    reporting.write_json(
        options.out, "speed", {"ingest": ingest, "stores": stores, "peers": others}
    )


if __name__ == "__main__":
    main()
