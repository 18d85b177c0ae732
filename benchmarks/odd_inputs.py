"""What ten times the size does to the time of `offload`, on inputs that invite quadratic work."""

from __future__ import annotations

import time
from collections.abc import Callable

from benchmarks import reporting
from semmem import AgentMemory

# For each: a file name, and its text at about a given number of characters.
INPUTS: dict[str, tuple[str, Callable[[int], str]]] = {
    "One letter under combining marks": ("a.txt", lambda n: "a" + "\u0316\u0301" * (n // 2)),
    "Headings with no blank lines": ("a.txt", lambda n: "Part\n====\n" * (n // 10)),
    "Spaces in a cell": ("a.csv", lambda n: f"a,b\n1,x{' ' * n}y\n"),
    "Comment lines in Python": ("a.py", lambda n: "x = 1\n" + "#\n" * (n // 2)),
    "Unclosed markup in a paragraph": ("a.rst", lambda n: "a *b c :d\n" * (n // 10)),
}


def seconds(name: str, text: str) -> float:
    """The least processor time of three runs, each in a new store."""
    times = []
    for _ in range(3):
        with AgentMemory(":memory:", embedder=reporting.NoEmbedder(), background=False) as memory:
            start = time.process_time()
            memory.offload(text, source=name)
            times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    options = reporting.arguments(__doc__, data=False).parse_args()
    size = 800 if options.quick else 8_000
    rows = []
    for title, (name, text_of) in INPUTS.items():
        small, large = seconds(name, text_of(size)), seconds(name, text_of(10 * size))
        rows.append([title, f"{1000 * small:,.1f} / {1000 * large:,.1f}", f"{large / small:.1f}"])
    header = ["", "Milliseconds", "Ratio"]
    reporting.print_table(f"{size:,} and {10 * size:,} characters", header, rows)
    reporting.write_json(options.out, "odd_inputs", rows)


if __name__ == "__main__":
    main()
