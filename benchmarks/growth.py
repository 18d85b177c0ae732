"""What ten times the input, or ten times the history, does to the time of one call."""

from __future__ import annotations

import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks import reporting
from benchmarks.histories import tool_round
from benchmarks.reading import SHAPES
from benchmarks.speed import seconds
from semmem import AgentMemory

_sentence, _log_line = SHAPES["prose"], SHAPES["a log"]


def median_of(call: Callable[[], object]) -> float:
    return statistics.median(seconds(call) for _ in range(9))


def a_where_list(memory: AgentMemory, size: int) -> float:
    for number in range(200):
        memory.remember(_sentence(number), metadata={"number": number})
    return median_of(partial(memory.search, "pairs", where={"number": [*range(size)]}))


def erasing_a_log_that_a_thread_resembles(memory: AgentMemory, size: int) -> float:
    memory.ingest("".join(map(_log_line, range(size))), source="app.log")
    memory.thread("chat").add("tool", "".join(map(_log_line, range(size // 2, size * 3 // 2))))
    return seconds(partial(memory.erase, source="app.log"))


def stats(memory: AgentMemory, size: int) -> float:
    memory.ingest("".join(map(_sentence, range(size))))
    memory.flush()
    return median_of(memory.stats)


def one_more_update_of_a_key(memory: AgentMemory, size: int) -> float:
    def update(number: int) -> float:
        return seconds(partial(memory.remember, f"The count is {number}.", key="count"))

    return statistics.median([*map(update, range(size))][-20:])


def purging_one_more_turn(memory: AgentMemory, size: int) -> float:
    history: list[Any] = [{"role": "user", "content": "Count the birds."}]
    times = []
    for turn in range(size // 2):
        result = "".join(map(_sentence, range(20 * turn, 20 * turn + 20)))
        history += tool_round("anthropic", turn, f"cliff {turn}", result)
        if size // 2 - turn <= 6:
            memory.flush()
            times.append(seconds(partial(memory.purge, history)))
    return statistics.median(times[1:])


CASES = {
    a_where_list: 1_000,
    erasing_a_log_that_a_thread_resembles: 200,
    stats: 5_000,
    one_more_update_of_a_key: 100,
    purging_one_more_turn: 50,
}


def measured(case: Callable[[AgentMemory, int], float], size: int) -> float:
    with (
        tempfile.TemporaryDirectory() as folder,
        AgentMemory(folder, embedder="fast") as memory,
    ):
        return case(memory, size)


def main() -> None:
    options = reporting.arguments(__doc__, data=False).parse_args()
    rows = []
    for case, usual in CASES.items():
        size = usual // 10 if options.quick else usual
        small, large = measured(case, size), measured(case, 10 * size)
        name = case.__name__.replace("_", " ").capitalize()
        times = f"{1000 * small:,.1f} / {1000 * large:,.1f}"
        rows.append([name, f"{size:,} / {10 * size:,}", times, f"{large / small:.1f}"])
    reporting.print_table("Ten times the size", ["", "Sizes", "Milliseconds", "Ratio"], rows)
    reporting.write_json(options.out, "growth", rows)


if __name__ == "__main__":
    main()
