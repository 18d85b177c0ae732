"""Shuffled and cut pieces of real documents, through `offload` and `ingest`.

Each must be stored, or refused with an `InputError`. Anything else is printed, and the exit status
is 1. A case depends only on the documents, the seed and its number, so `--first` repeats it.
"""

from __future__ import annotations

import gzip
import io
import json
import lzma
import re
import sys
import traceback
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks import reporting
from semmem import AgentMemory, InputError
from semmem.ingest.readers import BINARY, FORMATS

BUDGETS = (20, 40, 80, 150, 500, 2_000)
_SUFFIXES = (".md", ".rst", ".html", ".csv", ".log", ".py", ".json", ".txt", ".eml", ".atom")
_BLOCK_ENDS = (r"(?<=\n\n)", r"(?<=\n)", r"(?<=>)(?=<)", r"(?<=\},)")
_LONGEST_TEXT = 12_000
_CASES_A_STORE = 25


class Sample(NamedTuple):
    name: str
    content: str | bytes


def samples_in(folder: Path) -> list[Sample]:
    """The files under `folder`, and the long texts inside those that are JSON."""
    samples = []
    for path in sorted(each for each in folder.rglob("*") if each.is_file()):
        data, name = path.read_bytes(), path.name
        if unpack := {".gz": gzip.decompress, ".xz": lzma.decompress}.get(path.suffix):
            data, name = unpack(data), path.stem
        if FORMATS.get(Path(name).suffix) in BINARY and not name.endswith((".eml", ".mbox")):
            samples.append(Sample(name, data))
            continue
        text = data.decode(errors="replace")
        samples.append(Sample(name, text[:500_000]))
        if name.endswith(".jsonl"):
            for line in text.split("\n")[:10]:
                samples += (Sample("result", each) for each in _long_texts(json.loads(line or "0")))
    return samples


def _long_texts(value: object) -> Iterator[str]:
    if isinstance(value, str) and len(value) > 1_000:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _long_texts(inner)


def _shuffled(text: str, random: Random) -> str:
    """Some runs of neighbouring blocks, in any order. One in four is cut short at either end."""
    blocks = re.split(random.choice(_BLOCK_ENDS), text)
    runs = []
    for _ in range(random.randint(1, 8)):
        first = random.choice((0, *random.choices(range(len(blocks)), k=3)))
        run = "".join(blocks[first : first + random.choice((1, 2, 5, 30))])[:_LONGEST_TEXT]
        cut = random.randint(0, len(run))
        runs.append(random.choice((run[:cut], run[cut:], *[run] * 6)))
    return "".join(runs)[:_LONGEST_TEXT]


def _pruned(value: object, random: Random) -> object:
    """JSON with some of its members, in any order. Cutting its text would only make it invalid."""
    if isinstance(value, list):
        return [_pruned(each, random) for each in random.sample(value, min(len(value), 4))]
    if isinstance(value, dict):
        keys = random.sample([*value], min(len(value), random.choice((1, 3, 12))))
        return {key: _pruned(value[key], random) for key in keys}
    if isinstance(value, str) and random.random() < 0.2:
        return _shuffled(value, random)
    return value


def _damaged(data: bytes, random: Random) -> bytes:
    """A file with a stretch of bytes missing, or an archive with one member's tags shuffled."""
    if not zipfile.is_zipfile(io.BytesIO(data)) or random.random() < 0.2:
        start = random.randrange(len(data))
        return data[:start] + data[start + random.choice((1, 100, len(data) // 3)) :]
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(copy := io.BytesIO(), "w") as new,
    ):
        chosen = random.choice(old.namelist())
        for member in old.namelist():
            content = old.read(member)
            if member == chosen:
                tags = re.split(rb"(?=<)", content)
                start, end = sorted(random.choices(range(len(tags)), k=2))
                tags[start:end] = random.sample(tags[start:end], (end - start) // 2)
                content = b"".join(tags)
            new.writestr(member, content)
    return copy.getvalue()


def case(kinds: Sequence[Sequence[Sample]], random: Random) -> Sample:
    name, content = random.choice(random.choice(kinds))
    if isinstance(content, bytes):
        return Sample(name, _damaged(content, random) if random.random() < 0.8 else content)
    if name.endswith((".json", ".jsonl", ".ipynb")) and random.random() < 0.7:
        try:
            value = json.loads(random.choice([content, *content.split("\n")[:20]]))
            return Sample(name, json.dumps(_pruned(value, random))[: 10 * _LONGEST_TEXT])
        except json.JSONDecodeError:
            pass  # it is shuffled as text instead
    text = _shuffled(content, random)
    other = random.choice(random.choice(kinds)).content
    if isinstance(other, str) and random.random() < 0.3:
        text += "\n\n" + _shuffled(other, random)
    name = random.choice((name, name, "result", f"result{random.choice(_SUFFIXES)}"))
    return Sample(name, text.encode(errors="replace") if random.random() < 0.2 else text)


def _exercise(memory: AgentMemory, sample: Sample, random: Random) -> None:
    words = re.findall(r"\w+", str(sample.content[:2_000])) or ["anything"]
    query = " ".join(random.choices(words, k=3))
    for budget in random.sample(BUDGETS, 1 if isinstance(sample.content, bytes) else 3):
        asked = random.choice((query, None))
        digest = memory.offload(sample.content, source=sample.name, query=asked, budget=budget)
        if digest.strip() and memory.count_tokens(digest) > budget:
            raise AssertionError(f"the digest is over its budget of {budget}")
    for source in memory.ingest(sample.content, source=sample.name).sources[:2]:
        memory.read(source, budget=max(BUDGETS))
    memory.recall(query, budget=random.choice(BUDGETS))


def outcomes(samples: Sequence[Sample], seed: int, numbers: range) -> Iterator[tuple[int, str]]:
    """For each case: "stored", "refused", or the traceback of what went wrong."""
    # Each suffix is as likely as another, however many files have it.
    by_suffix: dict[str, list[Sample]] = {}
    for sample in samples:
        by_suffix.setdefault(Path(sample.name).suffix, []).append(sample)
    kinds = [*by_suffix.values()]
    for _, batch in groupby(numbers, lambda number: number // _CASES_A_STORE):
        with AgentMemory(":memory:", embedder=reporting.NoEmbedder(), background=False) as memory:
            for number in batch:
                random = Random(f"{seed} {number}")
                sample, outcome = case(kinds, random), "stored"
                try:
                    _exercise(memory, sample, random)
                except InputError:
                    outcome = "refused"
                except Exception:  # noqa: BLE001 - reported, and the run goes on to find others
                    outcome = f"{sample.name}\n{traceback.format_exc()}"
                yield number, outcome


def main() -> None:
    parser = reporting.arguments(__doc__)
    parser.add_argument("--also", type=Path, action="append", default=[], help="more documents")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--cases", type=int, help="default: 3,000, or 100 with --quick")
    options = parser.parse_args()
    samples = [each for folder in (options.data, *options.also) for each in samples_in(folder)]
    if not samples:
        parser.error(f"{options.data} holds no files")
    # A long PDF takes as long as a hundred other cases.
    samples = [s for s in samples if isinstance(s.content, str) or len(s.content) < 300_000]
    numbers = range(
        options.first, options.first + (options.cases or (100 if options.quick else 3_000))
    )
    counts = Counter({"stored": 0, "refused": 0, "failed": 0})
    for number, outcome in outcomes(samples, options.seed, numbers):
        if outcome not in counts:
            print(f"Case {number} of seed {options.seed}: {outcome}", flush=True)
        counts[outcome if outcome in counts else "failed"] += 1
    reporting.print_table("Cases", [*counts], [[*counts.values()]])
    reporting.write_json(options.out, "fuzz", counts)
    if counts["failed"]:
        sys.exit(1)


if __name__ == "__main__":
    main()
