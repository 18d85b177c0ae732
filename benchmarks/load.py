"""50 clients in ten namespaces, against two copies of `semmem serve` on one PostgreSQL."""

from __future__ import annotations

import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import httpx2
import psycopg

from benchmarks import reporting, synthetic
from semmem import AgentMemory

_NAMESPACES = [f"tenant{letter}" for letter in "abcdefghij"]
_CLIENTS = 50
_SHARE_OF_WRITES = 0.3
_SOURCES_EACH = 100
# Stores a long text, and then keeps its transaction open until its standard input ends.
_LONG_WRITE = """
import sys
from benchmarks.reading import SHAPES
from semmem import AgentMemory
from semmem.ingest.pipeline import Details, prepare
from semmem.ingest.write import write
with AgentMemory(sys.argv[1], namespace="long", background=False) as memory:
    text = "".join(map(SHAPES["prose"], range(int(sys.argv[2]))))
    batch = prepare(memory._scope, text, Details())
    with memory._scope.write() as sql:
        print(flush=True)
        write(sql, memory._scope, batch)
        sys.stdin.read()
"""


@dataclass
class Outcome:
    seconds: list[float] = field(default_factory=list)
    written: list[tuple[str, str]] = field(default_factory=list)
    errors: int = 0
    leaks: int = 0


@contextmanager
def server(store: str) -> Iterator[str]:
    tokens = ";".join(f"token-{name}:{name}" for name in _NAMESPACES)
    command = [sys.executable, "-m", "semmem", "serve", "--store", store, "--port", "0", "--json"]
    environment = os.environ | {"SEMMEM_TOKENS": tokens}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads("".join(islice(process.stdout or (), 3)))["url"]
        finally:
            process.terminate()


def run(urls: list[str], questions: list[str], seconds: float, pause: float, name: str) -> Outcome:
    outcome, end = Outcome(), time.monotonic() + seconds

    def client(number: int) -> None:
        rng, namespace = random.Random(f"{name}{number}"), _NAMESPACES[number % len(_NAMESPACES)]
        while time.monotonic() + (wait := pause * rng.uniform(0, 2)) < end:
            time.sleep(wait)
            note = f"A buoy of {namespace} lies at berth {name} {rng.getrandbits(60)}."
            asked = rng.choice([rng.choice(questions), "Where does a buoy lie?"])
            is_write = rng.random() < _SHARE_OF_WRITES
            route, body = ("remember", {"text": note}) if is_write else ("recall", {"query": asked})
            headers = {"Authorization": f"Bearer token-{namespace}"}
            start = time.perf_counter()
            reply = http.post(f"{rng.choice(urls)}v1/{route}", json=body, headers=headers)
            outcome.seconds.append(time.perf_counter() - start)
            outcome.errors += not reply.is_success
            outcome.leaks += any(each in reply.text for each in _NAMESPACES if each != namespace)
            outcome.written += [(namespace, note)] * (is_write and reply.is_success)

    # A server closes a connection that has been idle for five seconds.
    limits = httpx2.Limits(max_keepalive_connections=_CLIENTS, keepalive_expiry=2)
    with httpx2.Client(timeout=120, limits=limits) as http, ThreadPoolExecutor(_CLIENTS) as pool:
        list(pool.map(client, range(_CLIENTS)))
    return outcome


def lost(store: str, outcome: Outcome) -> int:
    missing = 0
    for name in _NAMESPACES:
        with AgentMemory(store, namespace=name, background=False) as memory:
            held = {hit.text for hit in memory.search("A buoy of", 10**5, exact=True)}
        missing += sum(note not in held for owner, note in outcome.written if owner == name)
    return missing


def measure(store: str, options: Any) -> dict[str, tuple[Outcome, float]]:
    sources = synthetic.real_sources(options.data)
    questions = [each.text for each in synthetic.real_questions(options.data)]
    seconds, each, long_text = (2, 1, 500) if options.quick else (40, _SOURCES_EACH, 20_000)
    for number, name in enumerate(_NAMESPACES):
        with AgentMemory(store, namespace=name, embedder=options.embedder) as memory:
            own = synthetic.as_results(sources[number * each :][:each])
            memory.ingest([result | {"url": f"{name}/{result['url']}"} for result in own])
    with ExitStack() as stack:
        urls = [stack.enter_context(server(store)) for _ in range(2)]
        run(urls, questions, seconds / 8, 0, "warm")
        found = {"Without a pause": run(urls, questions, seconds, 0, "flat")}
        # Half of what the machine can do, so that waiting for a lock would show.
        pause = 2 * _CLIENTS * seconds / len(found["Without a pause"].seconds)
        found["At half of that rate"] = run(urls, questions, seconds, pause, "half")
        command = [sys.executable, "-c", _LONG_WRITE, store, str(long_text)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
            next(iter(writer.stdout or ()))
            found["The same, beside a long write"] = run(urls, questions, seconds, pause, "beside")
        if writer.returncode:
            raise RuntimeError("The long write failed.")
    return {name: (outcome, seconds) for name, outcome in found.items()}


def main() -> None:
    parser = reporting.arguments(__doc__)
    parser.add_argument("--postgres", metavar="URL", required=True)
    parser.add_argument("--embedder", help="another than the default")
    options = parser.parse_args()
    schema = f"load_{os.urandom(4).hex()}"
    store = f"{options.postgres}{'&' if '?' in options.postgres else '?'}schema={schema}"
    try:
        rows = [
            [
                name,
                f"{len(each.seconds) / seconds:.1f}",
                f"{1000 * statistics.median(each.seconds):,.0f}",
                f"{1000 * statistics.quantiles(each.seconds, n=20)[-1]:,.0f}",
                *(each.errors, f"{lost(store, each)} of {len(each.written)}", each.leaks),
            ]
            for name, (each, seconds) in measure(store, options).items()
        ]
    finally:
        with psycopg.connect(options.postgres, autocommit=True) as connection:
            connection.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")
    header = ["", "Requests a second", "Median ms", "p95 ms", "Errors", "Writes lost", "Leaks"]
    reporting.print_table("Load", header, rows)
    reporting.write_json(options.out, "load", rows)


if __name__ == "__main__":
    main()
