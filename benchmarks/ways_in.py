"""What the gateway saves, and what it, `offload`, the hook and `sync` cost beside yardsticks."""

from __future__ import annotations

import asyncio
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import TypeVar

import tiktoken
from mcp import Client, StdioServerParameters

import semmem
from benchmarks import gateway_job, reporting, synthetic
from benchmarks.builds import builds
from benchmarks.gateway_job import Job, text_of
from benchmarks.speed import seconds
from semmem import AgentMemory
from semmem.context.interception import WHOLE_BUDGETS, Budgets
from semmem.context.provenance import provenance
from semmem.limits import BUDGET

_T = TypeVar("_T")


async def timed(call: Awaitable[_T]) -> tuple[float, _T]:
    start = time.perf_counter()
    result = await call
    return time.perf_counter() - start, result


async def gateway(job: Job, folder: Path) -> dict[str, float]:
    """Each call is made directly, offloaded here, and made through the gateway, in turns."""
    totals: defaultdict[str, float] = defaultdict(float)
    program, *arguments = gateway_job.gateway_command(job, folder)
    started = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
    async with AsyncExitStack() as stack:
        memory = stack.enter_context(AgentMemory(folder / "beside"))
        direct = await gateway_job.direct_clients(job, stack)
        client = await stack.enter_async_context(Client(started))
        for step in job.steps:
            await direct[step.server].call_tool(step.tool, step.arguments)  # warms the disk's cache
            took, result = await timed(direct[step.server].call_tool(step.tool, step.arguments))
            totals["direct seconds"] += took
            totals["direct tokens"] += (tokens := memory.count_tokens(text := text_of(result)))
            took, _ = await timed(client.call_tool(step.tool, step.arguments))
            totals["gateway seconds"] += took
            # A model takes seconds over its next call, in which the gateway embeds the result.
            with AgentMemory(folder / "store", background=False) as served:
                while served.stats().pending:
                    await asyncio.sleep(0.2)
            received = await gateway_job.run_step(client, step)
            totals["gateway tokens"] += sum(map(memory.count_tokens, received))
            totals["searches"] += len(received) - 1
            totals["values reached"] += step.needs in received[-1]
            if tokens > WHOLE_BUDGETS * BUDGET and Budgets(BUDGET).of_call(
                step.arguments, step.tool
            ):
                source, query = provenance(semmem.Policy(), step.tool, step.arguments)
                offload = partial(memory.offload, text, source=source, query=query, budget=BUDGET)
                totals["offload seconds"] += seconds(offload)
                memory.flush()
    return totals


def offload(store: Path, logs: list[str]) -> dict[str, float]:
    """Until the digest is returned. Embedding, which follows in the background, is left queued."""
    tokenize = tiktoken.get_encoding("o200k_base").encode_ordinary
    totals: defaultdict[str, float] = defaultdict(float)
    with AgentMemory(store, background=False) as memory:
        memory.offload("".join(f"error: the scorer loads at line {n}\n" for n in range(500)))
        for log in logs:
            totals["tiktoken"] += seconds(partial(tokenize, log))
            totals["offload"] += seconds(partial(memory.offload, log))
    return totals


def command(store: Path, *arguments: str | Path, given: object = None) -> float:
    words = [sys.executable, "-m", "semmem", *arguments, "--store", store]
    sent = json.dumps(given).encode()
    return seconds(lambda: subprocess.run(words, input=sent, capture_output=True, check=True))


def hook(store: Path, log: str, runs: int) -> dict[str, float]:
    def event(typed: str, output: str) -> object:
        response = {"stdout": output, "stderr": ""}
        return {"tool_name": "Bash", "tool_input": {"command": typed}, "tool_response": response}

    times = defaultdict(list)
    for run in range(runs):
        times["cold search"].append(command(store, "search", "Who signed the treaty?"))
        # Another command than the large result's, since a repeat is stored however short it is.
        times["hook, small result"].append(command(store, "hook", given=event("true", "ok")))
        large = event("make", f"{log}{run}")
        times["hook, large result"].append(command(store, "hook", given=large))
        with AgentMemory(store) as memory:
            if memory.stats().tokens_kept_out < run * memory.count_tokens(log) / 2 + 1:
                raise RuntimeError("The hook stored nothing.")
            memory.flush()
    return {name: statistics.median(each) for name, each in times.items()}


def sync(folder: Path, store: Path, data: Path, files: int) -> dict[str, float]:
    synthetic.write_files(folder, data, files)
    time.sleep(2)  # a file that was written just now is read again, whatever its stamp says
    return {name: command(store, "sync", folder) for name in ("first", "second")}


def main() -> None:
    given = reporting.arguments(__doc__).parse_args()
    compileall.compile_dir(Path(semmem.__file__).parent, quiet=1)
    files = 20 if given.quick else 5_000
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        with gateway_job.prepared(scratch) as job:
            steps = job.steps[:3] if given.quick else job.steps
            calls = asyncio.run(gateway(job._replace(steps=steps), scratch / "gateway"))
        logs = [each["log"] for each in builds(given.data, "measure", 1 if given.quick else None)]
        of_logs = offload(scratch / "logs", logs)
        synced = sync(scratch / "files", scratch / "store", given.data, files)
        git = ["git", "-C", str(scratch / "semmem"), "log", "--stat"]
        log = subprocess.check_output(git, encoding="utf-8")[:30_000]
        hooked = hook(scratch / "store", log, 1 if given.quick else 9)
    added = calls["gateway seconds"] - calls["direct seconds"]
    search = hooked.pop("cold search")
    rows = [
        ("Tokens through the gateway", calls["gateway tokens"], "without", calls["direct tokens"]),
        ("Values reached", calls["values reached"], "needed", len(steps)),
        ("Follow-up searches", calls["searches"], "calls", len(steps)),
        ("Seconds that the gateway adds", added, "offload", calls["offload seconds"]),
        ("Seconds to offload the logs", of_logs["offload"], "tiktoken", of_logs["tiktoken"]),
        *((f"Seconds for a {name}", took, "cold search", search) for name, took in hooked.items()),
        (f"Seconds to sync {files:,} unchanged files", synced["second"], "first", synced["first"]),
    ]
    shown = [(a, f"{b:,.6g}", c, f"{d:,.6g}", f"{b / d:.3f}") for a, b, c, d in rows]
    reporting.print_table("The ways in", ("", "Measured", "Beside", "", "Ratio"), shown)
    reporting.write_json(given.out, "ways_in", rows)


if __name__ == "__main__":
    main()
