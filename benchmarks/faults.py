"""Kills at random moments, and many processes on one store. Every count should be 0."""

from __future__ import annotations

import logging
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from benchmarks import reporting
from semmem import AgentMemory, NotFoundError, SemmemError

FAULTS = ("acknowledged writes lost", "stores that would not open", "erased facts seen again")
_WORKER = "import sys; from benchmarks.faults import work; work(*sys.argv[1:])"
_KILLS_PER_STORE = 10


@dataclass(frozen=True)
class Journal:
    """What the workers say that they did. Each line is one append, so none is torn."""

    path: Path

    def note(self, event: str, name: str) -> None:
        with self.path.open("a") as file:
            file.write(f"{event} {name}\n")

    def states(self) -> dict[str, str]:
        """The last event of each name."""
        lines = self.path.read_text().split("\n")[:-1]
        return {name: event for event, name in map(str.split, lines)}


def sentences(name: str) -> list[str]:
    size = random.Random(name).choice((1, 1, 5, 40))
    return [f"Buoy {name} logged swell number {n} off the coast." for n in range(size)]


def check(memory: AgentMemory, journal: Journal, name: str) -> Iterator[str]:
    """The faults seen for one source. An erasure may begin while it is looked at."""
    before = journal.states()[name]
    hits = memory.search(name, k=200)
    found = {hit.text for hit in hits if hit.source == name}
    try:
        text = memory.read(name).text
    except NotFoundError:
        text = None
    if before != journal.states()[name]:
        return
    is_whole = found == set(sentences(name)) and text == " ".join(sentences(name))
    if before == "stored" and not is_whole:
        yield FAULTS[0]
    if before == "erased" and (found or text):
        yield FAULTS[2]
    if before == "abandoned" and not is_whole and (found or text):
        yield "sources stored in part"


def work(folder: str, backend: str, worker: str, steps: str) -> None:
    journal, chance = Journal(Path(folder, "journal")), random.Random(worker)
    own: list[str] = []
    with AgentMemory(Path(folder, "store"), backend=backend) as memory:
        memory.search("The embedder and the index load now.")
        print("ready", flush=True)
        for step in range(int(steps)) if int(steps) else count():
            name, action = f"{worker}x{step}", chance.random()
            if action < 0.12 and own:
                journal.note("erasing", name := own.pop(chance.randrange(len(own))))
                memory.erase(source=name)
                journal.note("erased", name)
            elif action < 0.4 and own:
                for fault in check(memory, journal, chance.choice([*journal.states()])):
                    print(fault, flush=True)
            else:
                journal.note("storing", name)
                store = memory.remember if len(sentences(name)) == 1 else memory.ingest
                (memory.offload if action > 0.85 else store)(" ".join(sentences(name)), source=name)
                journal.note("stored", name)
                own.append(name)
                if action > 0.95:
                    memory.flush()


def start(folder: str, backend: str, worker: str, steps: int) -> subprocess.Popen[str]:
    Path(folder, "journal").touch()
    command = [sys.executable, "-c", _WORKER, folder, backend, worker, str(steps)]
    with Path(folder, f"{worker}.log").open("w") as log:
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)


def audit(folder: str, backend: str, prefix: str = "") -> Counter[str]:
    """With no worker alive: what was under way must be whole or absent."""
    journal, seen = Journal(Path(folder, "journal")), Counter[str]()
    try:
        with AgentMemory(Path(folder, "store"), backend=backend) as memory:
            for name, state in journal.states().items():
                if state in ("storing", "erasing"):
                    journal.note("abandoned", name)
                if name.startswith(prefix):
                    seen.update(check(memory, journal, name))
                    seen["sources checked"] += 1
            memory.flush()
            seen.update(f"doctor: {problem}" for problem in memory.doctor(repair=False).problems)
    except SemmemError as error:
        print(error, file=sys.stderr)
        seen[FAULTS[1]] += 1
    return seen


def kills(backend: str, total: int, seed: int) -> Counter[str]:
    chance, seen = random.Random(seed), Counter[str]()
    for first in range(0, total, _KILLS_PER_STORE):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(first, min(first + _KILLS_PER_STORE, total)):
                with start(folder, backend, f"k{seed}n{number}", 0) as worker:
                    assert worker.stdout
                    if chance.random() < 0.85:  # the others die while they open the store
                        worker.stdout.readline()
                    time.sleep(chance.uniform(0, 1.2))
                    seen["workers that failed"] += worker.poll() is not None
                    worker.kill()
                    seen.update(line.strip() for line in worker.stdout if line != "ready\n")
                seen += audit(folder, backend, f"k{seed}n{number}x")
            seen += audit(folder, backend)
    return seen


def load(backend: str, processes: int, steps: int, seed: int) -> Counter[str]:
    seen = Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        workers = {f"w{seed}n{n}": None for n in range(processes)}
        for name, worker in [(name, start(folder, backend, name, steps)) for name in workers]:
            seen.update(worker.communicate()[0].splitlines()[1:])
            if worker.returncode:
                seen["workers that failed"] += 1
                print(Path(folder, f"{name}.log").read_text(), file=sys.stderr)
        return seen + audit(folder, backend)


def main() -> None:
    parser = reporting.arguments(__doc__, data=False)
    parser.add_argument("--backends", default="qdrant,chroma", help="they share the 200 kills")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.getLogger("semmem").setLevel(logging.ERROR)  # each kill makes an index rebuild
    backends = options.backends.split(",")
    total, processes, steps = (3, 3, 15) if options.quick else (200 // len(backends), 8, 60)
    runs = {}
    for backend in backends:
        runs[f"{total} kills, {backend}"] = kills(backend, total, options.seed)
        runs[f"{processes} processes, {backend}"] = load(backend, processes, steps, options.seed)
    rows = [*dict.fromkeys([*FAULTS, *(name for seen in runs.values() for name in +seen)])]
    reporting.print_table(
        "Faults", ["", *runs], [[row, *(seen[row] for seen in runs.values())] for row in rows]
    )
    reporting.write_json(options.out, "faults", runs)
    if any(set(+seen) != {"sources checked"} for seen in runs.values()):
        raise SystemExit("There were faults.")


if __name__ == "__main__":
    main()
