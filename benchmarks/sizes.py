"""The disk that a store takes: for build logs, for JSON records, and for a log that grows."""

import json
import tempfile
from collections.abc import Iterable
from pathlib import Path

from benchmarks import disk, reporting
from benchmarks.builds import builds
from benchmarks.reading import SHAPES
from semmem import AgentMemory

_log_line = SHAPES["a log"]


def size_at_rest(memory: AgentMemory, store: Path) -> int:
    """The store's folder once all is embedded and indexed, and the store is closed."""
    memory.flush()
    memory.recall("What failed?")
    memory.close()
    return disk.size(store)


def offloaded(texts: Iterable[str]) -> tuple[int, int]:
    """The bytes of these results, and of a store that holds them."""
    with tempfile.TemporaryDirectory() as folder:
        memory, total = AgentMemory(folder, embedder="fast"), 0
        for number, text in enumerate(texts):
            memory.offload(text, source=f"call {number}")
            total += len(text.encode())
        return total, size_at_rest(memory, Path(folder))


def appended(lines: int, more: int) -> tuple[int, int]:
    """The bytes of `more` lines, and what a store gains when each is synced after the last."""
    with tempfile.TemporaryDirectory() as scratch:
        store, log = Path(scratch, "store"), Path(scratch, "logs", "app.log")
        log.parent.mkdir()

        def synced(counts: range) -> tuple[int, int]:
            memory = AgentMemory(store, embedder="fast")
            for count in counts:
                log.write_text("".join(map(_log_line, range(count))))
                memory.sync(log.parent)
                memory.flush()
            return log.stat().st_size, size_at_rest(memory, store)

        before = synced(range(lines, lines + 1))
        after = synced(range(lines + 1, lines + more + 1))
    return after[0] - before[0], after[1] - before[1]


def _records(first: int) -> str:
    orders = (
        {"id": n, "customer": f"c{n * 7919 % 1000}", "total": n * 37 % 900, "paid": n % 9 > 0}
        for n in range(first, first + 500)
    )
    return json.dumps([*orders], indent=2)


def main() -> None:
    options = reporting.arguments(__doc__).parse_args()
    logs = [build["log"] for build in builds(options.data, "measure")]
    logs, pages, lines = (logs[:3], 1, 400) if options.quick else (logs, 20, 4_000)
    sizes = {
        f"{len(logs)} build logs": offloaded(logs),
        f"{500 * pages:,} short JSON records": offloaded(_records(500 * n) for n in range(pages)),
        f"Ten lines appended, one by one, to a synced log of {lines:,}": appended(lines, 10),
    }
    rows = [
        [name, f"{text / 1000:,.1f}", f"{stored / 1000:,.0f}", f"{stored / text:.1f}"]
        for name, (text, stored) in sizes.items()
    ]
    reporting.print_table("Disk", ["", "Text, kB", "Store, kB", "Ratio"], rows)
    reporting.write_json(options.out, "sizes", sizes)


if __name__ == "__main__":
    main()
