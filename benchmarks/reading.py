"""How much of a page's main text is stored, what the policy flags, and how reading scales."""

from __future__ import annotations

import gzip
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from benchmarks import reporting
from benchmarks.corpus import SENTENCE_BREAK, letters
from benchmarks.speed import peak_resident_mb, seconds
from semmem import AgentMemory, Policy
from semmem.ingest.readers.content import read_content

_TRIAL = "import sys; from benchmarks.reading import trial; trial(*sys.argv[1:])"
_SENTENCE = "Survey {0} counted {0} nesting pairs on the northern cliff, well above the tide. "
# The expected text comes from LaTeX, and has these in place of citations and formulas.
_STAND_IN = re.compile(r"(?:BIB|TAB|FIG|SEC|EQ)REF|INLINEFORM|DISPLAYFORM|UID\d|\$")
SHAPES: dict[str, Callable[[int], str]] = {
    "prose": lambda n: _SENTENCE.format(n) + "\n\n" * (n % 5 == 0),
    "one unbroken line": lambda n: f"{n:x}" * 20,
    "a log": lambda n: (
        f"2024-05-31 10:00:{n % 60:02} INFO [pool-{n % 9}] served /item/{n} in 4 ms\n"
    ),
    "deep markup": lambda n: f"{'<div>' * 100}<p>{_SENTENCE.format(n)}</p>{'</div>' * 100}",
}


def main_text(data: Path, most: int | None = None) -> tuple[float, float]:
    """The share of the main text's word 4-grams that is stored, and of the stored that is main."""
    truths = json.loads((data / "html/ground-truth.json").read_text(encoding="utf-8"))
    shared = wanted = stored = 0
    for name, truth in islice(truths.items(), most):
        (page,) = read_content(data / f"html/{name}.html.gz", name, str).documents
        # A row repeats its column names, which the page states once.
        blocks = (block for block in page.blocks if block.type != "aside")
        text = " ".join(" ".join(cell.value for cell in b.cells) or b.text for b in blocks)
        ours, theirs = _grams(text), _grams(truth["articleBody"])
        shared += (ours & theirs).total()
        wanted, stored = wanted + theirs.total(), stored + ours.total()
    return shared / wanted, shared / stored


def papers(data: Path, most: int | None = None) -> tuple[float, float]:
    """The shares of the expected sentences that stand whole in a paragraph, and of the headings."""
    whole, found = list[bool](), list[bool]()
    for expected in sorted((data / "documents").glob("*.expected.md"))[:most]:
        path = expected.with_name(expected.name.replace(".expected.md", ".pdf"))
        (paper,) = read_content(path, path.name, str).documents
        text = "|".join(letters(block.text) for block in paper.blocks)
        ours = {_title(block.text) for block in paper.blocks if block.type == "heading"}
        for line in expected.read_text(encoding="utf-8").split("\n"):
            if line.startswith("#"):
                found.append(_title(line.rpartition(":::")[2]) in ours)
            elif not line.startswith(("|", "<!--")):
                parts = (part for part in SENTENCE_BREAK.split(line) if not _STAND_IN.search(part))
                whole += (letters(part) in text for part in parts if len(letters(part)) >= 15)
    return sum(whole) / len(whole), sum(found) / len(found)


def _title(heading: str) -> str:
    return letters(re.sub(r"^[# ]*(?:[\d.]+|[A-Z]\.[\d.]*|[IVX]+\.)? ", "", f" {heading}"))


def alarms(data: Path, characters: int | None) -> Iterator[tuple[str, int, int]]:
    """For each folder of text: its characters, and how many places the policy redacts."""
    for folder in sorted(data.iterdir()):
        if folder.is_dir() and folder.name not in ("tiktoken", "pdf", "documents", "builds"):
            files = (path.read_bytes() for path in folder.rglob("*") if path.is_file())
            unpacked = (
                gzip.decompress(each) if each[:2] == b"\x1f\x8b" else each for each in files
            )
            text = b"\n".join(unpacked).decode(errors="replace")[:characters]
            yield folder.name, len(text), Policy().redact(text).count("[redacted ")


def trial(shape: str, size: str) -> None:
    """In a process of its own, for its peak memory."""
    count = int(size) // len(SHAPES[shape](10_000))
    text = "".join(map(SHAPES[shape], range(10_000, 10_000 + count)))
    with (
        tempfile.TemporaryDirectory() as folder,
        AgentMemory(folder, embedder=reporting.NoEmbedder()) as memory,
    ):
        memory.ingest(text[:2_000])
        before = peak_resident_mb()
        print(json.dumps([seconds(lambda: memory.ingest(text)), peak_resident_mb() - before]))


def _grams(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[at : at + 4]) for at in range(len(words) - 3))


def main() -> None:
    options = reporting.arguments(__doc__).parse_args()
    files, characters = (1, 20_000) if options.quick else (None, None)
    recall, precision = main_text(options.data, files)
    header = ["Main text that is stored", "Stored text that is main"]
    reporting.print_table("Word 4-grams", header, [[f"{recall:.3f}", f"{precision:.3f}"]])
    in_papers = [f"{share:.3f}" for share in papers(options.data, files)]
    reporting.print_table("Papers", ["Sentences whole", "Headings found"], [in_papers])
    flagged = [*alarms(options.data, characters)]
    reporting.print_table("The write policy", ["", "Characters", "Redactions"], flagged)
    sizes = (5_000, 50_000) if options.quick else (1_000_000, 10_000_000)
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
