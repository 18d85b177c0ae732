"""How long `query` takes on a large JSON result, beside parsing it and filling SQLite by hand."""

import json
import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from statistics import median
from typing import Any

from benchmarks import reporting
from semmem import AgentMemory
from semmem.memory import scope_of

FIRST = "SELECT status, count(*), sum(total) FROM R1 GROUP BY 1"
SECOND = "SELECT address_city, avg(total) FROM R1 WHERE status = 'held' GROUP BY 1"
_ROUNDS = 5


def orders(size: int) -> str:
    """About `size` characters of orders, each with an address and some items."""
    rng = random.Random(0)

    def order(number: int) -> dict[str, Any]:
        items = range(rng.randint(1, 3))
        return {
            "id": f"A{number:07}",
            "status": rng.choice(["sent", "sent", "held", "lost"]),
            "total": rng.randint(100, 99_999) / 100,
            "day": f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
            "address": {"city": f"Town {rng.randint(1, 40)}", "street": f"Quay {number % 997}"},
            "items": [
                {"sku": f"K{rng.randint(1, 500)}", "count": rng.randint(1, 9)} for _ in items
            ],
        }

    return json.dumps([order(number) for number in range(size // 200)])


def by_hand(text: str) -> None:
    parsed = json.loads(text)
    rows = ((o["id"], o["status"], o["total"], o["day"], *o["address"].values()) for o in parsed)
    items = ((n, *item.values()) for n, order in enumerate(parsed) for item in order["items"])
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE orders (id, status, total, day, city, street)")
        connection.execute("CREATE TABLE items (parent, sku, count)")
        connection.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?)", rows)
        connection.executemany("INSERT INTO items VALUES (?, ?, ?)", items)


def seconds(size: int) -> list[float]:
    """The medians of the plain way, the first query and the second, taken in turns."""
    text = orders(size)
    with AgentMemory(":memory:", embedder=reporting.NoEmbedder(), background=False) as memory:
        memory.offload(text)
        rounds = []
        for _ in range(_ROUNDS):
            scope_of(memory).queried.clear()
            steps = (
                lambda: by_hand(text),
                lambda: memory.query(FIRST),
                lambda: memory.query(SECOND),
            )
            rounds.append([*map(_timed, steps)])
    return [median(column) for column in zip(*rounds, strict=True)]


def _timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main() -> None:
    options = reporting.arguments(__doc__, data=False).parse_args()
    rows = []
    for size in (20_000, 200_000) if options.quick else (1_000_000, 10_000_000):
        plain, first, second = seconds(size)
        times = (f"{1000 * each:.0f}" for each in (plain, first, second))
        rows.append([f"{size:,}", *times, f"{first / plain:.1f}", f"{second / first:.2f}"])
    header = ["Characters", "By hand", "First", "Second", "First / by hand", "Second / first"]
    reporting.print_table("Milliseconds", header, rows)
    reporting.write_json(options.out, "queries", {"rows": rows})


if __name__ == "__main__":
    main()
