"""How much of a page's main text is stored, what the policy flags, and how reading scales."""

from __future__ import annotations

import gzip
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import reporting
from benchmarks.speed import peak_resident_mb, seconds
from semmem import AgentMemory, Policy
from semmem.models.embedders.protocol import Vectors

_TRIAL = "import sys; from benchmarks.reading import trial; trial(*sys.argv[1:])"
_SENTENCE = "Survey {0} counted {0} nesting pairs on the northern cliff, well above the tide. "
SHAPES: dict[str, Callable[[int], str]] = {
    "prose": lambda n: _SENTENCE.format(n) + "\n\n" * (n % 5 == 0),
    "one unbroken line": lambda n: f"{n:x}" * 20,
    "deep markup": lambda n: f"{'<div>' * 100}<p>{_SENTENCE.format(n)}</p>{'</div>' * 100}",
}


class _NoEmbedder:
    """An embedder's time is in step with its input, and would hide everything else."""

    name = "none"

    def embed(self, texts: Sequence[str]) -> Vectors:
        return np.ones((len(texts), 8), np.float32)

    def embed_query(self, text: str) -> Vectors:
        return np.ones(8, np.float32)


def main_text(data: Path) -> tuple[float, float]:
    """The share of the main text's word 4-grams that is stored, and of the stored that is main."""
    truths = json.loads((data / "html/ground-truth.json").read_text(encoding="utf-8"))
    shared = wanted = stored = 0
    with AgentMemory(":memory:", embedder=_NoEmbedder()) as memory:
        for name, truth in truths.items():
            memory.ingest(data / f"html/{name}.html.gz", source=name)
            ours, theirs = _grams(memory.read(name).text), _grams(truth["articleBody"])
            shared += (ours & theirs).total()
            wanted, stored = wanted + theirs.total(), stored + ours.total()
    return shared / wanted, shared / stored


def alarms(data: Path) -> Iterator[tuple[str, int, int]]:
    """For each folder of text: its characters, and how many places the policy redacts."""
    for folder in sorted(data.iterdir()):
        if folder.is_dir() and folder.name not in ("tiktoken", "pdf"):
            files = (path.read_bytes() for path in folder.rglob("*") if path.is_file())
            unpacked = (
                gzip.decompress(each) if each[:2] == b"\x1f\x8b" else each for each in files
            )
            text = b"\n".join(unpacked).decode(errors="replace")
            yield folder.name, len(text), Policy().redact(text).count("[redacted ")


def trial(shape: str, size: str) -> None:
    """In a process of its own, for its peak memory."""
    count = int(size) // len(SHAPES[shape](10_000))
    text = "".join(map(SHAPES[shape], range(10_000, 10_000 + count)))
    with (
        tempfile.TemporaryDirectory() as folder,
        AgentMemory(folder, embedder=_NoEmbedder()) as memory,
    ):
        memory.ingest(text[:2_000])
        before = peak_resident_mb()
        print(json.dumps([seconds(lambda: memory.ingest(text)), peak_resident_mb() - before]))


def _grams(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[at : at + 4]) for at in range(len(words) - 3))


def main() -> None:
    options = reporting.arguments(__doc__).parse_args()
    recall, precision = main_text(options.data)
    header = ["Main text that is stored", "Stored text that is main"]
    reporting.print_table("Word 4-grams", header, [[f"{recall:.3f}", f"{precision:.3f}"]])
    flagged = [*alarms(options.data)]
    reporting.print_table("The write policy", ["", "Characters", "Redactions"], flagged)
    sizes = (30_000, 300_000) if options.quick else (1_000_000, 10_000_000)
    scaling = {
        shape: [
            json.loads(subprocess.check_output([sys.executable, "-c", _TRIAL, shape, str(size)]))
            for size in sizes
        ]
        for shape in SHAPES
    }
    reporting.print_table(
        f"`ingest` of {sizes[0]:,} and {sizes[1]:,} characters, without embedding",
        ["", "Seconds", "Ratio", "Added MB", "Ratio"],
        [
            [
                shape,
                *(f"{a[0]:.1f} / {b[0]:.1f}", f"{b[0] / a[0]:.1f}"),
                *(f"{a[1]:.0f} / {b[1]:.0f}", f"{b[1] / max(a[1], 1):.1f}"),
            ]
            for shape, (a, b) in scaling.items()
        ],
    )
    results = {"recall": recall, "precision": precision, "policy": flagged, "scaling": scaling}
    reporting.write_json(options.out, "reading", results)


if __name__ == "__main__":
    main()
