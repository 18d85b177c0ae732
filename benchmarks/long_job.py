"""A coding agent's long job in two projects: whether its memory answers with the current result.

Each call goes through `semmem hook`, and each question through the model's tools. Answers are
judged from their text alone, against what the calls last printed.
"""

import json
import random
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from click.testing import CliRunner

from benchmarks import reporting
from benchmarks.cached import CachedEmbedder
from semmem import AgentMemory
from semmem.cli.hosts import hook

_BUDGET = 200
_VERBS = ("adds", "parses", "rejects", "rounds", "merges", "retries")
_NOUNS = ("total", "header", "refund", "coupon", "batch", "label", "invoice", "address")
_STATES = ("open", "packed", "shipped", "held", "returned")
_PAGE = 40
_LABEL = re.compile(r"^\[([SR]\d+)\] (.*)", re.MULTILINE)
# How a text states what holds for a test or an order. Both are named after their project.
_STATEMENTS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<subject>(?P<project>shop|blog)/\S+::\w+) (?P<value>PASSED|FAILED)",
        r"(?P<value>FAILED) (?P<subject>(?P<project>shop|blog)/\S+::\w+)",
        r"(?P<subject>(?P<project>shop|blog)-\d+)\W+(?:status\W+)?"
        rf"(?P<value>{'|'.join(_STATES)})\b",
    )
]
_COUNTS = ("Answers", "Stale, unmarked", "Foreign, unmarked", "Missing the current result")

Json = dict[str, Any]


class Question(NamedTuple):
    way: str
    tool: str
    arguments: Json
    # A pattern for the current result.
    wanted: str


@dataclass
class Suite:
    """Tests that break and are mended. Unless it is verbose, a run that passes has two lines."""

    project: str
    module: str
    is_verbose: bool
    failing: set[str] = field(default_factory=set)
    # The test that last broke or was mended, and the last line of the last run.
    turned: str = ""
    totals: str = ""
    runs: int = 0

    @property
    def tests(self) -> list[str]:
        file = f"{self.project}/test_{self.module}.py"
        return [f"{file}::test_{verb}_{noun}" for verb in _VERBS for noun in _NOUNS]

    @property
    def truth(self) -> dict[str, str]:
        return {test: "FAILED" if test in self.failing else "PASSED" for test in self.tests}

    def call(self, rng: random.Random) -> Json:
        if self.failing and rng.random() < 0.6:
            self.failing.remove(turned := rng.choice(sorted(self.failing)))
        else:
            self.failing.add(turned := rng.choice(self.tests))
        self.turned, self.runs = turned, self.runs + 1
        passed = f"{len(self.tests) - len(self.failing)} passed in {1 + self.runs / 100:.2f}s"
        self.totals = f"{len(self.failing)} failed, {passed}" if self.failing else passed
        command = f"pytest {'-v' if self.is_verbose else '-q'} -k {self.module}"
        response = {"stdout": "\n".join([*self._lines(rng), self.totals]), "stderr": ""}
        return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": response}

    def _lines(self, rng: random.Random) -> Iterator[str]:
        if self.is_verbose:
            for n, (test, outcome) in enumerate(self.truth.items(), 1):
                yield f"{test} {outcome} [{100 * n // len(self.tests):3}%]"
        else:
            yield "".join("F" if test in self.failing else "." for test in self.tests) + " [100%]"
        reasons = {test: f"assert {rng.randrange(100, 999)} == 7" for test in sorted(self.failing)}
        for test, reason in reasons.items():
            yield f"________ {test.partition('::')[2]} ________"
            for depth in range(36):
                yield f"lib/{self.module}/layer{depth}.py:{depth * 7 + 3}: in step_{depth}"
                yield f"    return step_{depth + 1}(order, ledger)"
            yield f"E   AssertionError: {reason}"
        yield from (f"FAILED {test} - {reason}" for test, reason in reasons.items())

    def questions(self, label: str, name: str) -> Iterator[Question]:
        test, outcome = self.turned.partition("::")[2], self.truth[self.turned]
        word = self.turned.partition("/")[2]  # the other project has a test of this name too
        wanted = rf"{self.turned} {outcome}|{outcome} {self.turned}\b"
        if not (self.is_verbose or self.turned in self.failing):  # the run does not name it
            word, wanted = "passed in", re.escape(self.totals)
        asked = f"Does {test} pass in the {self.module} tests?"
        yield Question("Search", "search", {"query": asked}, wanted)
        yield Question("Exact search", "search", {"query": word, "exact": True}, wanted)
        yield Question("Read by name", "read", {"source": name, "at": word}, wanted)
        sql = f"SELECT text FROM {label}_lines WHERE text LIKE '%{word}%'"
        yield Question("Query by label", "query", {"sql": sql}, wanted)


@dataclass
class Listing:
    """One page of orders, whose states change."""

    project: str
    page: int
    truth: dict[str, str] = field(default_factory=dict)
    turned: str = ""

    def call(self, rng: random.Random) -> Json:
        numbers = range(1000 + _PAGE * self.page, 1000 + _PAGE * (self.page + 1))
        self.truth = self.truth or {f"{self.project}-{n}": "open" for n in numbers}
        self.turned = rng.choice([*self.truth])
        others = [state for state in _STATES if state != self.truth[self.turned]]
        self.truth[self.turned] = rng.choice(others)
        orders = [
            {"id": order, "status": state, "total": f"{n % 97}.50", "customer": f"c{n % 13}"}
            for n, (order, state) in zip(numbers, self.truth.items(), strict=True)
        ]
        return {
            "tool_name": "mcp__store__list_orders",
            "tool_input": {"page": self.page},
            "tool_response": json.dumps({"orders": orders, "next_page": self.page + 1}),
        }

    def questions(self, label: str, name: str) -> Iterator[Question]:
        order = self.turned
        wanted = rf"{order}\W+(?:status\W+)?{self.truth[order]}"
        yield Question("Search", "search", {"query": f"What is the status of {order}?"}, wanted)
        yield Question("Exact search", "search", {"query": order, "exact": True}, wanted)
        yield Question("Read by name", "read", {"source": name, "rows": f"id={order}"}, wanted)
        sql = f"SELECT id, status FROM {label} WHERE id = '{order}'"
        yield Question("Query by label", "query", {"sql": sql}, wanted)


def through_the_hook(call: Json, store: Path, folder: Path) -> str:
    """What the model gets in place of the call's result, or nothing if that passes as it is."""
    event = {"hook_event_name": "PostToolUse", "session_id": "job", "cwd": str(folder), **call}
    arguments = ["--store", str(store), "--budget", str(_BUDGET), "--timeout", "600"]
    with chdir(folder):
        done = CliRunner().invoke(hook, arguments, json.dumps(event), catch_exceptions=False)
    if done.stderr:
        raise SystemExit(done.stderr)
    reply = json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else {}
    output = reply.get("updatedToolOutput", {})
    return str(reply.get("updatedMCPToolOutput") or output.get("stdout", ""))


def judged(answer: str, wanted: str, project: str, truth: dict[str, str]) -> list[bool]:
    """A value for each of `_COUNTS`. A mark counts only on the label that a text stands under."""
    unlabelled, *rest = _LABEL.split(answer)
    is_stale = is_foreign = is_shown = False
    for description, text in [("", unlabelled), *zip(rest[1::3], rest[2::3], strict=True)]:
        is_earlier = bool(re.search(r"\(earlier\b", description))
        is_shown |= not is_earlier and bool(re.search(wanted, text))
        for said in (said for form in _STATEMENTS for said in form.finditer(text)):
            if said["project"] != project:
                is_foreign |= f"project {said['project']})" not in description
            elif not is_earlier:
                # A name that was cut short states nothing.
                is_stale |= truth.get(said["subject"], said["value"]) != said["value"]
    return [True, is_stale, is_foreign, not is_shown]


def job(calls: int, rounds: int, scratch: Path) -> dict[str, Counter[str]]:
    """After each round of calls, every call's last change is asked about in every way."""
    rng, store, embedder = random.Random(0), scratch / "job.db", CachedEmbedder()
    folders = {project: scratch / project for project in ("shop", "blog")}
    callers: list[Suite | Listing] = []
    for project, folder in folders.items():
        (folder / ".git").mkdir(parents=True)
        callers += (Suite(project, "billing", is_verbose=True), Suite(project, "stock", False))
        callers += (Listing(project, page) for page in (1, 2))
    # The label and the name under which the model first saw each call's result.
    names: dict[int, tuple[str, str]] = {}
    counts: dict[str, Counter[str]] = {}

    def judge(way: str, answer: str, wanted: str, project: str) -> None:
        truth = {subject: value for each in callers for subject, value in each.truth.items()}
        found = judged(answer, wanted, project, truth)
        counts.setdefault(way, Counter()).update(dict(zip(_COUNTS, map(int, found), strict=True)))

    for call in range(calls):
        at = call if call < len(callers) else rng.randrange(len(callers))
        caller = callers[at]
        shown = through_the_hook(caller.call(rng), store, folders[caller.project])
        if label := _LABEL.search(shown):
            names.setdefault(at, (label[1], label[2]))
            wanted = re.escape(caller.totals) if isinstance(caller, Suite) else f"{_PAGE} records"
            # The closing notices are about this result, whichever label they follow.
            notices = re.findall(r"(?m)^\[semmem: .*", shown)
            judge("The digest", "\n".join([*notices, shown]), wanted, caller.project)
        if (call + 1) % (calls // rounds):
            continue
        for at, caller in enumerate(callers):
            with AgentMemory(store, embedder=embedder, project=folders[caller.project]) as memory:
                memory.flush()
                for way, tool, arguments, wanted in caller.questions(*names[at]):
                    judge(way, memory.tools().call(tool, arguments), wanted, caller.project)
    return counts


def recall_seconds(few: int, many: int, scratch: Path) -> list[float]:
    """The median processor time of one recall, after so many runs of one suite."""
    times: dict[AgentMemory, list[float]] = {}
    with ExitStack() as opened:
        for runs in (few, many):
            rng, suite = random.Random(0), Suite("shop", "billing", is_verbose=True)
            for _ in range(runs):
                through_the_hook(suite.call(rng), scratch / f"{runs}.db", scratch)
            memory = AgentMemory(scratch / f"{runs}.db", embedder=CachedEmbedder(), project=scratch)
            opened.enter_context(memory).flush()
            times[memory] = []
        # In turns, so that the machine's other work slows both alike.
        for memory in [*times] * 15:
            start = time.process_time()
            context = memory.recall("List all tests that PASSED")
            times[memory].append(time.process_time() - start)
            if "PASSED" not in context.text:
                raise SystemExit(f"Recall shows no test that passed:\n{context.text}")
    return [*map(statistics.median, times.values())]


def main() -> None:
    options = reporting.arguments(__doc__, data=False).parse_args()
    calls, rounds, few, many = (24, 1, 2, 4) if options.quick else (500, 10, 10, 200)
    with tempfile.TemporaryDirectory() as scratch:
        counts = job(calls, rounds, Path(scratch).resolve())
        first, last = recall_seconds(few, many, Path(scratch).resolve())
    rows = [[way, *(own[name] for name in _COUNTS)] for way, own in counts.items()]
    reporting.print_table(f"{calls} calls in two projects", ["", *_COUNTS], rows)
    reporting.print_table(
        "Recall after many runs of one suite",
        [f"After {few}, ms", f"After {many}, ms", "Ratio"],
        [[f"{1000 * first:.0f}", f"{1000 * last:.0f}", f"{last / first:.1f}"]],
    )
    reporting.write_json(options.out, "long_job", {"answers": counts, "recall": [first, last]})
    if any(own[name] for own in counts.values() for name in _COUNTS[1:3]):
        raise SystemExit("A stale or foreign result was given unmarked.")


if __name__ == "__main__":
    main()
