"""Recorded agent runs: each large tool result, and the values that later calls took from it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.suites import read_json
from semmem.context.provenance import source_of
from semmem.models.tokens import Tokenizer

_LARGE_TOKENS = 200
_SHORTEST_VALUE = 5


@dataclass(frozen=True)
class Result:
    source: str
    text: str
    # The user's last message before it.
    query: str
    # What a later call took from it, and from no user or tool message before that call.
    needed: frozenset[str]
    # How many later requests carry it in their prompt.
    turns: int


def large_results(data: Path, count: Tokenizer) -> Iterator[Result]:
    for run in (run for path in sorted(data.glob("transcripts/*.json")) for run in read_json(path)):
        calls = {c["id"]: c["function"] for m in run for c in m.get("tool_calls") or []}
        for at, message in enumerate(run):
            if message["role"] == "tool" and count(message["content"]) > _LARGE_TOKENS:
                # Some recordings use one id for several calls.
                asked = next(m["tool_calls"] for m in run[at::-1] if m.get("tool_calls"))
                call = {**calls, **{c["id"]: c["function"] for c in asked}}[message["tool_call_id"]]
                yield Result(
                    source_of(call["name"], json.loads(call["arguments"])),
                    message["content"],
                    next(m["content"] for m in run[at::-1] if m["role"] == "user"),
                    frozenset(_needed(run, at)),
                    sum(m["role"] == "assistant" for m in run[at:]),
                )


def _needed(run: list[dict[str, Any]], at: int) -> Iterator[str]:
    for later in range(at + 1, len(run)):
        others = (m for n, m in enumerate(run[:later]) if n != at and m["role"] in ("user", "tool"))
        given = "\n".join(message["content"] for message in others)
        for call in run[later].get("tool_calls") or []:
            for value in _values(json.loads(call["function"]["arguments"])):
                if len(value) >= _SHORTEST_VALUE and value in run[at]["content"]:
                    yield from [value] * (value not in given)


def _values(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for inner in data.values() if isinstance(data, dict) else data:
            yield from _values(inner)
    else:
        yield str(data)
